"""All that touches pylsl: finding streams, and pulling from one."""

import time

from benchside.drivers.lsl.description import Description
from benchside.drivers.lsl.recorder import BUFFER_S
from benchside.streams import Array
from benchside.streams.clock import Clock
from benchside.streams.errors import needs_extra

with needs_extra("lsl", "The lsl driver"):
    import pylsl

CONNECT_S = 5.0
PULL_S = 0.1
PULL_VALUES = 2**16


class Lost(Exception):
    """The outlet has gone."""


class Inlet:
    """liblsl either tells that an outlet has gone, and drops the samples not yet pulled, or keeps
    them and tells nothing. A last marker matters, so irregular streams get an inlet of each kind.
    """

    def __init__(self, info: pylsl.StreamInfo) -> None:
        irregular = not info.nominal_srate()
        self._inlet = pylsl.StreamInlet(info, BUFFER_S, recover=irregular, as_numpy=True)
        self._witness = pylsl.StreamInlet(info, 1, recover=False) if irregular else None
        self._most_samples = max(1, min(1024, PULL_VALUES // info.channel_count()))
        self._correction_s: float | None = None
        try:
            for inlet in filter(None, (self._inlet, self._witness)):
                inlet.open_stream(CONNECT_S)  # First, so that samples gather meanwhile.
            self.stream = Description(self._inlet.info(CONNECT_S).as_xml())
        except (pylsl.util.TimeoutError, pylsl.util.LostError):
            raise Lost from None
        self._correct(CONNECT_S)

    def pull(self) -> tuple[Array, Array]:
        """Samples and their stamps, as soon as there is one or after a moment."""
        try:
            samples, stamps_s = self._inlet.pull_chunk(PULL_S, self._most_samples, min_samples=1)
            if self._witness and not len(stamps_s):
                self._witness.flush()
                self._witness.pull_sample(0.0)
        except pylsl.util.LostError:
            raise Lost from None
        return samples, stamps_s

    def offset_ns(self, clock: Clock) -> int | None:
        """From the sender's LSL clock to `clock`, if the sender answers LSL's round trips."""
        self._correct(0)
        if self._correction_s is None:
            return None
        # This thread may be interrupted between reading the two, which only ever adds time.
        local_ns = min(round(-pylsl.local_clock() * 1e9) + clock.now_ns() for _ in range(3))
        return round(self._correction_s * 1e9) + int(local_ns)

    def _correct(self, timeout_s: float) -> None:
        try:
            self._correction_s = self._inlet.time_correction(timeout_s)
        except (pylsl.util.TimeoutError, pylsl.util.LostError):
            return  # The last one still holds, and `pull` tells of a loss.


class Lookout:
    """Keeps asking the network which streams there are."""

    def __init__(self) -> None:
        self._resolver = pylsl.ContinuousResolver()
        self._started = time.perf_counter()
        self._infos: dict[str, pylsl.StreamInfo] = {}

    @property
    def age_s(self) -> float:
        return time.perf_counter() - self._started

    def streams(self) -> list[Description]:
        """Without their channels' labels, which only an inlet is told."""
        self._infos = {info.uid(): info for info in self._resolver.results()}
        return sorted((Description(info.as_xml()) for info in self._infos.values()), key=str)

    def connect(self, stream: Description) -> Inlet:
        return Inlet(self._infos[stream.uid])
