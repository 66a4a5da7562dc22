import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchside.streams import BenchsideError
from benchside.streams.table_start import table_with_headings
from benchside.streams.text import Text


def table(content):
    data = content if isinstance(content, bytes) else content.encode()
    return table_with_headings(Text("table.csv", data), ["a", "b"], str.casefold)


def numbers(content):
    saved = table(content)
    return saved.numbers([saved.column(name, str.casefold) for name in "ab"])


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1.5,-2\n3,4\n",
        "\ufeffA , B \r\n1.5, -2\r\n3, 4",
        "a,b\r1.5,-2\r3,4\r\r",
        "sep=;\na;b\n1,5;-2\n3;4\n;\n",
        "Subject a, day 2\n\na\tb\n1.5\t−2\n  \n3\t4\n",
        '"a","b",\n"1,5","-2",\n"3","4",\n',
        "# b,note,a\n-2,fine,15e-1\n4,,3\n",
        'note,a,b\n"7,8,9",1.5,-2\nx,3,4\n',
        "a,b,\xb0C\n1.5,-2,\xb0\n3,4,\n".encode("cp1252"),
        "a\tb\r\n1.5\t-2\r\n3\t4\r\n".encode("utf-16"),
        "a,b\n1.5,-2\n# moved, then settled\n3,4\n\x1a",
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(content):
    assert numbers(content).tolist() == [[1.5, -2], [3, 4]]


@given(
    st.lists(st.tuples(*[st.integers(-(10**9), 10**9).map(lambda n: n / 100)] * 2), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([".", ".,", ".'", ". ", ",", ",.", ",\xa0", ",\u202f"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_locales_numbers_come_back(rows, separator, marks, quoting):
    local = str.maketrans({".": marks[0], ",": marks[1:]})
    writer = csv.writer(file := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([["a", "b"], *([f"{v:,.2f}".translate(local) for v in row] for row in rows)])
    np.testing.assert_array_equal(numbers(file.getvalue()), rows)


@pytest.mark.parametrize("content", ["a;b\n1,250;2\n", "a\tb\n1,250\t2,0\n", "a;b\n1.250;2.0\n"])
def test_three_decimals_are_not_taken_for_thousands(content):
    assert numbers(content).tolist() == [[1.25, 2]]


def test_missing_values_are_nan():
    values = table("a,b\n1,\nNaN,n/a\n3\n").numbers([0, 1])
    np.testing.assert_array_equal(values, [[1, np.nan], [np.nan, np.nan], [3, np.nan]])


def test_rows_are_text_with_their_lines():
    saved = table('Title\na,b\n\n007 ,"x, y"\nz\n')
    assert list(saved.rows()) == [(4, ["007", "x, y"]), (5, ["z", ""])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("1,2\n3,4\n", "no header names the columns a, b"),
        (b"PK\3\4\x14\0\6\0", "CSV UTF-8"),
        ("a,c\n1,2\n", 'no column is called "b". The header has: a, c'),
        ("a,b,B\n1,2,3\n", '2 columns are called "b"'),
        ("a,b\n1,2\n\n1,5,2,5\n", "line 4: 4 values, but the header has 2"),
        ("a,b\n1,2\n3,about 4\n", 'line 3: "about 4" in the column "b"'),
        ("a;b\n1.5;2\n1,000;2\n", 'line 3: "1,000"'),
        ('a,b\n400.5,"1,750"\n', 'line 2: "1,750" in the column "b" could hold a decimal mark'),
        ("a;b\n400,5;1.750\n", 'line 2: "1.750" in the column "b" could hold a decimal mark'),
        ('a,b,note\n1,2,"blink\n3,4,\n', "line 2: a quote is left open"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(content, message):
    with pytest.raises(BenchsideError, match=message):
        numbers(content)
