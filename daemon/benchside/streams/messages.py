"""What a stream is made of: `Open`, blocks and `Close` for each segment, then `End`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, TypeAlias

from benchside.streams.block import Array, Block
from benchside.streams.layout import Layout

Level: TypeAlias = Literal["info", "warning", "error"]


class Status(StrEnum):
    """How a segment ended. Anything but `COMPLETE` comes with a reason."""

    COMPLETE = "complete"
    CONTINUED = "continued"  # The run ended; later rows are in the next one.
    STOPPED = "stopped"  # The daemon stopped, or a snapshot was taken.
    PAUSED = "paused"
    OUTAGE = "outage"  # Rows of unknown count are missing after this segment.
    ABANDONED = "abandoned"  # Its writer vanished.
    DAMAGED = "damaged"  # The journal was damaged after these rows.
    FAILED = "failed"
    SKIPPED = "skipped"  # The stage has no result for this input.


NO_RESULT = frozenset({Status.FAILED, Status.SKIPPED})
LOSSES = frozenset({Status.OUTAGE, Status.ABANDONED, Status.DAMAGED, Status.FAILED})


@dataclass(frozen=True)
class Open:
    layout: Layout


@dataclass(frozen=True)
class Close:
    """`attributes` are those known only at the end, such as the hash of a file that grew."""

    status: Status = Status.COMPLETE
    reason: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class End:
    """The stream has nothing more for this run."""


@dataclass(frozen=True)
class Event:
    """Something that happened. `kind` is one of a few fixed words, such as "refused"."""

    time_ns: int
    level: Level
    kind: str
    message: str


Message: TypeAlias = Open | Block | Close | End | Event


@dataclass(frozen=True)
class Segment:
    """A whole segment in memory. Indexing gives a field or a constant."""

    layout: Layout
    block: Block
    status: Status = Status.COMPLETE
    reason: str = ""

    def __getitem__(self, name: str) -> Array:
        return self.block[name] if name in self.block else self.layout.constants[name].value

    @property
    def rows(self) -> int:
        return self.block.rows
