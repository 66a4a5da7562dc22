"""Lab Streaming Layer, with its quickest transport. Nothing is stored."""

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


def rate(case):
    # LSL announces itself on every network that it finds.
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "lsl_api.cfg")
        settings.write_text("[multicast]\nResolveScope = machine\n[log]\nlevel = -3\n")
        os.environ["LSLAPICFG"] = str(settings)
        import pylsl

        info = pylsl.StreamInfo("data", "", *case.shape, 0, case.dtype, "benchmark")
        outlet = pylsl.StreamOutlet(info, transport_flags=pylsl.transp_sync_blocking)
        value = case.value()
        with beside(receive, case) as pipe:
            outlet.wait_for_consumers(10)
            time.sleep(0.5)
            push = outlet.push_chunk if case.rows_per_call else outlet.push_sample
            started = time.perf_counter()
            for _ in range(case.calls):
                push(value)
            received, is_same = pipe.recv()
    assert is_same
    return case.rows / (received - started)
