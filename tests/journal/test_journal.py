import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.journal.log import LogOutlet, StreamLog
from benchside.journal.repair import repair
from benchside.streams import Block, Column, Constant, Layout, Segment, Status

LAYOUT = Layout(
    {"flag": Column("bool"), "wide": Column("float64", (300,), "V", ("hz",)), "n": Column("str")},
    {"hz": Constant(np.arange(300.0), "Hz"), "names": Constant(["µ", "b"])},
    {"file": "a\udcff.txt", "header": {"key": [1, None]}},
)


def rows(start, stop):
    n = np.arange(start, stop)
    wide = np.repeat(n[:, None], 300, axis=1)
    return Block(flag=n % 2 == 0, wide=wide, n=[str(i) for i in n], time=n // 2 * 10)


def write(path, sizes):
    out = LogOutlet(path, source=True)
    out.open(LAYOUT)
    for size in sizes:
        out.push(rows(out.rows, out.rows + size))
        out.event("info", "note", "between blocks")
    out.close()
    return out.log


def numbers(segment, *span):
    return [int(n) for block in segment.blocks(*span) for n in block["wide"][:, 7]]


def test_a_segment_comes_back_from_its_bytes():
    block = LAYOUT.conform(rows(0, 5).replace("time"))
    back = records.decode_segment(
        records.encode_segment(Segment(LAYOUT, block, Status.OUTAGE, "x"))
    )
    assert (back.layout, back.status, back.reason) == (LAYOUT, Status.OUTAGE, "x")
    for name, values in block.items():
        np.testing.assert_array_equal(back[name], values)
        assert back[name].flags.aligned
        assert back[name].flags.writeable


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.data())
def test_any_range_of_rows_or_time_is_found(tmp_path_factory, sizes, data):
    path = write(tmp_path_factory.mktemp("journal") / "log", sizes).path
    [segment], total = StreamIndex(path).segments, sum(sizes)
    for _ in range(3):
        start, stop = (data.draw(st.integers(0, total + 1)) for _ in range(2))
        assert numbers(segment, start, stop) == list(range(start, min(stop, total)))
        time_ns = data.draw(st.integers(-5, 5 * total + 10))
        assert segment.row_at(time_ns) == np.searchsorted(rows(0, total)["time"], time_ns)


@given(st.floats(0, 1))
def test_a_torn_tail_is_cut_and_nothing_else(tmp_path_factory, share):
    folder = tmp_path_factory.mktemp("journal")
    whole = write(folder / "log", [3, 3, 3]).path.read_bytes()
    ends = np.cumsum([0, *(record.size for record in records.split(whole))])
    cut = int(share * len(whole))
    for mend in (StreamLog, lambda path: repair(path, folder / "aside")):
        (folder / "log").write_bytes(whole[:cut])
        mend(folder / "log")
        assert (folder / "log").read_bytes() == whole[: ends[ends <= cut][-1]]
    assert not (folder / "aside").exists()


def test_damage_is_set_aside_and_marked_and_the_rest_is_kept(tmp_path):
    path = write(tmp_path / "log", [4, 4, 4]).path
    damaged = bytearray(path.read_bytes())
    damaged[damaged.index(np.full(300, 5.0).tobytes())] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(records.DamagedRecord):
        numbers(StreamIndex(path).segments[0])
    assert repair(path, tmp_path / "aside" / "log") == StreamIndex(path).events[-1]
    assert (tmp_path / "aside" / "log").read_bytes() == damaged
    assert [(numbers(s), s.close.status) for s in StreamIndex(path).segments] == [
        ([0, 1, 2, 3], Status.DAMAGED),
        ([8, 9, 10, 11], Status.DAMAGED),
    ]


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7))
def test_no_flipped_bit_gives_a_wrong_row(tmp_path_factory, share, bit):
    folder = tmp_path_factory.mktemp("journal")
    data = bytearray(write(folder / "log", [1, 1, 1]).path.read_bytes())
    data[int(share * len(data))] ^= 1 << bit
    (folder / "log").write_bytes(data)
    repair(folder / "log", folder / "aside")
    for segment in StreamIndex(folder / "log").segments:
        for block in segment.blocks():
            assert (block["wide"] == block["n"].astype(int)[:, None]).all()
