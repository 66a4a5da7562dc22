"""One flipped bit in a journal, its description or the ledger."""

import logging
import random
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchside.hub.hub import Hub
from benchside.journal import records
from benchside.journal.plan import Part, Plan, RecordingSettings
from benchside.journal.run import Journal
from benchside.recording.sealing import seal
from benchside.streams import Block, Close, Column, Constant, Layout, Message, Open
from benchside.streams.clock import Clock
from campaign.checker import segments
from campaign.daemon import wait_for
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

SAMPLES = Layout({"n": Column("int64")}, continuous=True)
AXIS = np.arange(4.0)
SPLITS = [1, 3, 4, 10_000, 10_001, 10_005]  # One block is larger than the index reads at a time.
MAPS = {"old.txt": 100, "first.txt": 200, "second.txt": 300}  # Each one's first number.
MOMENTS = ("while the daemon runs", "before the hub restarts", "before the daemon restarts")


class Recording:
    """One map is in the ledger. Two more, and numbered samples, are in a named run's journal."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._writer = folder, 0
        (folder / ".benchside").mkdir(parents=True)
        recording = RecordingSettings(folder=folder, min_free_mb=0)
        self._plan = Plan(recording=recording, sources={"maps": Part(type="hr800")})
        self.start(session=1)
        self.take_maps(["old.txt"])
        self.ask("new_run", name="tooth", metadata={}, request=1)
        self.seal_all()
        self.hub.runs.retire(at_once=True)
        self.take_maps(list(MAPS))
        blocks = [Block(n=n) for n in np.split(np.arange(SPLITS[-1]), SPLITS[:-1])]
        self._write("probe", [(Open(SAMPLES), None), *((block, None) for block in blocks)])

    def start(self, session: int) -> None:
        self.hub = Hub(self._plan, Clock(), session)

    def ask(self, op: str, data: bytes = b"", **header: Any) -> dict[str, Any]:
        reply = self.hub.handle({"op": op, **header}, data)
        assert reply
        return reply.header

    def take_maps(self, names: list[str]) -> None:
        """As a folder's driver does: it finishes an open map, and takes those not in the ledger."""
        self._writer += 1
        lease = self.hub.handle({"op": "lease", **self._identity("maps")})
        assert lease
        messages: list[tuple[Message, Any]] = []
        for name in (name for name in names if name not in lease.header["ledger"]):
            layout = Layout({"n": Column("int64")}, {"axis": Constant(AXIS)}, {"file": name})
            done = lease.header["rows"] if name.encode() in bytes(lease.data) else None
            messages += [(Open(layout), None)] if done is None else []
            messages += [(Block(n=np.array([MAPS[name] + n])), None) for n in range(done or 0, 3)]
            messages.append((Close(), {name: 1}))
        self._write("maps", messages)

    def seal_all(self) -> None:
        """As the recorder does."""
        while ready := [n for n, state, _ in self.ask("runs")["runs"] if state == "ready"]:
            try:
                path = seal(Journal.load(self.hub.runs.folders.journal(ready[0])), self.folder)
                self.ask("sealed", run=ready[0], file=str(path or ""))
            except records.DamagedRecord:
                self.ask("damaged", run=ready[0])

    def stop(self) -> None:
        self.ask("supervise", processes={}, stop=True)
        self.seal_all()

    def _identity(self, stream: str) -> dict[str, Any]:
        return {"stream": stream, "writer": self._writer, "supervised": stream == "maps"}

    def _write(self, stream: str, messages: list[tuple[Message, Any]]) -> None:
        encoded = (
            records.encode(message, memo, writer=self._writer, sequence=sequence)
            for sequence, (message, memo) in enumerate(messages, 1)
        )
        self.ask("write", b"".join(encoded), **self._identity(stream))


