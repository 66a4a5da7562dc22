"""Following one stream through its outlet's comings and goings."""

import time

from benchside.drivers.lsl.description import Description
from benchside.drivers.lsl.network import Inlet, Lookout, Lost
from benchside.drivers.lsl.recorder import Recorder
from benchside.drivers.lsl.settings import LSLSettings
from benchside.streams import Outlet, Status

SURVEY_S = 1.0  # For all outlets to have answered, before one is taken to be the only match.
LOOK_S = 0.05
QUIET_S = 2.0


class Follower:
    def __init__(self, settings: LSLSettings, out: Outlet) -> None:
        self._settings, self._out = settings, out
        self._wanted = settings.wanted
        self._others: set[str] = set()  # Outlets that ran beside ours, and so cannot be its return.

    def run(self) -> None:
        survey_s = SURVEY_S
        while self._out.wait(0):
            lookout = Lookout()  # A new one, which does not remember the outlet that has gone.
            if inlet := self._await(lookout, survey_s):
                self._record(inlet, lookout)
                survey_s = 0

    def _await(self, lookout: Lookout, survey_s: float) -> Inlet | None:
        while self._out.wait(LOOK_S):
            streams = lookout.streams()
            matches = self._matches(streams)
            if lookout.age_s < survey_s:
                continue
            if len(matches) != 1:
                if lookout.age_s >= SURVEY_S:
                    self._complain(mismatch(self._wanted, matches, streams))
                continue
            try:
                return lookout.connect(matches[0])
            except Lost:
                self._complain(f'The LSL stream "{matches[0].name}" is seen, but does not answer.')
                break
        return None

    def _record(self, inlet: Inlet, lookout: Lookout) -> None:
        out, stream = self._out, inlet.stream
        recorder = Recorder(self._settings, stream, out)
        # From now on, a stream in the next room that also matches is not taken for this one.
        self._wanted |= {key: stream.properties[key] for key in ("name", "hostname")}
        out.event("info", "connected", f"Recording the LSL stream {stream}.")
        out.report("recording", str(stream))
        heard = looked = time.perf_counter()
        try:
            while out.wait(0):
                samples, stamps_s = inlet.pull()
                now = time.perf_counter()
                if len(stamps_s):
                    recorder.add(samples, stamps_s, inlet.offset_ns(out.clock))
                    out.report("recording", str(stream))
                    heard = now
                if now - looked >= SURVEY_S:
                    looked, uids = now, {match.uid for match in self._matches(lookout.streams())}
                    if heard == now:
                        self._others |= uids - {stream.uid}
                    elif now - heard > QUIET_S:
                        recorder.flush()
                        self._judge_silence(stream, uids)
        except Lost:
            recorder.flush()
            reason = f'The LSL stream "{stream.name}" went away.'
            if out.layout:
                out.close(Status.OUTAGE, reason)
            out.event("warning", "disconnected", reason)
            out.report("waiting", reason)
        else:
            recorder.flush()

    def _judge_silence(self, stream: Description, uids: set[str]) -> None:
        """A pulled cable breaks no connection, and the sender keeps its samples meanwhile."""
        if uids and stream.uid not in uids:
            raise Lost
        if not uids or stream.rate_hz > 1:
            self._out.report("waiting", f'The LSL stream "{stream.name}" has fallen silent.')
        else:
            self._out.report("recording", str(stream))

    def _matches(self, streams: list[Description]) -> list[Description]:
        return [s for s in streams if s.has(self._wanted) and s.uid not in self._others]

    def _complain(self, problem: str) -> None:
        if problem != self._out.detail:
            self._out.event("warning", "waiting", problem)
            self._out.report("waiting", problem)


def mismatch(wanted: dict[str, str], matches: list[Description], streams: list[Description]) -> str:
    """Why no stream is recorded."""
    if matches:
        return (
            f"{len(matches)} LSL streams match, so none is recorded. Set the name, type, source_id "
            f"or hostname of one. {'. '.join(map(str, matches))}."
        )
    having = " and ".join(f'{key} = "{value}"' for key, value in wanted.items())
    seen = ", ".join(sorted({f'"{stream.name}"' for stream in streams})) or "none"
    return f"No LSL stream {f'with {having} ' * bool(having)}is to be seen. Those seen: {seen}."
