"""Tells the operator when a watched folder goes away or stops answering, and when it is back."""

import os
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

from benchside.streams import Outlet
from benchside.streams.outlet import Memo

HANG_S = 5.0
LOOK_EVERY_S = 2.0


class Presence:
    """A share that hangs holds up the driver's thread, so another one looks out for that."""

    def __init__(self, folder: Path, out: Outlet) -> None:
        self._folder = folder
        self._out = out
        self._lock = threading.Lock()
        self._away = self._hanging = False
        threading.Thread(target=_look_out, args=(weakref.ref(self),), daemon=True).start()

    def lost(self, cause: str, remember: Memo = None) -> None:
        problem = f"{self._folder} cannot be read: {cause}."
        with self._lock:
            if not self._away:
                message = f"{problem} Its files will be taken when it is back."
                self._out.event("warning", "outage", message, remember=remember)
            self._away = True
            self._out.report("waiting", problem)

    def found(self, detail: str) -> None:
        with self._lock:
            if self._hanging:
                return
            if self._away:
                self._out.event("info", "reconnected", f"{self._folder} is back.")
            self._away = False
            self._out.report("watching", detail)

    def check_for_hang(self) -> bool:
        """Returns whether the driver is still at work."""
        look = threading.Thread(target=self._look, daemon=True)
        look.start()
        look.join(HANG_S)
        if look.is_alive() and not self._out.stop.is_set():
            self._hanging = True
            self.lost("it does not answer")
            look.join()
            self._hanging = False
        return not self._out.stop.is_set()

    def _look(self) -> None:
        # Opening a folder asks the server, whereas its date may come from a cache.
        with suppress(OSError), os.scandir(self._folder) as entries:
            next(entries, None)


def _look_out(reference: "weakref.ref[Presence]") -> None:
    """Ends with the watcher too, since a driver that has failed is started afresh."""
    while (presence := reference()) and presence.check_for_hang():
        del presence
        time.sleep(LOOK_EVERY_S)
