"""The hub with no sockets, a clock that the tests turn, and a disk that they fill."""

import contextlib
import errno
import itertools
from pathlib import Path
from unittest import mock

import numpy as np

from benchside.hub.hub import Hub
from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.journal.plan import Part, Plan, RecordingSettings
from benchside.streams import Block, Column, Layout, Open

SAMPLES = Layout({"n": Column("int64")}, continuous=True)
MAP = Layout({"n": Column("int64")})


class Bench:
    anchor_ns = 0

    def __init__(self, folder, stages=(), **recording):
        self.time_ns, self.session = 10**18, 1
        (folder / ".benchside").mkdir(parents=True)
        self.plan = Plan(
            recording=RecordingSettings(folder=folder, **recording),
            sources={"files": Part(type="hr800")},
            stages={name: Part(type="pca", input="files") for name in stages},
        )
        self.restart()

    def now_ns(self):
        return self.time_ns

    def restart(self, *, whole_daemon=False):
        self.session += whole_daemon
        self.hub = Hub(self.plan, self, self.session)

    def ask(self, op, data=b"", **header):
        reply = self.hub.handle({"op": op, **header}, data)
        return reply and reply.header

    def write(self, sequence, *messages, stream="probe", writer=7, remember=None, **header):
        data = b"".join(
            records.encode(
                Block(n=np.array(m, np.int64)) if isinstance(m, list) else m,
                remember if m is messages[-1] else None,
                writer=writer,
                sequence=sequence + i,
            )
            for i, m in enumerate(messages)
        )
        if stream == "files":
            header |= {"supervised": True, "waits": True}
        reply = self.ask("write", data, stream=stream, writer=writer, **header)
        if reply.get("reopen"):
            data = records.encode(Open(SAMPLES)) + data
            reply = self.ask("write", data, stream=stream, writer=writer, **header)
        return reply

    def new_run(self, name="", request=None):
        self.time_ns += 1
        self.ask("new_run", name=name, metadata={}, request=request or self.time_ns)

    def pass_time(self, seconds):
        self.time_ns += int(seconds * 1e9)
        self.hub.tick()

    def states(self):
        return [run.state for run in self.hub.runs.all.values()]

    def stored(self, stream="probe"):
        """For each run, each segment's rows and status, as read from the disk."""
        return [
            [
                ([n for b in s.blocks() for n in b["n"]], s.close and s.close.status)
                for s in StreamIndex(run.journal.path(stream)).segments
            ]
            for run in self.hub.runs.all.values()
        ]


@contextlib.contextmanager
def failing_disk(writes_left=0, code=errno.ENOSPC):
    """After so many, each write fails. One that appends leaves a few bytes behind."""
    writes, opened = itertools.count(), Path.open

    def open_or_fail(path, mode="r", *arguments, **options):
        if mode not in ("r", "rb") and next(writes) >= writes_left:
            if path.suffix == ".log" and path.exists() and code == errno.ENOSPC:
                with opened(path, "ab") as file:
                    file.write(records.MAGIC + b"torn")
            raise OSError(code, errno.errorcode[code])
        return opened(path, mode, *arguments, **options)

    with mock.patch.object(Path, "open", open_or_fail):
        yield
