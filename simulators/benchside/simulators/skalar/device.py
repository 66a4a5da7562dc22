"""An ADC on a link, keeping its own time and misbehaving on request."""

import math
import threading
import time
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchside.simulators.skalar.adc import Adc
from benchside.simulators.skalar.link import Link

BOOT_S = 0.5  # Programs discard what arrives while they are still opening the port.
IDLE_S = 0.005
MOST_AT_ONCE = 2000


@dataclass(frozen=True)
class Faults:
    garbled: float = 0.0  # The chance that a sample has a byte of noise in it.
    lost_bytes: float = 0.0  # The chance that a run of bytes is lost, from a sample on.
    longest_loss: int = 3  # In bytes.
    unplug_every_s: float = math.inf  # Of the signals' time.
    unplugged_s: float = 1.0
    clock_ppm: float = 0.0  # Positive for a clock that runs fast.
    burst_s: float = 0.004  # USB gathers the bytes for this long.


@dataclass
class Stretch:
    """The truth about one unbroken stream, in samples of the signals."""

    first: int
    stop: float
    start_ns: int  # When the first was taken, on `time.perf_counter_ns`.


class Device:
    """Runs in a thread for the length of a `with` block.

    The signals start when they are first streamed, and pass at `speed` times their rate. While they
    are not streamed they pass in real time, unseen.
    """

    def __init__(
        self,
        adc: Adc,
        link: Link,
        faults: Faults | None = None,
        *,
        speed: float = 1.0,
        repeat: bool = False,
        seed: int = 0,
    ) -> None:
        self.adc, self.link, self.faults, self.speed = adc, link, faults or Faults(), speed
        self.stretches: list[Stretch] = []
        self.damaged: list[int] = []  # The samples whose bytes were harmed.
        self.finished = threading.Event()  # All the signals have been sent.
        self._end = math.inf if repeat else len(adc.signals)
        self._random = np.random.default_rng(seed)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="skalar simulator", daemon=True)
        self._unsent = b""
        self._to_lose = 0
        self._readings = 0  # In this stretch.
        self._streamed_s = 0.0  # When it last streamed, on `time.perf_counter`.

    def __enter__(self) -> Self:
        self.link.plug_in()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self.link.unplug()

    @property
    def position(self) -> float:
        """The next sample to be sent."""
        return self.stretches[-1].stop if self.stretches else 0

    def _run(self) -> None:
        while not self._stop.wait(IDLE_S):
            if (heard := self.link.read()) is not None and not self._stop.wait(BOOT_S):
                self.adc.streaming = False
                self._unsent = self.adc.greet() + self.adc.hear(heard)
                self._serve()

    def _serve(self) -> None:
        """Returns when the port is closed or unplugged."""
        stretch = None
        unplug_at = self.position + self.faults.unplug_every_s * self.adc.signals.rate_hz
        while (heard := self.link.read()) is not None:
            self._unsent += self.adc.hear(heard)
            stretch = (stretch or self._begin()) if self.adc.streaming else None
            if not self._unsent and self.position >= self._end:
                self.finished.set()
            elif not self._unsent and self.position >= unplug_at:
                self.link.unplug()
                self._stop.wait(self.faults.unplugged_s)
                self.link.plug_in()
                return
            elif not self._unsent and stretch:
                self._unsent = self._take(stretch, min(self._end, unplug_at))
            self._unsent = self._unsent[self.link.write(self._unsent) :]
            if self._stop.wait(self.faults.burst_s):
                return

    def _begin(self) -> Stretch:
        unseen_s = time.perf_counter() - self._streamed_s if self.stretches else 0
        first = math.ceil(self.position + unseen_s * self.adc.signals.rate_hz)
        self.stretches.append(Stretch(first, first, time.perf_counter_ns()))
        self._readings = self._to_lose = 0
        return self.stretches[-1]

    def _take(self, stretch: Stretch, limit: float) -> bytes:
        """The bytes of the readings that are due."""
        self._streamed_s = time.perf_counter()
        rate_hz = self.adc.rate_hz * self.speed * (1 + self.faults.clock_ppm * 1e-6)
        due = int((self._streamed_s - stretch.start_ns / 1e9) * rate_hz) + 1
        readings = np.arange(self._readings, min(due, self._readings + MOST_AT_ONCE))
        samples = stretch.first + readings * self.adc.signals.rate_hz / self.adc.rate_hz
        samples = samples[samples < limit]
        self._readings += len(samples)
        stretch.stop = stretch.first + self._readings * self.adc.signals.rate_hz / self.adc.rate_hz
        data = b"".join(map(self._harm, samples.tolist(), self.adc.encode(samples)))
        return data if self.link.baud_is_right() else self._random.bytes(len(data))

    def _harm(self, sample: float, sound: bytes) -> bytes:
        if not (self.faults.garbled or self.faults.lost_bytes):
            return sound
        data, at = sound, 0
        if self._random.random() < self.faults.garbled:
            noisy = self._random.integers(len(data))
            data = data[:noisy] + bytes([self._random.integers(128, 256)]) + data[noisy + 1 :]
        if not self._to_lose and self._random.random() < self.faults.lost_bytes:
            at = int(self._random.integers(len(data)))
            self._to_lose = int(self._random.integers(self.faults.longest_loss)) + 1
        lost = min(self._to_lose, len(data) - at)
        self._to_lose -= lost
        if (data := data[:at] + data[at + lost :]) != sound:
            self.damaged.append(int(sample))
        return data
