"""The base of drivers whose instrument saves files into a folder."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from benchside.drivers.folder.arrival import Arrival, valid_text
from benchside.drivers.folder.scanner import Scanner, Stamp
from benchside.drivers.folder.settings import FolderSettings
from benchside.drivers.folder.watcher import Watcher
from benchside.streams import Outlet
from benchside.streams.driver import Driver, Finding

FolderSettingsT = TypeVar("FolderSettingsT", bound=FolderSettings)


class FolderDriver(Driver[FolderSettingsT]):
    resumes = True

    @abstractmethod
    def take(self, arrival: Arrival, out: Outlet) -> None:
        """Gets the content with `arrival.load`, and sends `arrival.memo` with the last of it."""

    def run(self, out: Outlet) -> None:
        watcher = Watcher(self.settings, out)
        while watcher.poll():
            for arrival in watcher.due():
                self.take(arrival, out)

    def read(self, paths: Iterable[Path], out: Outlet) -> None:
        for arrival in self.finished(paths, out):
            self.take(arrival, out)
        if out.layout is not None:
            out.close()

    def finished(self, paths: Iterable[Path], out: Outlet) -> Iterator[Arrival]:
        """`paths` as arrivals that need no waiting for."""
        for path in paths:
            arrival = Arrival(valid_text(self.settings.name_of(path)), path, Stamp(0, 0, 0))
            try:
                arrival.stamp = Stamp.of(path.stat())
            except OSError as error:
                arrival.cannot_read(error, out)
            else:
                yield arrival

    def check(self) -> Iterator[Finding]:
        folder, scanner = self.settings.folder, Scanner(self.settings)
        try:
            count = len(scanner.scan())
        except OSError as error:
            way_out = "Create it, connect its share, or correct the setting folder."
            yield Finding(False, f"{folder} cannot be read: {error.strerror}. {way_out}")
            return
        yield Finding(True, f"{folder} can be read, and holds {count:,} matching files.")
        for name, failure in sorted(scanner.unreadable.items()):
            yield Finding(False, f"{folder / valid_text(name)} cannot be read: {failure.strerror}.")
