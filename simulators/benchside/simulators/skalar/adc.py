"""The ADCs between the tracker and the computer, as bytes in and bytes out."""

from abc import ABC, abstractmethod

import numpy as np

from benchside.simulators.skalar.tracker import Signals
from benchside.streams import Array

COUNTER_WRAP = 2**16


class Adc(ABC):
    streaming = False
    rate_hz: float

    def __init__(self, signals: Signals) -> None:
        self.signals = signals

    @abstractmethod
    def greet(self) -> bytes:
        """What it sends once the computer has opened the port."""

    def hear(self, data: bytes) -> bytes:
        """Its answer to bytes from the computer."""
        return b""

    @abstractmethod
    def encode(self, samples: Array) -> list[bytes]:
        """A line or a scan for each of these positions in the signals."""


class TextBoard(Adc):
    """An Arduino that prints a counter and then each channel, from the moment it has booted."""

    def __init__(self, signals: Signals) -> None:
        super().__init__(signals)
        self.rate_hz = signals.rate_hz
        formats = [b"%g" if name == "trigger" else b"%.4f" for name in signals.channels]
        self._line = b",".join([b"%d", *formats]) + b"\r\n"

    def greet(self) -> bytes:
        self.streaming = True
        # The rest of a line from before the reset, then the sketch's banner.
        return b"17,0.4012,-0.2983,0\r\nIRIS ADC ready\r\n"

    def encode(self, samples: Array) -> list[bytes]:
        columns = [self.signals.at(name, samples).tolist() for name in self.signals.channels]
        counters = (samples.astype(int) % COUNTER_WRAP).tolist()
        return [self._line % row for row in zip(counters, *columns, strict=True)]


class Dataq(Adc):
    """A DI-1100, DI-1110 or DI-2108, with the trigger on D0 and the others on inputs from 0."""

    def __init__(self, signals: Signals, model: str = "2108") -> None:
        super().__init__(signals)
        self.model = model
        self.rate_hz = 1000.0
        self._inputs = [name for name in signals.channels if name != "trigger"]
        self._scan_list = [0]
        self._dec = 1
        self._srate = 60_000
        self._heard = b""

    def greet(self) -> bytes:
        return b""

    def hear(self, data: bytes) -> bytes:
        *commands, self._heard = (self._heard + data).split(b"\r")
        return b"".join(self._obey(command.decode("ascii", "replace")) for command in commands)

    def encode(self, samples: Array) -> list[bytes]:
        trigger = np.zeros(len(samples), int)
        if "trigger" in self.signals.channels:
            trigger += self.signals.at("trigger", samples) > 0.5
        words = np.column_stack(
            [trigger << 8 if c == 8 else self._convert(c, samples) for c in self._scan_list]
        )
        if self.model == "1100":
            words[:, 0] |= trigger
        return [scan.tobytes() for scan in words.astype("<i2")]

    def _convert(self, channel: int, samples: Array) -> Array:
        if channel >= len(self._inputs):
            return np.zeros(len(samples), int)
        volts = np.nan_to_num(self.signals.at(self._inputs[channel], samples), nan=-10)
        counts: Array = np.clip(np.rint(volts * 32768 / 10), -32768, 32767).astype(int)
        return counts if self.model == "2108" else counts & ~0xF  # The others have 12 bits.

    def _obey(self, command: str) -> bytes:
        match command.split():
            case ["stop"]:
                self.streaming = False
            case _ if self.streaming:
                return b""
            case ["start", *_]:
                self.streaming = True
                self.rate_hz = 60_000_000 / (self._srate * self._dec)
            case ["info", "1"]:
                command += f" {self.model}"
            case ["slist", place, channel]:
                self._scan_list[int(place) :] = [int(channel)]
            case ["srate", srate]:
                self._srate = min(int(srate), 65_535)
            case ["dec", dec] if self.model == "2108":
                self._dec = int(dec)
        return command.encode("ascii", "replace") + b"\r"
