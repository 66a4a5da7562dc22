"""From a script, through the journal, to another process: python -m benchmarks.streaming"""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

from benchside.client import connect
from tests.rig import Rig

# What is sent, its rows in all, its rows for each call (None: `push`), and a row's type and shape.
CASES = [
    ("one call for each sample", 1_000_000, None, "float32", (3,)),
    ("one call for each spectrum", 200_000, None, "float32", (1005,)),
    ("blocks of 32 samples", 6_400_000, 32, "float32", (3,)),
    ("6 MB frames", 150, None, "uint8", (1080, 1920, 3)),
]


def receive(config, stream, rows, pipe) -> None:
    """Sends back when the last row came, and each block's delay."""
    with connect(config) as lab:
        subscription, delays_ns = lab.subscribe(stream, timeout_s=60), []
        anchor_ns = lab.connection.address.anchor_ns
        pipe.send(None)
        while rows:
            block = next(subscription)
            delays_ns.append(time.perf_counter_ns() + anchor_ns - block["time"][0])
            rows -= block.rows
        pipe.send((time.perf_counter(), delays_ns))


def stream(rows, per_call, dtype, shape, interval_s=0.0):
    value = np.ones((per_call, *shape) if per_call else shape, dtype)
    with tempfile.TemporaryDirectory() as folder:
        rig, spawn = Rig(Path(folder)).start(""), multiprocessing.get_context("spawn")
        ours, theirs = spawn.Pipe()
        reader = spawn.Process(target=receive, args=(rig.config, "data", rows, theirs))
        reader.start()
        try:
            ours.recv()
            with rig.connect() as lab, lab.publish("data", {"value": (dtype, shape)}) as out:
                push, started = out.push_many if per_call else out.push, time.perf_counter()
                for _ in range(rows // (per_call or 1)):
                    push(value=value)
                    if interval_s:
                        time.sleep(interval_s)
                finished, delays_ns = ours.recv()
        finally:
            reader.kill()
            rig.kill_all()
    return rows / (finished - started), value.nbytes / (per_call or 1), delays_ns


if __name__ == "__main__":
    for name, *case in CASES:
        rate, row_bytes, _ = stream(*case)
        print(f"{name:28} {rate:12,.0f} rows/s {rate * row_bytes / 1e6:8,.0f} MB/s")
    median, p99 = np.percentile(stream(2000, None, "float32", (3,), 0.005)[2], [50, 99]) / 1e6
    print(f"latency at 200 Hz: median {median:.2f} ms, 99th percentile {p99:.2f} ms")
