"""Which offsets hold for which run. Each start of the other daemon, a session, sets its clock."""

from collections.abc import Iterable

from benchside.client.offsets import Reading, Timebase


class Sessions:
    """`remembered` are the readings by which rows were timed before this process began."""

    def __init__(self, remembered: Iterable[tuple[int, Reading]]) -> None:
        self._timebases: dict[int, Timebase] = {}
        self._present = 0
        for session, reading in sorted(remembered, key=lambda pair: pair[1].our_ns):
            self.measured(session, reading)
        self.chosen = self._present

    @property
    def timebase(self) -> Timebase:
        return self._timebases[self.chosen]

    def measured(self, session: int, reading: Reading) -> None:
        self._timebases.setdefault(session, Timebase(reading)).add(reading)
        self._present = session

    def choose(self, session: int, started_ns: int, last_ns: int, *, begun: bool) -> None:
        """For a run that started at their `started_ns`. Our `last_ns` is the last row's time.

        A run that was recovered has the session 0, so if it was `begun` the choice stands.
        """
        if begun and not session:
            return
        session = session or -started_ns
        if session not in self._timebases:
            self._timebases[session] = Timebase(self._guess(started_ns, last_ns))
        self.chosen = session

    def _guess(self, started_ns: int, last_ns: int) -> Reading:
        """For a session that came and went unseen, the offset of the one before or the one after.

        It takes the earlier that fits, since too late a time would hold back rows that are known.
        """
        sessions = (self.chosen or self._present, self._present)
        early, late = sorted(self._timebases[session].at(started_ns) for session in sessions)
        guess = early if early.our_ns >= last_ns else late
        return guess._replace(error_ns=guess.error_ns + late.offset_ns - early.offset_ns)
