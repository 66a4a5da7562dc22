"""The thread that keeps a writer's messages until the hub has acknowledged them."""

import contextlib
import threading
import time
from collections import deque
from operator import itemgetter
from typing import Any, NamedTuple

from benchside.client.connection import Connection, NoDaemon
from benchside.hub.protocol import HEARTBEAT_S, Refused
from benchside.journal import records
from benchside.streams import BenchsideError, Event, Layout, Message, Open, Outlet
from benchside.streams.outlet import BLOCK_BYTES, Memo

HOLD_S = 0.2
ITEM_BYTES = 200  # What a queued item costs beyond its rows.
RECORD_ITEMS = 2048  # Joining more at once would leave the processor's cache.
CLOCKS_AGREE_S = 0.01
UNREACHABLE = "the hub cannot be reached"


class Framed(NamedTuple):
    """A message that goes as it is."""

    message: Message
    remember: Memo
    size: int = 0


# Rows that may be gathered with their neighbours: their count, then for each field of the layout
# its bytes or its list of text. A plain tuple, since `push` makes one for each call.
Rows = tuple[Any, ...]


class _Sent(NamedTuple):
    sequence: int
    encoded: bytearray
    items: int
    size: int
    opens: Layout | None


def _heartbeat_s(identity: dict[str, Any]) -> float:
    if "run" in identity:
        return -1  # Never: a stage has no lease that could lapse.
    # No other writer can take the stream of one of the daemon's own sources.
    return 4 * HEARTBEAT_S if "supervised" in identity else HEARTBEAT_S


class Sender:
    """While an acknowledgement is outstanding, rows gather into the next block.

    So a quiet stream has low latency and a busy one has large blocks, with no setting.
    """

    def __init__(self, connection: Connection, identity: dict[str, Any], outlet: Outlet) -> None:
        self.queue: deque[Rows | Framed] = deque()
        self.asleep = False
        self.report: tuple[str, str] | None = None
        self.done_bytes = 0  # Of the items that the hub has acknowledged.
        self.held = ""  # Why the hub is not taking more.
        self.error: Exception | None = None
        self._connection = connection
        self._identity = identity
        self._outlet = outlet
        self._heartbeat_s = _heartbeat_s(identity)
        self._hub_clock = connection.clock
        self._progress = threading.Condition()
        self._bell = threading.Lock()  # Released to ring it. An Event takes much longer to wake.
        self._bell.acquire()
        self._answered = time.perf_counter()
        self._gathering = outlet.layout  # The layout of the rows at the head of the queue.
        self._acknowledged = outlet.layout  # That of the segment which the hub last opened.
        self._sequence = 0
        self._sent: deque[_Sent] = deque()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="benchside sender", daemon=True)
        self._thread.start()

    def wait_until(self, done_bytes: int, patience_s: float) -> None:
        """Waits until so much has been acknowledged, while there is hope of it."""
        started = time.perf_counter()
        with self._progress:
            while self.done_bytes < done_bytes and not self.error:
                if self._outlet.stop.is_set() and self.held not in ("", UNREACHABLE):
                    waits = self._identity.get("waits")
                    fate = "wait for the next start" if waits else "were not recorded"
                    raise BenchsideError(f"Its last rows {fate}, because {self.held}.")
                if time.perf_counter() - max(started, self._answered) > patience_s:
                    raise NoDaemon(
                        f"The daemon has not answered for {patience_s:.0f} s. "
                        f'The last rows of "{self._identity["stream"]}" are not recorded yet.'
                    )
                self._progress.wait(HOLD_S)
        if self.error:
            raise self.error

    def wake(self) -> None:
        self.asleep = False
        with contextlib.suppress(RuntimeError):  # It has been rung already.
            self._bell.release()

    def close(self) -> None:
        self._closing = True
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        reopen = False
        with self._connection:
            while not self._closing:
                self.asleep = True
                if not (self.queue or self._sent):
                    self._bell.acquire(timeout=self._heartbeat_s)
                self.asleep = False
                try:
                    self._gather()
                    reopen = self._send(reopen)
                except NoDaemon:
                    # The hub may have stored all that was sent, and then wants no second Open.
                    self.held, reopen = UNREACHABLE, False
                except Exception as error:
                    self.error, self._closing = error, True
                with self._progress:
                    self._progress.notify_all()

    def _send(self, reopen: bool) -> bool:
        parts = [sent.encoded for sent in self._sent]
        if reopen and self._acknowledged:
            parts.insert(0, records.encode(Open(self._acknowledged)))
        data = parts[0] if len(parts) == 1 else b"".join(parts)
        report = {"report": self.report} if self.report else {}
        try:
            reply = self._connection.request("write", data, **self._identity, **report)
            answer = reply.header
        except Refused as refusal:
            if refusal.code != "disk":
                raise
            answer = {"acknowledged": 0, "hold": str(refusal)}
        self._answered, self.held = time.perf_counter(), answer.get("hold", "")
        while self._sent and self._sent[0].sequence <= answer["acknowledged"]:
            sent = self._sent.popleft()
            self._acknowledged = sent.opens or self._acknowledged
            self.done_bytes += sent.size + sent.items * ITEM_BYTES
        if self._connection.clock != self._hub_clock:
            self._follow_clock()
        if self.held:
            time.sleep(HOLD_S)
        return bool(answer.get("reopen"))

    def _follow_clock(self) -> None:
        """A script outlasts the daemon, and the next one sets its clock by the system's anew."""
        self._hub_clock = clock = self._connection.clock
        ahead_s = (self._outlet.clock.anchor_ns - clock.anchor_ns) / 1e9
        if ahead_s <= 0:
            self._outlet.clock = clock
        elif ahead_s > CLOCKS_AGREE_S:
            message = (
                f"Its times cannot go back with the system's clock, and are {ahead_s:,.3f} s ahead "
                "of the other streams' until the script publishes anew."
            )
            self._sequence += 1
            event = Event(clock.now_ns(), "warning", "clock", message)
            data = records.encode(event, writer=self._identity["writer"], sequence=self._sequence)
            self._sent.append(_Sent(self._sequence, data, 0, 0, None))

    def _gather(self) -> None:
        room = BLOCK_BYTES - sum(len(sent.encoded) for sent in self._sent)
        waiting = len(self.queue)
        while waiting and room > 0:
            self._sequence += 1
            numbers = {"writer": self._identity["writer"], "sequence": self._sequence}
            if isinstance(item := self.queue[0], Framed):
                self.queue.popleft()
                opens = item.message.layout if isinstance(item.message, Open) else None
                self._gathering = opens or self._gathering
                encoded = records.encode(item.message, item.remember, **numbers)
                sent = _Sent(self._sequence, encoded, 1, item.size, opens)
            else:
                sent = self._gather_rows(min(waiting, RECORD_ITEMS), room, numbers)
            self._sent.append(sent)
            waiting, room = waiting - sent.items, room - len(sent.encoded)

    def _gather_rows(self, most_items: int, most_bytes: int, numbers: dict[str, int]) -> _Sent:
        layout, queue = self._gathering, self.queue
        assert layout is not None
        most_rows, rows, taken = -(-most_bytes // layout.row_bytes), 0, []
        for _ in range(most_items):
            item = queue.popleft()
            if rows >= most_rows or type(item) is Framed:
                queue.appendleft(item)
                break
            taken.append(item)
            rows += item[0]
        columns = [[*map(itemgetter(at), taken)] for at in range(1, len(taken[0]))]
        encoded = records.encode_rows(layout, rows, columns, **numbers)
        return _Sent(self._sequence, encoded, len(taken), rows * layout.row_bytes, None)
