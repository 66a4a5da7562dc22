"""How far a stage is behind its input, told from the requests that it makes anyway."""

from benchside.journal.log import StreamLog

MOST_NOTES = 1000


class Lag:
    def __init__(self) -> None:
        self.consumed = 0  # A stage asks for more only when it has dealt with this many bytes.
        self._sizes: list[tuple[int, int]] = []  # What the input had grown to, and when.

    def tick(self, source: StreamLog | None, now_ns: int) -> None:
        sizes = [note for note in self._sizes if note[0] > self.consumed]
        if source and source.size > (sizes[-1][0] if sizes else self.consumed):
            sizes.append((source.size, now_ns))
        self._sizes = sizes[::2] if len(sizes) > MOST_NOTES else sizes

    def seconds(self, now_ns: int) -> float:
        """The age of the oldest input that is still to be dealt with."""
        since_ns = next((time_ns for size, time_ns in self._sizes if size > self.consumed), now_ns)
        return (now_ns - since_ns) / 1e9
