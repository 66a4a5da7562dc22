import ast
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from benchside.client import benchside_markers
from benchside.client.benchside_markers import Markers
from benchside.hub import operator, protocol
from benchside.recording import open_run


def marks(paths, field):
    values = []
    for path in paths:
        with open_run(path) as run:
            values += [value for segment in run["marks"] for value in segment[field].tolist()]
    return values


def own_clock():
    return time.perf_counter() - 12_345.678


def test_markers_keep_their_times_and_arrive_once_through_restarts(rig):
    rig.start("")
    flips_s = []
    with Markers(rig.folder / "runs", clock=own_clock, timeout_s=60) as markers:
        with rig.connect() as lab:
            anchor_ns = lab.connection.clock.now_ns() - time.perf_counter_ns()
        for number in range(900):
            flips_s.append(own_clock() - 0.25)
            markers.send(number, flips_s[-1])
            if number == 300:
                rig.kill("hub")
            if number == 600:
                rig.kill_all()
        rig.start()
    paths = rig.stop()
    assert marks(sorted(paths), "label") == [str(number) for number in range(900)]
    errors_s = (np.array(marks(sorted(paths), "time")) - anchor_ns) / 1e9 - 12_345.678 - flips_s
    assert np.median(np.abs(errors_s)) < 0.001


def test_the_written_copy_works_alone_and_delivers_at_exit(rig):
    rig.start("")
    assert f"Markers({(rig.folder / 'runs').as_posix()!r}" in rig.cli("marker-sender")
    script = (
        "import sys; from benchside_markers import Markers; Markers().send('4° step');"
        "assert 'benchside.streams' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=rig.folder, check=True)
    assert marks(rig.stop(), "label") == ["4° step"]


def test_a_wrong_clock_is_refused_and_undelivered_markers_are_printed(rig, capsys):
    rig.start("")
    with Markers(rig.folder / "runs", timeout_s=2) as markers:
        with pytest.raises(ValueError, match="the `clock` that the time comes from"):
            markers.send("step", own_clock())
        rig.stop()
        markers.send("last")
    assert "'last'" in capsys.readouterr().err
    with pytest.raises(ConnectionError, match="No `benchside serve` is recording"):
        Markers(rig.folder / "runs", timeout_s=0)


def test_the_file_keeps_to_python_38_and_to_the_hubs_protocol():
    ast.parse(Path(benchside_markers.__file__).read_text("utf-8"), feature_version=(3, 8))
    assert benchside_markers.PROTOCOL_VERSION == protocol.VERSION
    assert benchside_markers.LONGEST_LABEL <= operator.MAX_TEXT
