"""The hub's protocol as a state machine, against lists of what must have been stored."""

import contextlib
import itertools
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from benchside.hub.protocol import Refused
from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.streams import Block, Close, Open, Status
from tests.hub.bench import MAP, SAMPLES, Bench, failing_disk

MAP_ROWS = 3
OPERATIONS = ["new_run", "new_run", "new_run", "mark", "pause", "resume", "resume"]
BREAKS = (Status.OUTAGE, Status.ABANDONED, Status.DAMAGED, Status.PAUSED)


class Writer:
    """Keeps each record until it is acknowledged, as the protocol asks."""

    def __init__(self, bench, layout, **identity):
        self.bench, self.layout, self.identity = bench, layout, identity
        self.sequence, self.unacknowledged = 0, []

    def add(self, message, remember=None):
        self.sequence += 1
        numbers = {"writer": self.identity["writer"], "sequence": self.sequence}
        self.unacknowledged.append((self.sequence, records.encode(message, remember, **numbers)))

    def send(self, hears_reply=True):
        """Returns the sequence number that the hub acknowledged."""
        data = b"".join(record for _, record in self.unacknowledged)
        reply = self.bench.ask("write", data, **self.identity)
        for _ in self.unacknowledged:
            if reply.get("reopen") and hears_reply:
                self.forget(reply["acknowledged"])
                data = b"".join(record for _, record in self.unacknowledged)
                reply = self.bench.ask(
                    "write", records.encode(Open(self.layout)) + data, **self.identity
                )
        if hears_reply:
            self.forget(reply["acknowledged"])
        return reply["acknowledged"]

    def forget(self, sequence):
        self.unacknowledged = [pair for pair in self.unacknowledged if pair[0] > sequence]


