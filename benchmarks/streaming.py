"""From a script to another process. Ours goes through the journal, and the peers' is not stored.

The peers run in a network namespace that has only loopback, made with `unshare` and `ip`.
"""

import subprocess
import sys
import time
from statistics import median

import numpy as np

from benchmarks.figures import Figure
from benchmarks.transports import Case, benchside, pyzmq

TURNS = 3
FRAME = (1080, 1920, 3)

# What is sent, the module of its peer, and the speed-up to reach.
CASES = {
    "One call for each sample of 3 channels": (Case(512_000, None, (3,)), "lsl", 3),
    "One call for each spectrum of 1,005": (Case(204_800, None, (1005,)), "lsl", 1.5),
    "Blocks of 32 samples": (Case(100_000, 32, (3,)), "ezmsg", 5),
    "Blocks of 64 spectra, until safe from `kill -9`": (
        Case(3000, 64, (1005,), stored=True),
        "ezmsg",
        3,
    ),
    "6 MB frames, until safe from `kill -9`": (Case(130, None, FRAME, "uint8", True), "ezmsg", 3),
}
PEERS = {"lsl": "pylsl", "ezmsg": "ezmsg"}


def touch_memory():
    """A virtual machine may be given its memory only on first use, at more cost than the copy."""
    np.ones(250_000_000)


def our_rate(case):
    return benchside.rate(case, before=touch_memory)


def peer_rate(module, case, options=""):
    program = (
        f"from benchmarks.transports.{module} import *; from benchmarks.transports import Case"
    )
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "-"]
    command = [*isolated, sys.executable, "-c", f"{program}; print(rate({case}, {options}))"]
    touch_memory()
    return float(subprocess.check_output(command, timeout=120).split()[-1])


def measure():
    for what, (case, module, target) in CASES.items():
        turns = [(our_rate(case), peer_rate(module, case)) for _ in range(TURNS)]
        ours, peer = map(median, zip(*turns, strict=True))
        scale, unit = (case.row().nbytes / 1e6, "MB/s") if case.stored else (1, "rows/s")
        name = "ezmsg's logger" if case.stored else PEERS[module]
        yield Figure(what, ours * scale, unit, name, peer * scale, target)
        if module == "lsl":
            peer = median(peer_rate(module, case, "gathered=True") for _ in range(TURNS))
            yield Figure("The same", ours, unit, "pylsl, holding back 256 rows at a time", peer)
    cold = benchside.rate(case, before=lambda: time.sleep(5))
    yield Figure("The same into memory that has lain unused", cold * scale, unit)
    ours, plain = (np.percentile(side.delays_s(), [50, 99]) for side in (benchside, pyzmq))
    yield Figure("Latency at 200 Hz, median", ours[0], "s", "plain pyzmq", plain[0])
    yield Figure("Its 99th percentile", ours[1], "s", "plain pyzmq", plain[1])
    relayed = np.percentile(pyzmq.delays_s(relayed=True), 99)
    yield Figure("The same", ours[1], "s", "plain pyzmq through a relay", relayed)
    yield Figure("The same", ours[1], target=0.4e-3)
    busy = np.percentile(benchside.delays_s(beside_frames=True), 99)
    yield Figure("The same beside ten frames a second", busy, target=2e-3)
