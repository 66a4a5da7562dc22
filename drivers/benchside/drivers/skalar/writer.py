"""From decoded rows to segments of timed samples."""

from dataclasses import dataclass, field

import numpy as np

from benchside.drivers.skalar.decoder import Decoder
from benchside.drivers.skalar.health import channel_fault
from benchside.drivers.skalar.notices import Notices
from benchside.drivers.skalar.settings import (
    DEFAULT_RATE_HZ,
    EYES,
    LOWEST_RATE_HZ,
    POSITIONS,
    SkalarSettings,
)
from benchside.drivers.skalar.timing import TOLERANCE, Arrivals, SampleClock, round_rate
from benchside.streams import Array, Block, Layout, Outlet, Status

WARM_UP_NS = 2 * 10**9
ENOUGH_ARRIVALS = 10
LATE_NS = 250_000_000
CATCH_UP_NS = 10**9
REVIEW_NS = 2 * 10**9
STEP_NS = 3_500_000  # More than the earliest arrivals wander, and less than a sample at 200 Hz.
FASTEST_MEASURED_HZ = 1100  # Anything faster is more likely a playback than a board.
PLAYBACK_SPEED = 8


@dataclass
class Stretch:
    """The state of one unbroken run of samples. It has a clock once its segment is open."""

    arrivals: Arrivals = field(default_factory=Arrivals)
    clock: SampleClock | None = None
    rows: int = 0
    waiting: list[Array] = field(default_factory=list)
    late_since_ns: int = 0
    recent: list[Block] = field(default_factory=list)  # Since the last review.
    recent_delays_ns: list[int] = field(default_factory=list)

    def arriving_hz(self) -> float | None:
        period_ns = self.arrivals.period_ns()
        return 1e9 / period_ns if period_ns and self.arrivals.count >= ENOUGH_ARRIVALS else None


class SegmentWriter:
    """Writes one connection's rows: a segment for each unbroken stretch.

    Rows wait at the start of a stretch, until the device's clock has been fitted. They also wait
    while they come late: if they do not catch up, samples went missing before them unseen.
    """

    def __init__(
        self, settings: SkalarSettings, decoder: Decoder, port: str, out: Outlet, notices: Notices
    ) -> None:
        self._decoder, self._port, self._out, self._notices = decoder, port, out, notices
        self._fields = settings.fields(decoder.units, decoder.units)
        self._scales = np.where([name in POSITIONS for name in decoder.units], settings.scale, 1)
        self._rate_hz = decoder.rate_hz
        self._stretch = Stretch()

    def add(self, rows: Array) -> None:
        if len(rows):
            self._stretch.waiting.append(rows)
            self._stretch.rows += len(rows)

    def arrived(self, now_ns: int) -> None:
        """Notes that the rows so far had arrived by `now_ns`, and writes those that are ready."""
        stretch = self._stretch
        if not stretch.waiting:
            return
        newest = stretch.rows - 1 + self._decoder.rows_ahead
        delay_ns = now_ns - stretch.clock.due_ns(newest) if stretch.clock else 0
        if delay_ns > LATE_NS:
            stretch.late_since_ns = stretch.late_since_ns or now_ns
            if now_ns - stretch.late_since_ns > CATCH_UP_NS:
                rows, stretch.waiting = np.concatenate(stretch.waiting), []
                self._end_behind(delay_ns, "here")
                self.add(rows)
            return
        stretch.late_since_ns = 0
        stretch.arrivals.add(newest, now_ns)
        stretch.recent_delays_ns.append(delay_ns)
        if stretch.clock or (stretch.arrivals.span_ns >= WARM_UP_NS and stretch.arriving_hz()):
            self._write()
            if stretch.recent[-1]["time"][-1] - stretch.recent[0]["time"][0] >= REVIEW_NS:
                self._review()

    def end_stretch(self, status: Status, reason: str) -> None:
        stretch = self._stretch
        if stretch.waiting:
            if not stretch.arrivals.count:
                stretch.arrivals.add(stretch.rows - 1, self._out.clock.now_ns())
            self._write()
        if stretch.clock:
            self._notices.lost(0, last=True)
            self._out.close(status, reason)
        if status is Status.OUTAGE:
            self._notices.failure(reason)
        self._stretch = Stretch()

    def _end_behind(self, delay_ns: int, where: str) -> None:
        self.end_stretch(
            Status.OUTAGE,
            f"Samples from {self._port} fell {delay_ns / 1e6:.0f} ms behind {where}, and stayed "
            "so: some were lost, the device paused, or it is slower than `rate_hz`.",
        )

    def _write(self) -> None:
        stretch = self._stretch
        stretch.clock = stretch.clock or self._open()
        rows, stretch.waiting = np.concatenate(stretch.waiting) * self._scales, []
        columns = dict(zip(self._decoder.units, rows.T, strict=True))
        block = Block(columns, time=stretch.clock.times_ns(len(rows)))
        self._out.push(block)
        self._notices.lost(int(np.isnan(rows).all(axis=1).sum()))
        stretch.recent.append(block)

    def _open(self) -> SampleClock:
        arriving_hz = self._stretch.arriving_hz() or 0
        if not self._rate_hz and LOWEST_RATE_HZ < arriving_hz < FASTEST_MEASURED_HZ:
            self._rate_hz = round_rate(arriving_hz, TOLERANCE / 2)
        rate_hz, device = self._rate_hz or DEFAULT_RATE_HZ, self._decoder.device
        attributes = {"rate_hz": rate_hz, "port": self._port, "device": device}
        self._out.open(Layout(self._fields, attributes=attributes, signal="left", continuous=True))
        self._notices.recording(f"{device} on {self._port} at {rate_hz:g} Hz")
        return SampleClock(self._stretch.arrivals, rate_hz, self._out.last_time_ns)

    def _review(self) -> None:
        """Looks at the last seconds' channels, rate and delays."""
        stretch = self._stretch
        recent, stretch.recent = Block.concatenate(stretch.recent), []
        delays_ns, stretch.recent_delays_ns = stretch.recent_delays_ns, []
        for eye in EYES:
            self._notices.problem(eye, channel_fault(eye, recent[eye], self._fields[eye].unit))
        self._review_rate()
        telling = self._decoder.hides_losses and len(delays_ns) >= 2 * ENOUGH_ARRIVALS
        if telling and min(delays_ns) > STEP_NS:
            self._end_behind(min(delays_ns), "within the last 4 s")

    def _review_rate(self) -> None:
        rate_hz = self._rate_hz or DEFAULT_RATE_HZ
        speed = (self._stretch.arriving_hz() or rate_hz) / rate_hz
        if speed > PLAYBACK_SPEED and self._decoder.rate_hz:
            self._notices.problem("rate", "This is a playback, faster than real time.", "info")
        elif abs(speed - 1) > TOLERANCE:
            self._notices.problem(
                "rate",
                f"Samples arrive at {speed * rate_hz:.0f} Hz but are timed at {rate_hz:g} Hz. "
                "Unless this is a playback, times and velocities are wrong: set `rate_hz`.",
            )
        else:
            self._notices.problem("rate", "")
