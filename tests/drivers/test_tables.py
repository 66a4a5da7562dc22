import numpy as np
import pytest

from benchside.drivers.tables import read_table
from benchside.streams import BenchsideError


@pytest.fixture
def table(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ["a", "b"])

    return save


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
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(table, content):
    saved = table(content)
    assert saved.numbers([saved.column("a"), saved.column("b")]).tolist() == [[1.5, -2], [3, 4]]


def test_missing_values_are_nan(table):
    numbers = table("a,b\n1,\nNaN,n/a\n3\n").numbers([0, 1])
    np.testing.assert_array_equal(numbers, [[1, np.nan], [np.nan, np.nan], [3, np.nan]])


def test_rows_are_text_with_their_lines(table):
    saved = table('Title\na,b\n\n007 ,"x, y"\nz\n')
    assert list(saved.rows()) == [(4, ["007", "x, y"]), (5, ["z", ""])]


def test_text_in_another_encoding_is_refused_and_not_mangled(table):
    with pytest.raises(BenchsideError, match=r"line 2.*CSV UTF-8"):
        list(table("a,b\nb\xe9nin,1\n".encode("cp1252")).rows())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("1,2\n3,4\n", "no header names the columns a, b"),
        ("a,b\n1,2\n".encode("utf-16"), "CSV UTF-8"),
        ("a,c\n1,2\n", 'no column is called "b". The header has: a, c'),
        ("a,b,B\n1,2,3\n", '2 columns are called "b"'),
        ("a,b\n1,2\n\n1,5,2,5\n", "line 4: 4 values, but the header has 2"),
        ("a,b\n1,2\n3,about 4\n", 'line 3: "about 4" in the column "b"'),
        ("a;b\n1.5;2\n1,000;2\n", 'line 3: "1,000"'),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, content, message):
    def read():
        saved = table(content)
        return saved.numbers([saved.column("a"), saved.column("b")])

    with pytest.raises(BenchsideError, match=message):
        read()
