"""How far a stage is behind its input, told from the requests that it makes anyway."""

from dataclasses import dataclass

from benchside.journal.log import StreamLog


@dataclass
class Lag:
    consumed: int = 0  # A stage asks for more only when it has dealt with this many bytes.
    _awaited: int = 0
    _since_ns: int = 0

    def tick(self, source: StreamLog | None, now_ns: int) -> None:
        """Times how long it takes the stage to reach what is the end of its input now."""
        if self.consumed >= self._awaited:
            # A stage that has read its input's End asks no more, and is behind until it ends too.
            self._awaited, self._since_ns = source.size if source else 0, now_ns

    def seconds(self, now_ns: int) -> float:
        return (now_ns - self._since_ns) / 1e9 if self.consumed < self._awaited else 0.0