class Machine(RuleBasedStateMachine):
    """A script that outlives everything sends numbered rows, and a folder source sends maps."""

    def __init__(self):
        super().__init__()
        self.cleanup, self.trouble = contextlib.ExitStack(), contextlib.ExitStack()
        self.cleanup.enter_context(mock.patch.object(os, "fsync"))
        self.cleanup.enter_context(mock.patch.object(shutil, "disk_usage", return_value=self))
        self.free, self.disk_fails, self.ids = 10**12, False, itertools.count(1)
        self.bench = Bench(Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())))
        self.script = Writer(self.bench, SAMPLES, stream="probe", writer=99)
        self.script.add(Open(SAMPLES))
        self.answered = 0  # A row's number is its record's sequence number.
        self.promised, self.at_risk, self.passed_over = set(), set(), set()
        self.saved_maps, self.source = 0, None
        self.sealed = {}  # By run: the index and the segments of each stream.
        self.marks = []

    @property
    def runs(self):
        return self.bench.hub.runs

    @rule(rows=st.integers(0, 3), steps=st.integers(0, 6), hears_reply=st.booleans())
    def writers_work(self, rows=1, steps=3, hears_reply=True):
        self.script_sends(rows, hears_reply)
        self.saved_maps += steps > 4
        self.source_works(hears_reply, steps)

    def script_sends(self, rows, hears_reply):
        for _ in range(rows):
            self.script.add(Block(n=np.array([self.script.sequence + 1])))
        paused = self.runs.live.info.paused
        acknowledged = self.script.send(hears_reply)
        new = range(max(2, self.answered + 1), acknowledged + 1)
        (self.passed_over if paused else self.at_risk).update(new)
        self.answered = max(self.answered, acknowledged)

    def source_works(self, hears_reply, steps):
        try:
            self.source = self.source or self.start_source()
            for _ in range(steps):
                next(self.source[1])
            self.source[0].send(hears_reply)
        except Refused:
            self.source = None

    def start_source(self):
        identity = {"stream": "files", "writer": next(self.ids), "supervised": True, "waits": True}
        lease, opening = self.bench.hub.handle({"op": "lease", **identity})
        writer, taken = Writer(self.bench, MAP, **identity), set(lease["ledger"])

        def take(name, first_row):
            writer.layout = MAP.with_attributes(file=name)
            if first_row is None:
                writer.add(Open(writer.layout))
                yield
            for row in range(first_row or 0, MAP_ROWS):
                writer.add(Block(n=np.array([10 * int(name) + row])))
                yield
            writer.add(Close(), {name: 1})
            taken.add(name)
            while writer.unacknowledged:
                yield

        def steps():
            for record in records.split(opening):
                yield from take(records.decode(record).layout.attributes["file"], lease["rows"])
            while True:
                waiting = sorted(set(map(str, range(self.saved_maps))) - taken)
                yield from take(waiting[0], None) if waiting else [None]

        return writer, steps()

    @rule()
    def source_dies(self):
        self.source = None

    @rule(op=st.sampled_from(OPERATIONS), times=st.integers(1, 2))
    def operator_asks(self, op, times):
        self.writers_work(steps=5)
        number = next(self.ids)
        request = {"name": "", "metadata": {}, "request": number, "paused": op == "pause"}
        request |= {"label": str(number), "writer": 5, "sequence": number}
        with contextlib.suppress(Refused):
            for _ in range(times):
                self.bench.ask("pause" if op == "resume" else op, **request)
                self.marks += [str(number)] * (op == "mark")

    @rule(seconds=st.sampled_from([1, 1, 61]))
    def time_passes(self, seconds):
        self.bench.time_ns += seconds * 10**9
        self.bench.hub.tick(due_after_s=0)  # No lease lapses, as both writers are alive.

    @rule(deletes=st.booleans())
    def recorder_seals(self, deletes=False):
        for number, run in list(self.runs.all.items()):
            if run.state == "ready":
                self.sealed[number] = {name: read(run, name) for name in run.sources}
                for log in run.sources.values():
                    log.synced = log.size
                with contextlib.suppress(Refused):
                    self.bench.ask("sealed", run=number, file="x" * run.has_rows)
        self.runs.retire(at_once=deletes)

    @rule(trouble=st.one_of(st.sampled_from(["none", "none", "floor"]), st.integers(0, 9)))
    def disk_changes(self, trouble):
        self.trouble.close()
        self.free, self.disk_fails = 0 if trouble == "floor" else 10**12, type(trouble) is int
        if self.disk_fails:
            self.trouble.enter_context(failing_disk(writes_left=trouble))

    @precondition(lambda self: not self.disk_fails)
    @rule(whole_daemon=st.booleans())
    def hub_dies(self, whole_daemon):
        self.writers_work(hears_reply=False)
        self.fsync_comes()
        self.bench.restart(whole_daemon=whole_daemon)
        self.source = None if whole_daemon else self.source
        self.fsync_comes()

    def fsync_comes(self):
        for run in self.runs.all.values():
            for log in run.sources.values():
                log.synced = log.size
        self.promised |= self.at_risk

    @precondition(lambda self: not self.disk_fails)
    @rule(data=st.data())
    def power_fails(self, data):
        self.writers_work()
        for run in self.runs.all.values():
            for name, log in run.sources.items():
                if name != "marks" and log.size > log.synced:
                    kept = data.draw(st.integers(log.synced, log.size))
                    hole = data.draw(st.integers(log.synced, kept))
                    held = bytearray(log.path.read_bytes()[:kept])
                    held[hole : hole + 30] = bytes(len(held[hole : hole + 30]))
                    log.path.write_bytes(held)
        self.at_risk, self.source = set(), None
        self.bench.restart(whole_daemon=True)
        self.fsync_comes()

    def teardown(self):
        with self.cleanup:
            self.disk_changes("none")
            self.time_passes(1)
            self.hub_dies(whole_daemon=False)
            self.source = None
            self.bench.ask("pause", paused=False)
            self.script_sends(1, hears_reply=True)
            for _ in range(3 * self.saved_maps + 3):
                self.source_works(hears_reply=True, steps=6)
            assert not self.script.unacknowledged
            assert self.bench.ask("supervise", processes={}, stop=True)["sealable"]
            assert set(self.bench.states()) <= {"ready", "sealed"}
            self.recorder_seals()
            self.check_rows()
            self.check_maps()
            labels = [label for _, rows, _ in self.segments("marks") for label in rows]
            assert set(labels) >= set(self.marks)
            assert len(labels) == len(set(labels))

    def segments(self, stream):
        for number in sorted(self.sealed):
            yield from self.sealed[number].get(stream, [])

    def check_rows(self):
        held, is_marked = [], True
        for told, rows, status in self.segments("probe"):
            assert set(np.diff(rows)) <= {1}
            if rows and held and rows[0] != held[-1] + 1:
                assert rows[0] > held[-1], "repeated"
                assert is_marked or told or self.was_paused(held[-1], rows[0]), "unmarked gap"
            held += rows
            is_marked = told or status in BREAKS or (is_marked and not rows)
        assert set(held) >= self.promised | self.at_risk

    def was_paused(self, before, after):
        """The event at the end of a pause counts such rows."""
        return not set(range(before + 1, after)) - self.passed_over

    def check_maps(self):
        whole = [rows for _, rows, status in self.segments("files") if status == Status.COMPLETE]
        expected = [[10 * name + row for row in range(MAP_ROWS)] for name in range(self.saved_maps)]
        assert Counter(map(tuple, whole)) == Counter(map(tuple, expected))


def read(run, stream):
    """Each segment: whether an event of its stream tells of a loss, its rows, and its status."""
    index, field = StreamIndex(run.journal.path(stream)), "label" if stream == "marks" else "n"
    told = any(event.kind in ("outage", "damaged") for event in index.events)
    segments = [
        (told, [value for block in s.blocks() for value in block[field].tolist()], s.close.status)
        for s in index.segments
    ]
    return segments or [(told, [], None)]


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=40, stateful_step_count=40)
