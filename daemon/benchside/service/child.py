"""A supervised process from the outside: starting it, watching it, and starting it again."""

import contextlib
import dataclasses
import os
import time
from collections import Counter
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from benchside.service.process import Brief, Pulse, work
from benchside.service.spawning import SPAWN, stop_signals_held

SILENT_S = 30
BUSY_S = 900
STEADY_S = 10
FATAL_DEATHS = 3

_THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


class Child:
    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.name = f"{brief.role}:{brief.stream}" if brief.stream else brief.role
        self.process: BaseProcess | None = None
        self.pid: int | None = None
        self.restarts = 0
        self.exit_code: int | None = None
        self.wanted = True
        self._pulse = SPAWN.RawValue(Pulse)
        self._pipe: Connection | None = None
        self._deaths: Counter[bytes] = Counter()
        self._started = self._due = self._delay_s = 0.0
        self._killed_because = ""

    def tend(self, elapsed_s: float) -> str:
        """Does whatever is due. Returns how the process died, if it just did so unasked."""
        if self.process is None:
            if self.wanted and time.perf_counter() >= self._due:
                self._start()
        elif not self.process.is_alive():
            return self._bury(self.process)
        else:
            self._pulse.silent_s += elapsed_s
            self._pulse.busy_s += elapsed_s
            if self._pulse.silent_s > SILENT_S or (
                self._pulse.task and self._pulse.busy_s > BUSY_S
            ):
                self._killed_because = "stopped responding"
                self.process.kill()
        return ""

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
        computes = self.brief.role in ("stages", "recovery")
        threads = max(1, min(4, (os.cpu_count() or 1) - 1)) if computes else 1
        os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(threads)))
        fatal = frozenset(task for task, deaths in self._deaths.items() if deaths >= FATAL_DEATHS)
        brief = dataclasses.replace(self.brief, fatal_tasks=fatal)
        self._pulse.silent_s, self._pulse.task = 0, b""
        theirs, self._pipe = SPAWN.Pipe(duplex=False)
        self.process = SPAWN.Process(target=work, args=(brief, self._pulse, theirs), name=self.name)
        with stop_signals_held():
            self.process.start()
        theirs.close()
        self.pid = self.process.pid
        self._started, self._killed_because = time.perf_counter(), ""

    def _bury(self, process: BaseProcess) -> str:
        process.join()
        self.exit_code = code = process.exitcode or 0
        process.close()
        if self._pipe:
            self._pipe.close()
        self.process = self._pipe = self.pid = None
        if not self.wanted or code == 0:
            self.wanted = False
            return ""
        if self._pulse.task:
            self._deaths[self._pulse.task] += 1
        now = time.perf_counter()
        # A process that was killed is worth retrying sooner than one that gave up.
        longer_s = min(2 * self._delay_s + 0.1, 1 if code < 0 else 30)
        self._delay_s = 0 if now - self._started > STEADY_S else longer_s
        self._due = now + self._delay_s
        self.restarts += 1
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return self._killed_because or how
