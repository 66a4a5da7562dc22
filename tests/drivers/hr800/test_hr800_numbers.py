import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchside.drivers.hr800 import parser
from benchside.drivers.hr800.tidy import parse_tidy_rows
from benchside.streams import BenchsideError, Block

SHORT = st.from_regex(r"-?[0-9]{0,3}\.?[0-9]{1,3}|[0-9]{8}", fullmatch=True)
ANY = st.floats(-1e30, 1e30).map(repr) | st.text("0123456789.-+e\t\r\n ,x", max_size=9)


@settings(max_examples=300)
@given(
    st.lists(SHORT, min_size=6, max_size=6),
    ANY,
    st.integers(0, 23),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_word_at_a_time_gives_what_python_gives_or_gives_up(short, other, place, mark, end):
    cells = short * 4
    for may_give_up in (False, True):
        text = "".join("\t".join(row) + end for row in (cells[:12], cells[12:]))
        local = text.translate(str.maketrans(".,", ".," if mark == "." else ",."))
        try:
            first, rest = parse_tidy_rows(local.encode(), 2, 10, mark.encode())
        except ValueError:
            assert may_give_up
            continue
        expected = np.array([[*map(float, line.split())] for line in text.splitlines()])
        np.testing.assert_array_equal(first, expected[:, :2])
        np.testing.assert_array_equal(rest, expected[:, 2:].astype(np.float32))
        cells[place] = other


@given(st.integers(0, 2000), st.integers(0, 3), st.text("\t\r\n .,-e1;", max_size=3))
def test_the_quick_way_changes_no_outcome(start, length, patch):
    rows = np.random.default_rng(0).integers(-99, 9999, (20, 22)) / 4
    text = "".join("\t".join(f"{value:g}" for value in row) + "\r\n" for row in rows)
    text = (
        "\t\t"
        + "\t".join(f"{n}.5" for n in range(20))
        + "\r\n"
        + text[:start]
        + patch
        + text[start + length :]
    )

    def outcome(piece_bytes):
        with pytest.MonkeyPatch.context() as patched:
            patched.setattr(parser, "PIECE_BYTES", piece_bytes)
            reader = parser.Parser("map.txt")
            try:
                whole = Block.concatenate(reader.feed(text.encode()) + reader.finish())
            except BenchsideError as error:
                return str(error)
        return {name: values.tolist() for name, values in whole.items()}

    assert outcome(300) == outcome(10**6)


def test_a_drivers_process_takes_on_numba_only_for_a_large_export():
    script = """if True:
        import sys
        from benchside.drivers.hr800.parser import Parser
        reader, row = Parser("map.txt"), b"\\t".join(b"%d" % n for n in range(1002)) + b"\\n"
        reader.feed(b"\\t\\t" + row[4:])
        for rows in 600, 5000:
            [block] = reader.feed(row * rows)
            print(block["intensity"].sum(dtype=int) // rows, "numba" in sys.modules)
    """
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == ["501500", "False", "501500", "True"]
