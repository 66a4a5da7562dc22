"""Leases: each stream has one writer at a time."""

from dataclasses import dataclass

from benchside.hub.protocol import TAKEOVER_S, Refused
from benchside.hub.runs import Runs
from benchside.journal.plan import RESERVED_STREAMS
from benchside.streams import Status
from benchside.streams.layout import check_name

MAX_STREAMS = 256

# The supervisor replaces a source within seconds, and the replacement may finish the segment.
VANISHED_S = {"script": 10, "supervised": 60}


@dataclass
class Lease:
    writer: int
    seen_ns: int


class Leases:
    """A supervised writer's id is its starting time, so a replacement outranks what it replaces."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.held: dict[str, Lease] = {}
        for run in runs.all.values():
            for stream, log in run.sources.items():
                if log.open_segment and stream not in RESERVED_STREAMS:
                    writer = 0 if self.is_supervised(stream) else log.last_writer
                    self.held[stream] = Lease(writer, runs.clock.now_ns())

    def is_supervised(self, stream: str) -> bool:
        return stream in self.runs.plan.stages or stream in self.runs.plan.drivers

    def claim(self, stream: str, writer: int, *, supervised: bool) -> None:
        """Takes or renews the lease on a source's stream."""
        now_ns = self.runs.clock.now_ns()
        lease = self.held.get(stream)
        if lease is None or lease.writer != writer:
            self._check_name(stream, supervised)
            if supervised:
                if lease and lease.writer > writer:
                    raise Refused(f'The writer of "{stream}" has been replaced.', "taken")
            elif lease and lease.writer and now_ns - lease.seen_ns < TAKEOVER_S * 1e9:
                raise Refused(f'"{stream}" has a writer already. Choose another name.', "taken")
            else:
                self._abandon(stream)
            lease = self.held[stream] = Lease(writer, now_ns)
        lease.seen_ns = now_ns

    def release(self, stream: str, writer: int) -> None:
        if stream in self.held and self.held[stream].writer == writer:
            self._abandon(stream)

    def expire(self) -> None:
        for stream, lease in list(self.held.items()):
            silent_s = (self.runs.clock.now_ns() - lease.seen_ns) / 1e9
            if silent_s > VANISHED_S["supervised" if self.is_supervised(stream) else "script"]:
                self._abandon(stream)

    def excuse(self, stalled_s: float) -> None:
        """No writer is blamed for the time in which the hub was not listening."""
        now_ns = self.runs.clock.now_ns()
        for lease in self.held.values():
            lease.seen_ns = min(now_ns, lease.seen_ns + round(stalled_s * 1e9))

    def stop_scripts(self) -> None:
        """Closes the segments of scripts, which unlike the daemon's sources are not asked to."""
        for stream in self.held:
            if not self.is_supervised(stream):
                self._interrupt(stream, Status.STOPPED, "The daemon was stopped.")

    def _abandon(self, stream: str) -> None:
        if self._interrupt(stream, Status.ABANDONED, "Its writer vanished."):
            self.runs.event("warning", "abandoned", f'The writer of "{stream}" vanished.')
        self.held.pop(stream, None)  # Last, so that after a failed write it expires again.

    def _interrupt(self, stream: str, status: Status, reason: str) -> bool:
        run = self.runs.receiving(stream)
        if not (run and stream in run.logs and run.logs[stream].open_segment):
            return False
        run.logs[stream].interrupt(status, reason)
        if run.info.ended_ns:
            run.end_sources()
        return True

    def _check_name(self, stream: str, supervised: bool) -> None:
        check_name(stream, "stream")
        plan = self.runs.plan
        if stream in RESERVED_STREAMS or self.is_supervised(stream) != supervised:
            raise Refused(f'"{stream}" is written by the daemon. Choose another name.')
        live = self.runs.live.logs if self.runs.live else {}
        others = {*self.held, *live, *plan.sources, *plan.stages, *RESERVED_STREAMS} - {stream}
        # Their files would be one and the same on Windows.
        if twin := next((name for name in others if name.lower() == stream.lower()), None):
            raise Refused(f'"{stream}" differs from the stream "{twin}" only in case.')
        if len(others - RESERVED_STREAMS) >= MAX_STREAMS:
            raise Refused(
                f"A run holds at most {MAX_STREAMS} streams. "
                "Publish several fields in one stream, or begin a new run."
            )
