"""`benchside serve` from the outside: starting it, finding its processes, and ending them."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil

from benchside.client import connect
from benchside.streams import BenchsideError

COMMAND = [sys.executable, "-m", "benchside.cli"]
PACKAGE = Path(__file__).parent
PATIENCE_S = 180

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = PATIENCE_S) -> T:
    """The condition's first true value."""
    deadline = time.perf_counter() + seconds
    while not (value := condition()):
        if time.perf_counter() > deadline:
            raise TimeoutError(f"Waited {seconds:g} s in vain for {what}.")
        time.sleep(0.02)
    return value


class Daemon:
    """Each of `patches`, as "module:function", is called first thing in each of its processes."""

    def __init__(self, config: Path, patches: Sequence[str] = ()) -> None:
        self.config = config
        self.log = config.with_name("serve.log")
        paths = [config.parent, PACKAGE / "site", PACKAGE.parent, os.environ.get("PYTHONPATH")]
        self.env = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
            "CAMPAIGN_PATCHES": " ".join(patches),
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed Benchside has its bytecode.
        self.supervisor: subprocess.Popen[bytes] | None = None

    def launch(self) -> None:
        with self.log.open("ab") as log:
            self.supervisor = subprocess.Popen(
                [*COMMAND, "serve", self.config],
                env=self.env,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def start(self) -> None:
        """Launches it, and waits until it answers."""

        def answers() -> bool:
            if self.supervisor is None or self.supervisor.poll() is not None:
                raise RuntimeError(f"The daemon did not start. See {self.log}.")
            return "supervisor" in self.processes()

        self.launch()
        wait_for(answers, "the daemon to start")

    def status(self) -> dict[str, Any]:
        """That of `benchside status --json`, or nothing while there is no hub."""
        with contextlib.suppress(BenchsideError), connect(self.config, timeout_s=0) as lab:
            return lab.status()
        return {}

    def processes(self) -> dict[str, psutil.Process]:
        """Those that the hub knows of and that are alive, by names such as "source:eye"."""
        known = self.status().get("processes", {}).items()
        return {name: found for name, about in known if (found := self.own(about["pid"]))}

    def own(self, pid: int | None) -> psutil.Process | None:
        """The process, if it is alive and one of this daemon's."""
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            if pid and self.supervisor and os.getpgid(pid) == self.supervisor.pid:
                process = psutil.Process(pid)
                return process if process.status() != psutil.STATUS_ZOMBIE else None
        return None

    def process(self, name: str) -> psutil.Process:
        return wait_for(lambda: self.processes().get(name), f"the process {name}")

    def kill(self) -> None:
        """`kill -9` of the whole tree at once."""
        if self.supervisor:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.supervisor.pid, signal.SIGKILL)
            self.supervisor.wait()
            self.supervisor = None

    def stop(self) -> int:
        """Sends SIGTERM. Returns the exit code."""
        assert self.supervisor
        self.supervisor.terminate()
        code, self.supervisor = self.supervisor.wait(PATIENCE_S), None
        return code
