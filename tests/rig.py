"""A real daemon in a folder of its own, driven as a user would."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from benchside.client import NoDaemon, connect
from benchside.recording import open_run
from benchside.streams import Block, Segment
from benchside.testing import assert_same
from tests.windows.console import press_ctrl_c

COMMAND = [sys.executable, "-m", "benchside.cli"]
WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
POLL_S = 0.2 if WINE else 0.02  # Wine's one server would be kept from all else.


def start_apart(command, *, env=os.environ, **options):
    """Starts a Python `command` in a process group or console of its own, as a shell would."""
    if not WINDOWS:
        return subprocess.Popen(command, env=env, process_group=0, **options)
    # A virtual environment's python.exe only starts the real one, whose pid is the one wanted.
    return subprocess.Popen(
        [sys._base_executable, *command[1:]],
        env={**env, "__PYVENV_LAUNCHER__": command[0]},
        creationflags=subprocess.CREATE_NO_WINDOW,
        **options,
    )


def interrupt(process):
    """Ctrl-C, which reaches all that a process from `start_apart` has started too."""
    if WINDOWS:
        press_ctrl_c(process.pid)
    else:
        os.killpg(process.pid, signal.SIGINT)


def ask_to_stop(process):
    """What systemd or WinSW sends."""
    if WINDOWS:
        press_ctrl_c(process.pid)
    else:
        process.terminate()


def wait_for(condition, seconds=120, interval_s=POLL_S):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(interval_s)
    return value


def assert_same_runs(path, other):
    """All streams agree to rounding, apart from when their rows arrived."""

    def segments(stream):
        for segment in stream:
            layout = segment.layout.replace("time")
            block = Block({name: segment[name] for name in layout.fields})
            yield Segment(layout, block, segment.status, segment.reason)

    with open_run(path) as run, open_run(other) as expected:
        assert list(run) == list(expected)
        for name in run:
            assert_same(list(segments(run[name])), list(segments(expected[name])))


class Rig:
    def __init__(self, folder: Path):
        self.folder = folder
        self.config = folder / "benchside.toml"
        self.env = dict(os.environ)
        self.process = None
        self.command = COMMAND  # For `serve`.

    def cli(self, *arguments, expect=0):
        """Runs `benchside ...` in the rig's folder. Returns all that it printed."""
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == expect, done.stdout
        assert "Traceback" not in done.stdout
        return done.stdout

    def start(self, configuration=None):
        """Starts `benchside serve`, and waits until each driver has said how it is."""
        if configuration is not None:
            self.config.write_text(configuration, encoding="utf-8")
        self.launch()
        wait_for(self._is_up)
        return self

    def launch(self):
        """Starts `benchside serve`, and does not wait."""
        with (self.folder / "serve.log").open("a") as log:
            self.process = start_apart(
                [*self.command, "serve"], cwd=self.folder, env=self.env, stdout=log, stderr=log
            )

    def children(self):
        return psutil.Process(self.process.pid).children()

    def connect(self):
        return connect(self.config, timeout_s=60)

    def status(self):
        with self.connect() as lab:
            return lab.status()

    def stop(self):
        """Stops the daemon as a service manager would, and returns the sealed files."""
        ask_to_stop(self.process)
        assert self.process.wait(60) == 0, self.log()
        return self.files()

    def kill(self, name):
        """`kill -9` of "hub", "recorder", "source:NAME" or "stages:NAME"; waits for the new one."""
        pid = wait_for(lambda: self._pid(name))
        psutil.Process(pid).kill()
        wait_for(lambda: self._pid(name) not in (None, pid))

    def process_of(self, name):
        return psutil.Process(wait_for(lambda: self._pid(name)))

    def kill_all(self):
        if self.process is None or self.process.poll() is not None:
            return
        supervisor = psutil.Process(self.process.pid)
        supervisor.suspend()  # Or it would replace its children as they die.
        children = supervisor.children(recursive=True)
        for process in [*children, supervisor]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def files(self):
        """The sealed runs, oldest first."""
        return sorted((self.folder / "runs").glob("*.h5"), key=lambda path: path.stat().st_mtime_ns)

    def log(self):
        return (self.folder / "serve.log").read_text()

    def _pid(self, name):
        return self.status()["processes"].get(name, {}).get("pid")

    def _is_up(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(NoDaemon), connect(self.config, timeout_s=0) as lab:
            status = lab.status()
            drivers = [s for s in status["sources"].values() if s["type"] not in ("", "script")]
            quiet = ("no writer", "publishing")
            return status["processes"] and all(
                source["state"] not in quiet or source["total_rows"] for source in drivers
            )
        return False
