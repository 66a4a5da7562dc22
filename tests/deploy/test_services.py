"""The systemd unit and the WinSW service."""

import configparser
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchside.cli.commands import serve
from benchside.service.supervision.readiness import DRIVERS_START_S
from benchside.service.supervision.supervisor import SEAL_S, SOURCES_STOP_S

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
UNIT = DEPLOY / "linux" / "benchside.service"
LONGEST_STOP_S = SOURCES_STOP_S + SEAL_S


@pytest.fixture
def analyze(missing):
    program = shutil.which("systemd-analyze") or missing("needs systemd-analyze")
    return lambda *arguments: subprocess.run([program, *arguments], capture_output=True, text=True)


@pytest.fixture
def service():
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(UNIT)
    return unit["Service"]


@pytest.fixture
def winsw():
    return ElementTree.parse(DEPLOY / "windows" / "benchside-service.xml").getroot()


@pytest.mark.heavy
def test_systemd_has_nothing_to_say_against_the_unit(analyze, tmp_path):
    # It insists that the program exists. A misspelt setting is only printed, and still gives 0.
    installed = tmp_path / UNIT.name
    installed.write_text(UNIT.read_text().replace("/opt/benchside", sys.prefix))
    verdict = analyze("verify", installed)
    assert verdict.returncode == 0, verdict.stderr
    assert UNIT.name not in verdict.stderr


@pytest.mark.heavy
def test_the_unit_is_hardened_short_of_what_the_daemon_needs(analyze):
    verdict = analyze("security", "--offline=true", "--threshold=25", "--json=short", UNIT)
    assert verdict.returncode == 0, verdict.stderr
    in_force = {check["json_field"] for check in json.loads(verdict.stdout) if check["set"]}
    assert {"NoNewPrivileges", "ProtectSystem", "UserOrDynamicUser"} <= in_force
    assert not in_force & {
        *("MemoryDenyWriteExecute", "RestrictSUIDSGID", "PrivateDevices", "PrivateUsers"),
        *("ProtectHome", "ProcSubset", "SystemCallFilter_privileged"),
    }


def test_systemd_lets_the_supervisor_start_and_seal(service):
    assert service["KillMode"] == "mixed"
    assert service.getint("TimeoutStopSec") >= 2 * LONGEST_STOP_S
    assert service.getint("TimeoutStartSec") >= 2 * DRIVERS_START_S


def test_all_that_the_service_writes_is_writable(service):
    assert service["WorkingDirectory"] == f"/var/lib/{service['StateDirectory']}"
    assert service["Environment"] == f"NUMBA_CACHE_DIR=/var/cache/{service['CacheDirectory']}"


def test_winsw_lets_the_supervisor_seal(winsw):
    assert winsw.findtext("stopparentprocessfirst") == "true"
    assert int(winsw.findtext("stoptimeout").removesuffix(" sec")) >= 2 * LONGEST_STOP_S


def test_winsw_gives_arguments_that_serve_takes(winsw):
    python, _, arguments = winsw.findtext("arguments").partition(" serve ")
    subprocess.run([sys.executable, *python.split(), "serve", "--help"], check=True)
    with serve.command.make_context("serve", shlex.split(arguments, posix=False)) as context:
        assert context.params["log_file"]
