"""Other daemons and ill-mannered clients, beside a daemon that must go on recording."""

import contextlib
import itertools
import json
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import psutil
import zmq

from benchside.client import Lab, connect
from benchside.client.connection import Connection
from benchside.hub.clients import MAX_CLIENTS
from benchside.hub.leases import MAX_STREAMS
from benchside.journal.folders import Folders
from benchside.streams import BenchsideError
from campaign.daemon import COMMAND, PATIENCE_S, wait_for
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

LOAD = Load(sources=("eye",), stages=False, mark_s=3600, eye_speed=1)
HEADROOM_BYTES = 2**30
LARGE_MESSAGE_BYTES = 200 * 10**6


class RawClient:
    """Speaks to the rig's hub without the manners of `Connection`."""

    def __init__(self, rig: Rig, context: zmq.Context[zmq.Socket[bytes]]) -> None:
        address = json.loads((rig.runs / ".benchside/hub.json").read_bytes())
        self.port, self._secret = address["port"], address["secret"]
        self.socket = context.socket(zmq.DEALER)
        self.socket.set(zmq.RCVHWM, 1)
        self.socket.set(zmq.RCVTIMEO, 1000 * PATIENCE_S)
        self.socket.connect(f"tcp://127.0.0.1:{self.port}")

    def send(self, **header: Any) -> None:
        self.socket.send(msgpack.packb({"version": 1, "secret": self._secret} | header))

    def error(self) -> str:
        return str(msgpack.unpackb(self.socket.recv_multipart()[0]).get("error", ""))


def neighbours(folder: Path, size: int, seed: int) -> Outcome:
    """`size` is the length of the flood, in thousands of requests."""
    found = Outcome()
    with Rig(folder, seed, LOAD) as rig, _context() as context:
        client, flooder = RawClient(rig, context), RawClient(rig, context)
        (other := folder / "other.toml").write_text(
            f'[recording]\nfolder = "other"\n[hub]\nport = {client.port}\n', encoding="utf-8"
        )
        for config, words in ((rig.daemon.config, "Another daemon"), (other, "cannot be used")):
            done = subprocess.run(
                [*COMMAND, "serve", config], capture_output=True, text=True, timeout=PATIENCE_S
            )
            said = done.stdout + done.stderr
            is_clear = done.returncode and words in said and "Traceback" not in said
            found.expect(is_clear, f"A second daemon said: {said}")
        client.send(op="status", version=2)
        found.expect("version 1" in (said := client.error()), f"Version 2 was told: {said}")
        for junk in (b"", b"GET / HTTP/1.1", msgpack.packb([1, 2])):
            client.socket.send(junk)
            found.expect("malformed" in (said := client.error()), f"Junk was told: {said}")
        started = time.perf_counter()
        for op in itertools.islice(itertools.cycle(["status", "read", "none"]), 1000 * size):
            flooder.send(op=op, stream="eye", run=1, offset=0)
        flooder.send(op="mark", label="flooded", writer=1, sequence=1)
        wait_for(lambda: b"flooded" in _marks(rig), "the end of the flood")
        wait_s = _longest_wait_s(rig, started)
        outcome = _finish(rig, found)
    measure = f"Longest wait of a script, in a flood of {1000 * size:,} requests never read"
    outcome.figures[measure] = f"{1000 * wait_s:.0f} ms"
    return outcome


