"""The text protocol: a line for each sample, such as `counter,left,right,trigger`.

Lines have no checksum, and one that lost bytes can still look sound. So a line whose counter,
number of decimals or eye position is unexpected is held, and judged by the next line.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchside.drivers.skalar.continuity import Continuity
from benchside.drivers.skalar.counter import Counter
from benchside.drivers.skalar.decoder import Decoder, Gap
from benchside.drivers.skalar.settings import COUNTER, EYES, POSITIONS, SkalarSettings
from benchside.streams import Array

WHOLE = rb"(-?\d{1,20})"
NUMBER = rb"([-+]?(?:\d{1,10}(?:\.(\d+))?(?:e[-+]?0*[01]?\d)?|nan))"
LONGEST_LINE = 1000
FIXED_FORMAT_LINES = 200


class Line(NamedTuple):
    counter: int
    texts: list[bytes]
    decimals: list[int] | None  # None if a value is NaN.


class TextDecoder(Decoder):
    device = "text lines"
    patience_s = 10.0  # Opening the port resets many boards, so leave a slow one time to start.

    def __init__(self, settings: SkalarSettings) -> None:
        self.settings = settings
        self.rate_hz = settings.rate_hz
        names = [name for name in settings.columns if name]
        self.units = {name: "V" if name in POSITIONS else "" for name in names if name != COUNTER}
        self._has_counter = COUNTER in names
        self._pattern = _line_pattern(settings)
        self._counter_at = 2 * names.index(COUNTER) if self._has_counter else None
        self._counter = Counter(settings.counter_wrap)
        self._eyes = {at: Continuity() for at, name in enumerate(self.units) if name in EYES}
        self._partial = b""
        self._unused = b""  # The latest bytes that gave no row.
        self._lines = 0
        self._last: Line | None = None
        self._held: Line | None = None
        self._same_format = 0  # Lines in a row with the decimals of the last.
        self._rows: list[list[float]] = []

    def decode(self, data: bytes) -> Iterator[Array | Gap]:
        self._unused = (self._unused + data)[-LONGEST_LINE:]
        *texts, partial = (self._partial + data).replace(b"\r", b"\n").split(b"\n")
        self._partial = partial[:LONGEST_LINE]
        for text in filter(bytes.strip, texts):
            self._lines += 1
            if line := self._parse(text):
                if self._held:
                    yield from self._judge(self._held, line)
                self._held = line
                if self._expected(line):
                    self._accept(line)
        yield self._take_rows()

    def flush(self) -> Array:
        if last := self._last:
            if (held := self._held) and self._usual_format(held):
                lost = self._counter.lost_between(last.counter, held.counter)
                if lost == 0 or (lost and self._has_counter):
                    self._accept(held, lost)
            self._last = self._held = None
        return self._take_rows()

    def diagnosis(self) -> str:
        settings, data = self.settings, self._unused
        if not data:
            return (
                "nothing arrives. Check that the board has power and runs its sketch, and that "
                'this is its port. For a DATAQ, set protocol = "dataq".'
            )
        if len(re.findall(rb"[^\t\n\r -~]", data)) > len(data) / 5:
            return (
                f"what arrives is not text, so the baud rate is probably not {settings.baud}. Set "
                "`baud` to the board's (often 9600, 57600, 115200 or 230400)."
            )
        lines = data.strip().splitlines() or [b""]
        example = lines[len(lines) // 2][:60]
        shown = f"lines such as {example.decode('ascii', 'replace')!r} arrive"
        if self._pattern.fullmatch(example):
            return (
                f'{shown}, but the counter does not rise by 1. In `columns`, put "" in its place.'
            )
        expected = settings.separator.join(name or "_" for name in settings.columns)
        return f"{shown}, but {expected!r} is expected. Set `columns` and `separator` to match."

    def _parse(self, text: bytes) -> Line | None:
        if not (match := self._pattern.fullmatch(text)):
            return None
        groups = list(match.groups(b""))
        if self._counter_at is not None:
            counter = int(groups.pop(self._counter_at))
        elif self._lines == 1:
            return None  # It may have lost its start, and there is no counter to tell by.
        else:
            counter = self._lines
        decimals = None if b"nan" in text.lower() else [len(digits) for digits in groups[1::2]]
        return Line(counter, groups[::2], decimals)

    def _judge(self, held: Line, following: Line) -> Iterator[Array | Gap]:
        """Accepts `held`, or leaves it to count as lost."""
        if not self._usual_format(held) and self._usual_format(following):
            return
        if self._maimed(held, following):
            return
        last = self._last
        lost = self._counter.lost_between(last.counter, held.counter) if last else None
        if not self._follows(held, following):
            lost_after = self._counter.lost_between(held.counter, following.counter)
            if lost is None or lost_after is None:
                return
        if last and (lost is None or (lost and not self._has_counter)):
            yield self._take_rows()
            yield Gap(self._why_uncounted(last, held))
            lost = 0
        self._accept(held, lost or 0)

    def _why_uncounted(self, last: Line, line: Line) -> str:
        if not self._has_counter:
            return "A line was garbled, and with no counter it is unknown how many samples it held."
        return (
            f"The counter went from {last.counter} to {line.counter}: the board restarted, or "
            "many samples were lost. If the counter wraps there, set `counter_wrap`."
        )

    def _expected(self, line: Line) -> bool:
        if not (self._last and self._follows(self._last, line) and self._usual_format(line)):
            return False
        return not any(eye.jumps(line.texts[at]) for at, eye in self._eyes.items())

    def _maimed(self, line: Line, following: Line) -> bool:
        return any(
            eye.maimed(line.texts[at], float(following.texts[at])) for at, eye in self._eyes.items()
        )

    def _follows(self, first: Line, second: Line) -> bool:
        return self._counter.lost_between(first.counter, second.counter) == 0

    def _usual_format(self, line: Line) -> bool:
        if not self._last or self._same_format < FIXED_FORMAT_LINES:
            return True
        return line.decimals in (None, self._last.decimals)

    def _accept(self, line: Line, lost: int = 0) -> None:
        values = [float(text) for text in line.texts]
        self._rows += [[np.nan] * len(values)] * lost
        self._rows.append(values)
        for at, eye in self._eyes.items():
            eye.saw(values[at])
        same = self._last and line.decimals == self._last.decimals
        self._same_format = self._same_format + 1 if same else 0
        self._counter.saw(line.counter)
        self._last, self._held, self._unused = line, None, b""

    def _take_rows(self) -> Array:
        rows, self._rows = self._rows, []
        return np.array(rows).reshape(-1, len(self.units))


def _line_pattern(settings: SkalarSettings) -> re.Pattern[bytes]:
    """Has one group for the counter, and for each other value a group and one for its decimals."""
    separator = re.escape(settings.separator.strip().encode())
    between = rb"\s*" + separator + rb"\s*" if separator else rb"\s+"
    kinds = {COUNTER: WHOLE, "": rb"[^\s" + separator + rb"]*"}
    values = between.join(kinds.get(name, NUMBER) for name in settings.columns)
    return re.compile(rb"\s*" + values + rb"(?:" + between + rb")?\s*", re.IGNORECASE)
