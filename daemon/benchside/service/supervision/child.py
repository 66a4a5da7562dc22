"""A supervised process from the outside: starting it, watching it, and starting it again."""

import contextlib
import dataclasses
import os
import sys
import time
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import psutil

from benchside.service.supervision.blame import Blame
from benchside.service.supervision.process import FAULT_EXIT, REFUSED_EXIT, Brief, Pulse, work
from benchside.service.supervision.spawning import (
    SPAWN,
    describe_exit,
    stop_signals_held,
    thread_limits,
)

SILENT_S = 30
BUSY_S = 900
MEMORY_SHARE = 0.5  # Of the computer's, for a process that runs stages.

# How long a process may stay suspended, as by SIGSTOP. Rows wait in memory for these, or are lost.
SUSPENDED_S = {"hub": 1, "source": 1, "mirror": 1}
OTHERS_SUSPENDED_S = 10

STEADY_S = 10
MOST_DELAY_S = 0.5
MOST_DELAY_AFTER_GIVING_UP_S = 10

# What Task Manager and psutil leave as the exit code, or else `kill -9`.
_KILLED_FROM_OUTSIDE = (1, 15) if sys.platform == "win32" else (-9,)
_HUNG = "had a stage that hung"


class Child:
    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.name = f"{brief.role}:{brief.stream}" if brief.stream else brief.role
        self.process: BaseProcess | None = None
        self.pid: int | None = None
        self.restarts = 0
        self.exit_code: int | None = None
        self.wanted = True
        self.due = 0.0  # When to start it next.
        self._computes = brief.role in ("stages", "recovery")
        self._most_bytes = MEMORY_SHARE * psutil.virtual_memory().total
        self._pulse = SPAWN.RawValue(Pulse)
        self._pipe: Any = None  # Of another class on Windows.
        self._running: psutil.Process | None = None
        self._blame = Blame()
        self._started = self._delay_s = self._suspended_s = 0.0
        self._killed_because = ""

    def tend(self, elapsed_s: float) -> tuple[str, str] | None:
        """Does whatever is due. Returns the kind and message of an event, if there was one."""
        if self.process is None:
            if self.wanted and time.perf_counter() >= self.due:
                self._start()
        elif not self.process.is_alive():
            if how := self._bury(self.process):
                return "restart", f"The process {self.name} {how}, and is restarted."
        elif not self._killed_because:
            with contextlib.suppress(psutil.Error):
                self._running = running = self._running or psutil.Process(self.pid)
                if self._resume_if_suspended(running, elapsed_s):
                    return "suspended", f"The process {self.name} was suspended, and is resumed."
                self._killed_because = self._fault(running, elapsed_s)
            if self._killed_because:
                self.process.kill()
        return None

    def ask_to_stop(self) -> None:
        self.wanted = False
        if self._pipe:
            with contextlib.suppress(OSError):
                self._pipe.send_bytes(b"stop")

    def kill(self) -> None:
        self.wanted = False
        if self.process:
            self.process.kill()
            self._bury(self.process)

    def _start(self) -> None:
        # Stages leave a core to acquisition. The others do no linear algebra.
        threads = max(1, min(4, (os.cpu_count() or 1) - 1)) if self._computes else 1
        os.environ.update(thread_limits(threads))
        # glibc would keep a heap for each thread, at its largest size.
        os.environ["MALLOC_ARENA_MAX"] = "1"
        brief = dataclasses.replace(self.brief, verdicts=self._blame.verdicts)
        self._pulse.clear()
        theirs, self._pipe = SPAWN.Pipe(duplex=False)
        self.process = SPAWN.Process(target=work, args=(brief, self._pulse, theirs), name=self.name)
        with stop_signals_held():
            self.process.start()
        theirs.close()
        self.pid = self.process.pid
        self._started, self._killed_because = time.perf_counter(), ""
        if self._computes and sys.platform == "linux":
            with contextlib.suppress(OSError):  # Out of memory, Linux is to kill this, not the hub.
                Path(f"/proc/{self.pid}/oom_score_adj").write_text("1000")

    def _resume_if_suspended(self, running: psutil.Process, elapsed_s: float) -> bool:
        """Killing it would lose the rows that it holds."""
        # Asking is slow on Windows, so only a process that has missed a heartbeat is asked about.
        suspended = self._pulse.silent_s > 0.5 and running.status() == psutil.STATUS_STOPPED
        self._suspended_s = self._suspended_s + elapsed_s if suspended else 0
        if self._suspended_s <= SUSPENDED_S.get(self.brief.role, OTHERS_SUSPENDED_S):
            return False
        running.resume()
        self._pulse.silent_s = 0
        return True

    def _fault(self, running: psutil.Process, elapsed_s: float) -> str:
        """Why the process must be killed, if it must."""
        self._pulse.silent_s += elapsed_s
        if self._pulse.silent_s > SILENT_S:
            return "stopped responding"
        for call in self._pulse.under_way():
            call.busy_s += elapsed_s
            if call.busy_s > BUSY_S:
                self._blame.note_hang(call)
                return _HUNG
        if self._computes:
            memory = running.memory_info()
            # Windows pages a leak out, where only `private` still counts it.
            if getattr(memory, "private", memory.rss) > self._most_bytes:
                return f"took over {self._most_bytes / 1e6:,.0f} MB of memory"
        return ""

    def _bury(self, process: BaseProcess) -> str:
        """Returns how the process died, unless it was meant to end."""
        process.join()
        self.exit_code = code = process.exitcode or 0
        process.close()
        if self._pipe:
            self._pipe.close()
        self.process = self._pipe = self._running = self.pid = None
        if not self.wanted or self._pulse.finished:
            self.wanted = False
            return ""
        how = self._killed_because or describe_exit(code)
        from_outside = code in _KILLED_FROM_OUTSIDE and not self._killed_because
        if how != _HUNG:
            self._blame.note_death(self._pulse.under_way(), how, from_outside=from_outside)
        now, gave_up = time.perf_counter(), code in (REFUSED_EXIT, FAULT_EXIT)
        most_s = MOST_DELAY_AFTER_GIVING_UP_S if gave_up else MOST_DELAY_S
        steady = now - self._started > STEADY_S
        self._delay_s = 0 if steady else min(2 * self._delay_s + 0.05, most_s)
        self.due = now + self._delay_s
        self.restarts += 1
        return how