def hub_limits(folder: Path, size: int, seed: int) -> Outcome:
    """`size` clients send large messages at once, and four times as many leave replies unread."""
    found, refusals_s = Outcome(), []

    def refused(action: Callable[[], object], words: str) -> None:
        started, said = time.perf_counter(), "nothing"
        try:
            action()
        except BenchsideError as error:
            said = str(error)
        refusals_s.append(time.perf_counter() - started)
        found.expect(words in said, f'In place of "{words}", the hub said: {said}')

    _allow_files(4 * MAX_CLIENTS)
    with Rig(folder, seed, LOAD) as rig, connect(rig.daemon.config) as lab:
        hub = rig.daemon.process("hub")
        cap = hub.memory_info().data + HEADROOM_BYTES
        hub.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        _leave_replies_unread(rig, lab, 4 * size, found)
        _send_at_once(rig, size)
        ask = lab.connection.request
        refused(lambda: ask("write", bytes(2**31), stream="a", writer=1), "over the limit of 1 GB")
        refused(lambda: lab.mark("x" * 5 * 2**20), "at most 4 MB")
        with _context() as context:
            crowd = [RawClient(rig, context) for _ in range(MAX_CLIENTS)]
            for client in crowd:
                client.send(op="clock")
            found.expect(not any(client.error() for client in crowd), "A command was refused.")
            refused(lambda: lab.subscribe("eye"), f"over {MAX_CLIENTS} connections")
            refused(lambda: lab.publish("b", {"n": "int8"}), f"over {MAX_CLIENTS} connections")
        wait_for(lambda: len(hub.net_connections()) < MAX_CLIENTS / 2, "the crowd to leave")
        names = [f"s{number}" for number in range(MAX_STREAMS - len(lab.status()["sources"]))]
        for name in names:
            ask("lease", stream=name, writer=1)
        refused(lambda: lab.publish("c", {"n": "int8"}), f"at most {MAX_STREAMS} streams")
        peak_mb = _peak_kb(hub) / 1000
        outcome = _finish(rig, found)
    asked_mb = size * (LARGE_MESSAGE_BYTES / 1e6 + 4 * 5 * 8)
    outcome.figures[f"The hub's peak memory, asked for {asked_mb:,.0f} MB"] = f"{peak_mb:.0f} MB"
    outcome.figures["The slowest refusal"] = f"{1000 * max(refusals_s):.0f} ms"
    return outcome


def _leave_replies_unread(rig: Rig, lab: Lab, clients: int, found: Outcome) -> None:
    rows = np.ones((4000, 4000), np.uint8)
    with lab.publish("wide", {"row": ("uint8", (4000,))}) as wide:
        for piece in np.split(rows, 200):
            wide.push_many(row=piece)
            wide.flush()
    with _context() as context:
        stuck = [RawClient(rig, context) for _ in range(clients)]
        for client in stuck * 5:
            client.send(op="read", stream="wide", run=1, offset=0)
        with lab.subscribe("wide", start="run", timeout_s=PATIENCE_S) as blocks:
            counts = itertools.accumulate(block.rows for block in blocks)
            found.expect(len(rows) in counts, "A subscriber was kept from its rows.")


def _send_at_once(rig: Rig, clients: int) -> None:
    """Each is received whole, and then thrown away."""
    message = bytes(LARGE_MESSAGE_BYTES)

    def send(_: int) -> None:
        with Connection(Folders(rig.runs), PATIENCE_S) as connection:
            connection.request("clock", message)

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, range(clients)))


def _finish(rig: Rig, found: Outcome) -> Outcome:
    restarts = rig.daemon.status()["processes"]["hub"]["restarts"]
    found.expect(not restarts, "The hub died.")
    outcome = rig.finish()
    outcome.violations += found.violations
    return outcome


def _marks(rig: Rig) -> bytes:
    return b"".join(path.read_bytes() for path in rig.runs.glob(".*/*/*/stream.marks.log"))


def _longest_wait_s(rig: Rig, since: float) -> float:
    times = [receipt.at_s for receipt in rig.truth.receipts["probe"] if receipt.at_s > since]
    return float(np.diff([since, *times, time.perf_counter()]).max()) - rig.load.push_s


def _peak_kb(process: psutil.Process) -> int:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def _allow_files(count: int) -> None:
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, min(count, most)), most))


@contextlib.contextmanager
def _context() -> Iterator[zmq.Context[zmq.Socket[bytes]]]:
    context = zmq.Context()
    try:
        yield context
    finally:
        context.destroy(linger=0)


SCENARIOS = [
    Scenario("neighbours", neighbours, size=20),
    Scenario("hub-limits", hub_limits, size=16),
]
