"""Writing one stream's copy. Its position rides on each message, so no kill doubles a row."""

from typing import Any

import numpy as np

from benchside.client.offsets import Reading, Timebase
from benchside.hub.protocol import Position
from benchside.journal import records
from benchside.streams import TIME, Block, Close, Event, Layout, Open, Outlet, Status

OFFSETS = "clock_offsets"
OFFSETS_APART_NS = 60 * 10**9
MOST_OFFSETS = 100

_UNREMARKABLE = (Status.COMPLETE, Status.CONTINUED, Status.STOPPED)


class Copy:
    def __init__(self, host: str, stream: str, out: Outlet) -> None:
        self.stream = stream
        self.out = out
        self.position: Position | None = None
        self.session = 0
        self.last = Reading(0, 0, 0)  # Of the last row.
        self._origin = {"mirror_host": host, "mirror_stream": stream}
        self._layout = Layout()
        self._offsets: list[Reading] = []  # Of the open segment.
        self._apart_ns = OFFSETS_APART_NS
        if out.layout:
            self._offsets = [Reading(*each) for each in out.layout.attributes.get(OFFSETS, ())]
        if memo := out.ledger.get(self._key):
            position, self.session, last = memo
            self.position, self.last = Position(*position), Reading(*last)

    def has_rows_of(self, run_id: str) -> bool:
        return bool(self.position and self.position.run_id == run_id and self.position.rows)

    def take(self, data: records.Buffer, timebase: Timebase, session: int) -> None:
        for record in records.split(data):
            was_empty = self.position is None or not self.position.row
            self.position = Position(*record.meta["remember"]["position"])
            match records.decode(record):
                case Open(layout):
                    self._layout = layout
                case Event(time_ns, level, kind, message):
                    ours_ns = time_ns and time_ns + timebase.at(time_ns).offset_ns
                    self.out.event(level, kind, message, time_ns=ours_ns, remember=self._memo())
                case Close(status, reason, attributes):
                    # After a stop here the rows are closed already, and only news needs a segment.
                    if not self.out.layout and (was_empty or status not in _UNREMARKABLE):
                        self._open([])
                    self.close(status, reason, **attributes)
                case _:
                    self.session = session
                    self._push(records.decode_rows(self._layout, [record]), timebase)

    def advance(self, position: Position) -> None:
        """Past what held nothing. The first is stored, or a restart would begin at a later run."""
        self.position = position
        if self._key not in self.out.ledger:
            message = f'Mirroring "{self.stream}" of {self._origin["mirror_host"]}.'
            self.out.event("info", "connected", message, remember=self._memo())

    def close(self, status: Status, reason: str, /, **attributes: Any) -> None:
        if self.out.layout:
            offsets = list(dict.fromkeys([*self._offsets, self.last])) if self.out.rows else []
            attributes |= {**self._origin, OFFSETS: offsets}
            self.out.close(status, reason, attributes=attributes, remember=self._memo())

    @property
    def _key(self) -> str:
        return f"mirror of {self.stream}"

    def _memo(self) -> dict[str, Any]:
        return {self._key: [self.position, self.session, self.last]}

    def _open(self, offsets: list[Reading]) -> None:
        self._offsets, self._apart_ns = offsets, OFFSETS_APART_NS
        self.out.open(self._layout.with_attributes(**self._origin, **{OFFSETS: offsets[:]}))

    def _push(self, block: Block, timebase: Timebase) -> None:
        # A client in another language may have left the times out.
        theirs = block.get("time", np.full(block.rows, timebase.readings[-1].their_ns))
        if self.out.layout and self.out.layout.fields != {**self._layout.fields, "time": TIME}:
            self.close(Status.ABANDONED, "The original of this segment was lost.")
        first = timebase.at(int(theirs[0]))
        if not self.out.layout:
            self._open([first])
        elif not self._offsets or first.their_ns - self._offsets[-1].their_ns > self._apart_ns:
            self._offsets.append(first)
        if len(self._offsets) > MOST_OFFSETS:
            self._offsets, self._apart_ns = self._offsets[::2], 2 * self._apart_ns
        ours = np.maximum.accumulate(np.maximum(timebase.convert(theirs), self.out.last_time_ns))
        last = timebase.at(int(theirs[-1]))
        self.last = last._replace(offset_ns=int(ours[-1]) - last.their_ns)
        self.out.push(block.replace(time=ours), remember=self._memo())
