"""The thread that keeps slow disk work away from the hub's socket."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchside.hub.hub import Hub
from benchside.journal.log import StreamLog
from benchside.streams.files import sync_folder

# What is left of the promised 250 ms is for the threads to be scheduled.
FSYNC_S = 0.2
AT_ONCE = 16


class Syncer:
    """Makes the sources' files survive a power cut, all at once, so that none waits its turn."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._pool = ThreadPoolExecutor(AT_ONCE)

    def run(self, stop: threading.Event) -> None:
        runs, started = self._hub.runs, time.perf_counter()
        while not stop.wait(max(0, started + FSYNC_S - time.perf_counter())):
            started = time.perf_counter()
            self.sync()
            if runs.has_spent and not runs.is_gone:
                runs.has_spent = False
                threading.Thread(target=runs.delete_spent, daemon=True).start()

    def sync(self) -> None:
        due = [log for log in self._logs() if log.synced < log.size]
        new = [log for log in due if not log.synced]
        names = [self._pool.submit(sync_folder, f) for f in {log.path.parent for log in new}]
        for job in names + [self._pool.submit(log.sync) for log in due]:
            try:
                job.result()
            except OSError as error:
                self._hub.disk.failed_syncs.append(error)
        if any(job.exception() for job in names):
            for log in new:
                log.synced = 0

    def _logs(self) -> list[StreamLog]:
        runs = [] if self._hub.runs.is_gone else list(self._hub.runs.all.values())
        return [log for run in runs if not run.info.sealed for log in run.sources.values()]
