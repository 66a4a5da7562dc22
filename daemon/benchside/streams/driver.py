"""The interface of a driver, which turns a device or a folder into one stream."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from benchside.streams.errors import BenchsideError
from benchside.streams.outlet import Outlet
from benchside.streams.settings import Configurable, SettingsT


@dataclass(frozen=True)
class Finding:
    """One line of `benchside check`."""

    ok: bool
    message: str


class Driver(Configurable[SettingsT], ABC):
    """Found by its entry point in the group `benchside.drivers`. Creating one does no I/O."""

    resumes: ClassVar[bool] = False
    """Whether the driver can read its input again, as from a folder.

    Such a driver is made to wait while the daemon is paused or short of disk, where a live one has
    its rows dropped and the gap marked. It may also find a segment already open when `run` starts,
    left by a crash: `out.layout` and `out.rows` say how far that got. It then either pushes the
    remaining rows or closes the segment as abandoned.
    """

    @abstractmethod
    def run(self, out: Outlet) -> None:
        """Writes to `out` until `out.wait` returns False.

        A segment left open is closed as stopped. An exception is reported, and the driver is
        started again after a delay.
        """

    def check(self) -> Iterator[Finding]:
        """Looks at the folder or the device without recording."""
        return iter(())

    def accepts(self, path: Path) -> bool:
        """Whether `benchside analyze` should give this file to `read`, judging by its name."""
        return False

    def read(self, paths: Iterable[Path], out: Outlet) -> None:
        """Writes finished files to `out`, as `run` would have.

        A bad file gets one "error" event of the kind "refused", and the rest go on.
        """
        raise BenchsideError(f"The {type(self).__name__} driver does not read files.")
