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
        self._passed_over: set[str] = set()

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
        self._wanted["hostname"] = stream.properties["hostname"]
        out.event("info", "connected", f"Recording the LSL stream with {stream}.")
        out.report("recording", stream.summary)
        heard = looked = time.perf_counter()
        try:
            while out.wait(0):
                samples, stamps_s = inlet.pull()
                if len(stamps_s):
                    recorder.add(samples, stamps_s, inlet.offset_ns(out.clock))
                    heard = time.perf_counter()
                if time.perf_counter() - looked >= SURVEY_S:
                    looked = time.perf_counter()
                    if is_quiet := looked - heard > QUIET_S:
                        recorder.flush()
                    self._look_round(stream, self._matches(lookout.streams()), is_quiet=is_quiet)
        except Lost:
            recorder.flush()
            reason = f'The LSL stream "{stream.name}" went away.'
            if out.layout:
                out.close(Status.OUTAGE, reason)
            out.event("warning", "disconnected", reason)
            out.report("waiting", reason)
        else:
            recorder.flush()

    def _look_round(
        self, stream: Description, matches: list[Description], *, is_quiet: bool
    ) -> None:
        """A pulled cable breaks no connection, so a stream is given up only for a successor."""
        others = [match for match in matches if match.uid != stream.uid]
        is_seen = len(others) < len(matches)
        if is_quiet and others and not is_seen:
            raise Lost
        for other in others:
            if other.uid not in self._passed_over:
                self._passed_over.add(other.uid)
                message = f"Another LSL stream matches, and is not recorded: {other}."
                self._out.event("warning", "ambiguous", message)
        if is_quiet and (stream.rate_hz > 1 or not is_seen):
            self._out.report("waiting", f'The LSL stream "{stream.name}" has fallen silent.')
        else:
            self._out.report("recording", stream.summary)

    def _matches(self, streams: list[Description]) -> list[Description]:
        return [stream for stream in streams if stream.has(self._wanted)]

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
    sought = f"stream with {having}" if having else "stream"
    return f"No LSL {sought} is to be seen. Those seen: {seen}."
