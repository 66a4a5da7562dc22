from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.journal.log import StreamLog
from benchside.streams import Block, Close, Column, Layout, Open


def block(value):
    return records.peek(memoryview(records.encode(Block(value=np.full(1000, value)), sequence=1)))


def stored(log):
    """The values, as a reader finds them in a file that holds nothing else."""
    index = StreamIndex(log.path)
    assert index.size == log.size == log.path.stat().st_size
    return [int(v) for part in index.segments[0].blocks() for v in part["value"][::1000]]


@pytest.fixture
def log(tmp_path):
    """One whose block of sevens has been written ahead."""
    log = StreamLog(tmp_path / "log")
    log.write(Open(Layout({"value": Column("int64")})))
    log.sevens = block(7)
    with ThreadPoolExecutor() as pool:
        log.write_ahead(log.sevens, pool)
    assert log.path.stat().st_size > log.size
    return log


def test_a_record_written_ahead_counts_only_once_it_is_appended(log):
    assert StreamIndex(log.path).rows == 0
    log.append(log.sevens)
    log.settle()
    assert stored(log) == [7]


def test_a_kill_meanwhile_leaves_only_a_torn_tail(log):
    assert stored(StreamLog(log.path)) == []


def test_a_refused_one_is_taken_back(log):
    log.settle()
    assert stored(log) == []


def test_other_records_may_come_first(log):
    log.append(block(8))
    log.append(log.sevens)
    log.write(Close())
    assert stored(log) == [8, 7]
