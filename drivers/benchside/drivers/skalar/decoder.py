"""What the driver needs from a protocol. Decoding does no I/O."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from benchside.streams import Array


@dataclass(frozen=True)
class Gap:
    """Samples of unknown count are missing here."""

    reason: str


class Decoder(ABC):
    """Turns the bytes of one connection into rows of floats, with NaN rows for lost samples."""

    device: str
    units: dict[str, str]
    """The name and unit of each value in a row."""

    rate_hz: float | None
    """None if it has to be measured."""

    hides_losses = False
    """Whether whole samples can go missing with no trace but a step in a steady clock's timing."""

    patience_s: float
    """How long a silence may last before the port is opened afresh."""

    @property
    def rows_ahead(self) -> float:
        """How far the device is known to be past the last row given."""
        return 0.0

    @abstractmethod
    def decode(self, data: bytes) -> Iterator[Array | Gap]:
        """Raises `BenchsideError`, after the sound rows, if the device must be started again."""

    @abstractmethod
    def flush(self) -> Array:
        """The rows that were held back to be checked against later ones, now that none came."""

    @abstractmethod
    def diagnosis(self) -> str:
        """Why the bytes since the last row gave no rows, and what to try."""
