"""Lab Streaming Layer. Nothing is stored."""

import os
import socket
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.transports import beside


def receive(pipe, case):
    import pylsl

    pipe.send(None)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "data")[0], max_buflen=case.rows // 100)
    chunk, rows = np.zeros((4096, *case.shape), case.dtype), 0
    inlet.open_stream()
    while rows < case.rows:
        most = min(len(chunk), case.rows - rows)
        rows += len(inlet.pull_chunk(1, most, chunk)[1])
    pipe.send((time.perf_counter(), (chunk[0] == case.row()).all()))


def rate(case, *, gathered=False):
    """`gathered` holds rows back until there are 256, however long that takes."""
    # LSL announces itself on every network that it finds.
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "lsl_api.cfg")
        settings.write_text("[multicast]\nResolveScope = machine\n[log]\nlevel = -3\n")
        os.environ["LSLAPICFG"] = str(settings)
        import pylsl

        info = pylsl.StreamInfo("data", "", *case.shape, 0, case.dtype, "benchmark")
        if gathered:
            outlet = pylsl.StreamOutlet(info, max_buffered=case.rows // 100)
        else:
            outlet = pylsl.StreamOutlet(info, transport_flags=pylsl.transp_sync_blocking)
        row = case.row()
        flushes = [not gathered or number % 256 == 255 for number in range(case.calls)]
        # A few numbers go quickest as a list, and many as a chunk of one row.
        push, value = (
            (outlet.push_sample, row.tolist()) if row.size < 8 else (outlet.push_chunk, row[None])
        )
        with beside(receive, case) as pipe:
            outlet.wait_for_consumers(10)
            time.sleep(0.5)
            started = time.perf_counter()
            for is_last in flushes:
                push(value, 0.0, is_last)
            received, is_same = pipe.recv()
    assert is_same
    return case.rows / (received - started)
