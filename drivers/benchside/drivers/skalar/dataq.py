"""The DATAQ DI-1100, DI-1110 and DI-2108: commands in ASCII, then scans of 16-bit words."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from benchside.drivers.skalar.alignment import Aligner
from benchside.drivers.skalar.decoder import Decoder
from benchside.drivers.skalar.lowpass import Decimator
from benchside.drivers.skalar.port import Port
from benchside.drivers.skalar.settings import DEFAULT_RATE_HZ, EYES, SkalarSettings
from benchside.streams import Array, BenchsideError

MODELS = ("1100", "1110", "2108")
CLOCK_HZ = 60_000_000
LARGEST_SRATE = 65_535
DIGITAL_CHANNEL = 8
VOLTS_PER_COUNT = 10 / 32768
START = b"start\r"
OVERFLOW = b"stop 01"
ANSWER_S = 2.0
QUIET_S = 0.05


class DataqDecoder(Decoder):
    """`commands` set the device up to send what this decodes."""

    hides_losses = True
    patience_s = 2.0
    rate_hz: float

    def __init__(self, settings: SkalarSettings, model: str) -> None:
        self.device = f"DATAQ DI-{model}"
        analog = {name: c for name, c in settings.channels.items() if isinstance(c, int)}
        digital = {name: int(c[1]) for name, c in settings.channels.items() if isinstance(c, str)}
        self.units = dict.fromkeys(analog, "V") | dict.fromkeys(digital, "")
        self._analog_count = len(analog)
        eyes = [list(analog).index(eye) for eye in EYES]

        scan_list = list(analog.values())
        if model == "1100":
            if max(scan_list) > 3 or max(digital.values(), default=0) > 1:
                raise BenchsideError("A DI-1100 has the inputs 0 to 3, D0 and D1. Set `channels`.")
            self._digital_word, self._digital_bits = 0, np.array([*digital.values()], int)
            spare_bits = [0x000C] + [0x000F] * (len(analog) - 1)
        else:
            # Scanned even if unused, because it shows best whether the words are still in step.
            scan_list.append(DIGITAL_CHANNEL)
            self._digital_word, self._digital_bits = -1, np.array([*digital.values()], int) + 8
            spare_bits = [0] * len(analog) + [0x80FC]
        self._aligner = Aligner(spare_bits, eyes)

        self.commands = ["encode 0", "ps 0"]
        self.commands += [f"slist {place} {channel}" for place, channel in enumerate(scan_list)]
        ticks = CLOCK_HZ / (settings.rate_hz or DEFAULT_RATE_HZ)
        if model == "2108":
            factor = round(ticks / 6000)
            self.commands += [f"filter {analog[eye]} 1" for eye in EYES] + [f"dec {factor}"]
            self._decimator = Decimator(1, eyes)
        else:
            factor = math.ceil(ticks / LARGEST_SRATE)
            self._decimator = Decimator(factor, eyes)
        srate = round(ticks / factor)
        self.commands.append(f"srate {srate}")
        self.rate_hz = CLOCK_HZ / (srate * factor)

        # The first bytes, until it is clear whether they are an echo.
        self._head: bytes | None = b""
        self._rows = 0

    @property
    def rows_ahead(self) -> float:
        return (self._aligner.scans_received - 1) / self._decimator.factor - (self._rows - 1)

    def decode(self, data: bytes) -> Iterator[Array]:
        if self._head is not None:
            self._head += data
            if len(self._head) < len(START):
                return
            data, self._head = self._head.removeprefix(START), None
        data, overflowed, _ = data.partition(OVERFLOW)
        rows = self._decimator.process(self._values(self._aligner.scans(data)))
        self._rows += len(rows)
        yield self._in_volts(rows)
        if overflowed:
            raise BenchsideError(
                f"The {self.device} stopped because its buffer overflowed, and is started again. "
                "Is this computer overloaded or asleep?"
            )
        if self._aligner.slipped:
            raise BenchsideError(
                f"Bytes from the {self.device} were lost, which shifts its channels, so it is "
                "started again. If this recurs, try another USB cable or socket."
            )

    def flush(self) -> Array:
        return self._in_volts(self._decimator.flush(self._values(self._aligner.flush())))

    def diagnosis(self) -> str:
        return f"the {self.device} sends nothing. If this lasts, unplug it and plug it in again."

    def _values(self, words: Array) -> Array:
        digital = words[:, [self._digital_word]] >> self._digital_bits & 1
        values = np.hstack([words[:, : self._analog_count], digital], dtype=float)
        if self._digital_word == 0:
            values[:, 0] -= words[:, 0] & 3
        return values

    def _in_volts(self, rows: Array) -> Array:
        rows[:, : self._analog_count] *= VOLTS_PER_COUNT
        return rows


@contextmanager
def scanning(port: Port, settings: SkalarSettings) -> Iterator[DataqDecoder]:
    """Sets the device up and starts it, whatever it was doing, and stops it afterwards."""
    _ask(port, "stop")
    _drain(port)
    model = _ask(port, "info 1")
    if model not in MODELS:
        raise BenchsideError(
            f"The DATAQ on {port.name} is a model {model!r}. Use a DI-1100, DI-1110 or DI-2108."
        )
    decoder = DataqDecoder(settings, model)
    for command in decoder.commands:
        _ask(port, command)
    _drain(port)
    port.write(START)
    try:
        yield decoder
    finally:
        with suppress(BenchsideError):
            port.write(b"stop\r")


def _ask(port: Port, command: str) -> str:
    """Sends a command, waits for its echo and returns what follows that on the line."""
    echo, heard = command.encode(), b""
    port.write(echo + b"\r")
    deadline = time.perf_counter() + ANSWER_S
    while time.perf_counter() < deadline:
        heard += port.read(QUIET_S)
        answer, ended, _ = heard.partition(echo)[2].partition(b"\r")
        if ended:
            return answer.decode("ascii", "replace").strip()
    raise BenchsideError(
        f'No DATAQ answers "{command}" on {port.name}. Check that this is its port and that it is '
        'in CDC mode. For a board that prints lines, set protocol = "text".'
    )


def _drain(port: Port) -> None:
    deadline = time.perf_counter() + ANSWER_S
    while port.read(QUIET_S) and time.perf_counter() < deadline:
        pass
