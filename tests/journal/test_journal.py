import errno
import os
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.journal.log import LogOutlet, StreamLog
from benchside.journal.repair import repair
from benchside.streams import Block, Column, Constant, Layout, Open, Segment, Status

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


NUMBERS = Layout({"n": Column("int64"), "pair": Column("int8", (2,))})


def numbered(path, sizes, writers=(1,)):
    """Returns each record's end. The writers take turns of five records."""
    log, first, ends = StreamLog(path), 0, []
    log.write(Open(NUMBERS))
    for sequence, size in enumerate(sizes, 1):
        n, writer = np.arange(first, first + size), writers[sequence // 5 % len(writers)]
        block = Block(n=n, pair=np.stack([n, -n], axis=1).astype(np.int8))
        log.append(
            records.peek(memoryview(records.encode(block, writer=writer, sequence=sequence)))
        )
        first += size
        ends.append(log.size)
    return log, ends


SIZES = st.lists(st.sampled_from([1, 1, 1, 2, 50, 3000, 8000]), min_size=1, max_size=30)


@given(SIZES)
def test_a_scan_finds_what_the_writer_knew(tmp_path_factory, sizes):
    log, ends = numbered(tmp_path_factory.mktemp("journal") / "log", sizes, writers=(1, 2))
    found = StreamLog(log.path)
    for name in ("size", "rows", "sequences", "last_writer"):
        assert getattr(found, name) == getattr(log, name)
    block, n = Block.concatenate(list(found.segments[0].blocks())), np.arange(sum(sizes))
    np.testing.assert_array_equal(block["n"], n)
    np.testing.assert_array_equal(block["pair"][:, 1], (-n).astype(np.int8))
    assert {found.boundary(start, 1000) for start in [0, *ends]} <= {
        *ends,
        ends[0] - 48 - 10 * sizes[0],
    }


@given(SIZES, st.data())
def test_a_damaged_head_is_never_taken_for_a_torn_tail_or_believed(tmp_path_factory, sizes, data):
    folder = tmp_path_factory.mktemp("journal")
    log, ends = numbered(folder / "log", [1, *sizes, 1])
    record = data.draw(st.integers(0, len(sizes) - 1))
    damaged = bytearray(log.path.read_bytes())
    damaged[ends[record] + data.draw(st.integers(0, 47))] ^= 1 << data.draw(st.integers(0, 7))
    log.path.write_bytes(damaged)
    with pytest.raises(records.DamagedRecord):
        list(StreamLog(log.path).segments[0].blocks())
    assert log.path.read_bytes() == damaged
    assert repair(log.path, folder / "aside" / "log")
    kept = [n for s in StreamLog(log.path).segments for block in s.blocks() for n in block["n"]]
    lost = range(1 + sum(sizes[:record]), 1 + sum(sizes[: record + 1]))
    assert kept == [n for n in range(sum(sizes) + 2) if n not in lost]


def test_rows_after_a_gap_are_not_put_down_to_the_map_before_it(tmp_path):
    out = LogOutlet(tmp_path / "log", source=False)
    gap = []
    for name in ("a", "b"):
        out.open(Layout({"n": Column("int64")}, attributes={"file": name}))
        out.push(Block(n=[1]))
        gap.append(out.log.size)
        out.push(Block(n=[2]))
        out.close(remember={name: 1})
    data = bytearray(out.log.path.read_bytes())
    data[gap[0] : gap[1]] = bytes(gap[1] - gap[0])
    out.log.path.write_bytes(data)
    repair(out.log.path, tmp_path / "aside" / "log")
    index = StreamIndex(out.log.path)
    assert [(dict(s.layout.attributes), s.close.status) for s in index.segments] == [
        ({"file": "a"}, Status.DAMAGED),
        ({}, Status.DAMAGED),
    ]
    assert not index.memos


def test_what_a_failed_fsync_left_in_doubt_is_written_again(tmp_path, monkeypatch):
    log, _ = numbered(tmp_path / "log", [5])
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", mock.Mock(side_effect=OSError(errno.EIO, "EIO")))
        with pytest.raises(OSError, match="EIO"):
            log.sync()
    before = log.path.read_bytes()
    os.utime(log.path, (0, 0))
    assert log.synced == 0
    log.sync()
    assert log.path.stat().st_mtime > 0
    assert (log.synced, log.path.read_bytes()) == (len(before), before)


def test_a_deleted_file_is_not_begun_again_in_the_middle(tmp_path):
    log, _ = numbered(tmp_path / "log", [5])
    log.path.unlink()
    with pytest.raises(FileNotFoundError):
        log.finish(Status.COMPLETE, "")
    assert not log.path.exists()
