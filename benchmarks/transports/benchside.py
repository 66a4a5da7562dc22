"""Through the daemon and its journal."""

import contextlib
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.transports import LATENCY_HZ, LATENCY_ROWS, beside, paced
from benchside.client import connect
from tests.rig import Rig


@contextlib.contextmanager
def daemon():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder)).start("")
        try:
            time.sleep(2)  # For its other processes to finish starting.
            yield rig
        finally:
            rig.kill_all()


def receive(pipe, config, case):
    with connect(config) as lab:
        blocks, rows = lab.subscribe("data", timeout_s=60), 0
        pipe.send(None)
        while rows < case.rows and not case.stored:
            rows += (block := next(blocks)).rows
        pipe.send((time.perf_counter(), case.stored or (block["value"][-1] == case.row()).all()))


def rate(case, before):
    value, fields = case.value(), {"value": (case.dtype, case.shape)}
    with daemon() as rig, beside(receive, rig.config, case) as pipe, rig.connect() as lab:
        with lab.publish("data", fields) as out:
            before()
            push, started = out.push_many if case.rows_per_call else out.push, time.perf_counter()
            for _ in range(case.calls):
                push(value=value)
        stored, (received, is_same) = time.perf_counter(), pipe.recv()
        assert is_same
        assert lab.status()["sources"]["data"]["total_rows"] == case.rows
    return case.rows / (max(stored, received) - started)


def time_arrivals(pipe, config):
    with connect(config) as lab:
        blocks, delays_s = lab.subscribe("data", timeout_s=60), []
        pipe.send(None)
        while len(delays_s) < LATENCY_ROWS:
            block = next(blocks)
            delays_s += (time.perf_counter() - block["sent"]).tolist()
        pipe.send(delays_s)


def film(pipe, config):
    frame = np.ones((1080, 1920, 3), "uint8")
    with connect(config) as lab, lab.publish("camera", {"image": ("uint8", frame.shape)}) as out:
        pipe.send(None)
        for _ in paced(10 * LATENCY_ROWS // LATENCY_HZ + 50, 10):
            out.push(image=frame)


def delays_s(*, beside_frames=False):
    with daemon() as rig, contextlib.ExitStack() as stack:
        pipe = stack.enter_context(beside(time_arrivals, rig.config))
        if beside_frames:
            stack.enter_context(beside(film, rig.config))
        with rig.connect() as lab, lab.publish("data", {"sent": "float64"}) as out:
            for _ in paced(LATENCY_ROWS, LATENCY_HZ):
                out.push(sent=time.perf_counter())
        return pipe.recv()
