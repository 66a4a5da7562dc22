"""LSL finds streams by shouting, so the tests that use it run where nobody can hear."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchside.drivers.lsl.driver import LSL
from benchside.drivers.lsl.settings import LSLSettings
from benchside.streams import BenchsideError, MemoryOutlet

MACHINE_ONLY = "[multicast]\nResolveScope = machine\n[ports]\nIPv6 = disable\n[log]\nlevel = -3\n"


@pytest.mark.heavy
def test_against_pylsl_in_a_namespace_with_only_loopback(tmp_path, missing):
    if not importlib.util.find_spec("pylsl"):
        missing("needs the extra lsl")
    unshare = ["unshare", "--map-root-user", "--net"]
    if not all(map(shutil.which, ("unshare", "ip"))) or subprocess.call([*unshare, "true"]):
        missing("needs unshare and iproute2, to make a network namespace")
    (tmp_path / "lsl_api.cfg").write_text(MACHINE_ONLY)
    inner = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inner'}"]
    inner.append(str(Path(__file__).with_name("isolated.py")))
    subprocess.run(
        [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *inner],
        env=os.environ | {"LSLAPICFG": str(tmp_path / "lsl_api.cfg")},
        check=True,
    )


def test_without_the_extra_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    with pytest.raises(BenchsideError, match=r"pip install .*\[lsl\]"):
        LSL(LSLSettings()).run(MemoryOutlet())
