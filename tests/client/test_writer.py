"""A writer and a real hub with no socket between them, so that a death can be placed exactly."""

import pytest

from benchside.client import NoDaemon, writer
from benchside.journal import records
from benchside.service.workers.source import _LiveWriter
from benchside.streams import Block, Status
from benchside.streams.clock import Clock
from tests.hub.bench import MAP, SAMPLES, Bench

HOUR_NS = 3600 * 10**9


class Line:
    """Stands in for the connection. The hub dies unanswered after a request that `is_fatal`."""

    def __init__(self, bench):
        self.bench, self.clock, self.patience_s = bench, Clock(), 0
        self.is_fatal = lambda data: False

    def request(self, op, data=b"", **fields):
        reply = self.bench.hub.handle({"op": op, **fields}, data)
        if self.is_fatal(data):
            self.is_fatal = lambda data: False
            self.bench.restart()
            raise NoDaemon
        return reply

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


@pytest.fixture
def line(tmp_path, monkeypatch):
    line = Line(Bench(tmp_path))
    monkeypatch.setattr(writer, "Connection", lambda *_: line)
    return line


@pytest.fixture
def connect(line):
    writers = []

    def connect(stream="probe", kind=writer.Writer, **options):
        writers.append(kind(None, stream, **options))
        return writers[-1]

    yield connect
    for each in writers:
        each.disconnect()


def test_a_segment_is_reopened_once_if_the_hub_dies_before_saying_so(line, connect):
    out = connect()
    out.open(SAMPLES)
    out.push(Block(n=[1]))
    out.flush()
    line.bench.new_run()
    line.is_fatal = lambda data: any(not record.writer for record in records.split(data))
    out.close(Status.OUTAGE, "Unplugged.")
    out.flush()
    assert line.bench.stored() == [[([1], Status.CONTINUED)], [([], Status.OUTAGE)]]


@pytest.mark.parametrize("step_ns", [HOUR_NS, -HOUR_NS])
def test_a_script_follows_a_new_daemons_clock_but_never_backwards(line, connect, step_ns):
    out, before = connect(), line.clock
    out.open(SAMPLES)
    line.clock = Clock(before.anchor_ns + step_ns)
    for n in range(3):
        out.push(Block(n=[n]))
        out.flush()
    assert out.clock.anchor_ns == before.anchor_ns + max(0, step_ns)
    told = [event.message for event in line.bench.hub.runs.live.logs["probe"].events]
    assert ["3,600.000 s ahead" in message for message in told] == [True] * (step_ns < 0)


def test_a_map_resumed_after_the_clock_was_set_back_does_not_date_the_next(line, connect):
    out = connect("files", supervised=True)
    out.open(MAP)
    out.push(Block(n=[1]))
    out.flush()
    out.disconnect()
    first_ns, line.clock = out.last_time_ns, Clock(line.clock.anchor_ns - HOUR_NS)
    line.bench.restart(whole_daemon=True)
    out = connect("files", supervised=True)
    out.push(Block(n=[2]))
    assert out.last_time_ns == first_ns
    out.close()
    out.open(MAP)
    out.push(Block(n=[3]))
    assert out.last_time_ns == pytest.approx(line.clock.now_ns(), abs=HOUR_NS / 10)


@pytest.mark.parametrize("dies", [True, False])
def test_a_live_sources_death_just_after_a_run_ended_is_marked(line, connect, dies):
    for n in (1, 2):
        out = connect("files", _LiveWriter, supervised=True, live=True)
        out.open(SAMPLES)
        out.push(Block(n=[n]))
        out.flush()
        kinds = [event.kind for event in line.bench.hub.runs.live.logs["files"].events]
        line.bench.new_run()
        if not dies:
            out.close(Status.STOPPED, "Recording was stopped.")
            out.flush()
        out.disconnect()
    assert kinds == ["outage"] * dies