def bit_flips(folder: Path, size: int, seed: int) -> Outcome:
    """The hub and the recorder run in this process, so that there can be hundreds of flips."""
    outcome, draw, costs = Outcome(), random.Random(seed), Counter[str]()
    logging.disable()
    try:
        for trial in range(size):
            recording = Recording(folder / "runs")
            name = ("stream.probe.log", "stream.maps.log", "run.json", "ledger.log")[trial % 4]
            path = min(p for p in recording.folder.rglob(name) if ".spent" not in str(p))
            at, moment = _flip(path, draw), draw.choice(MOMENTS)
            if moment != MOMENTS[0]:
                recording.start(session=MOMENTS.index(moment))
            for session in (3, 4):
                recording.take_maps(list(MAPS))
                recording.stop()
                recording.start(session)
            costs[_check(recording.folder, outcome, f"{name}, byte {at}, {moment}")] += 1
            shutil.rmtree(recording.folder)
    finally:
        logging.disable(logging.NOTSET)
    outcome.figures["Flips, by what they cost"] = "; ".join(f"{k}: {n}" for k, n in costs.items())
    return outcome


def _flip(path: Path, draw: random.Random) -> int:
    """In a journal, each record is as likely as any other, and its head as its contents."""
    data = bytearray(path.read_bytes())
    at = draw.randrange(len(data))
    if path.suffix == ".log":
        sizes = [record.size for record in records.split(bytes(data))]
        chosen = draw.randrange(len(sizes))
        at = sum(sizes[:chosen]) + draw.randrange(
            draw.choice([records.PREFIX_BYTES, sizes[chosen]])
        )
    data[at] ^= 1 << draw.randrange(8)
    path.write_bytes(data)
    return at


def _check(folder: Path, outcome: Outcome, flip: str) -> str:
    samples, maps, is_marked = [], [], False
    for path in folder.glob("*.h5"):
        with h5py.File(path, locking=False) as file:
            held = [n for segment in segments(file, "probe") for n in segment["n"][()].tolist()]
            outcome.expect(not held or file.attrs["run_name"] == "tooth", f"Renamed: {flip}.")
            samples += held
            is_marked |= b"probe" in file["entry/events/stream"][()].tolist()
            for whole in (s for s in segments(file, "maps") if s.attrs["status"] == "complete"):
                maps.append((whole.attrs["file"], *whole["n"][()], *whole["axis"][()]))
    expected = [(name, n, n + 1, n + 2, *AXIS) for name, n in MAPS.items()]
    outcome.expect(sorted(maps) == sorted(expected), f"Lost, repeated or altered: maps; {flip}.")
    blocks = [block.tolist() for block in np.split(np.arange(SPLITS[-1]), SPLITS[:-1])]
    kept = [block for block in blocks if block[0] in samples]
    outcome.expect(samples == [n for block in kept for n in block], f"Altered: samples; {flip}.")
    outcome.expect(kept == blocks or is_marked, f"Unmarked: {flip}.")
    cost = {0: "nothing", 1: "one record", len(blocks): "the segment that it described"}
    outcome.expect(len(blocks) - len(kept) in cost, f"Lost: sound records; {flip}.")
    return cost.get(len(blocks) - len(kept), "several records")


def live_flip(folder: Path, size: int, seed: int) -> Outcome:
    """A real daemon's recorder finds the damage, in the first rows of the script."""
    with Rig(folder, seed, Load(sources=(), stages=False, mark_s=3600)) as rig:
        receipts = rig.truth.receipts["probe"]
        wait_for(lambda: len(receipts) > size, "the script's rows")
        with (rig.runs / ".benchside/journals/1/stream.probe.log").open("r+b") as file:
            file.seek(records.record_bytes(file.read(records.PREFIX_BYTES)) + records.PREFIX_BYTES)
            file.write(b"\1")  # The first row's number was 0.
        rig.new_run()
        wait_for(lambda: rig.seals.hashes, "the damaged run to be sealed")
        outcome = rig.finish(may_lose={"probe": np.arange(receipts[0].stop)})
    outcome.expect(any(rig.runs.glob("damaged/1/*")), "The damaged file was not kept.")
    return outcome


SCENARIOS = [Scenario("bit-flips", bit_flips, size=200), Scenario("live-flip", live_flip, size=20)]
