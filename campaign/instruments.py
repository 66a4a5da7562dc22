"""The three simulators, a script and an operator. Each notes in a `Truth` what it did."""

import contextlib
import io
import itertools
import time
from collections.abc import Callable, Generator
from pathlib import Path

import numpy as np
from PIL import Image

from benchside.client import FellBehind, Lab, NoDaemon
from benchside.simulators.camera.tissue import KINDS, Patient, draw_field
from benchside.simulators.camera.writing import Habit, write
from benchside.simulators.hr800 import dentin_map, grow_map
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from benchside.streams import Column
from campaign.truth import LAP, VOLTS_PER_COUNT, Array, Receipt, Truth, eye_numbers, probe_values

FIELDS = 6
TRICKLE_BYTES = 200
IMAGE_SHAPE = (192, 256)
PROBE = {"number": Column("int64"), "value": Column("float64", (3,))}

Steps = Generator[None, None, None]
"""Does one thing for each step, such as saving a map. The rig sets the pace."""


class NumberedSignals(Signals):
    """An eye tracker's outputs, and on `lap` and `step` the number of each sample."""

    @classmethod
    def recorded(cls, seed: int) -> "NumberedSignals":
        signals = Signals.of(DualMode().session(40, seed=seed, blinks=0.1, saccades=0.1))
        return cls({**signals.channels, "lap": np.empty(0), "step": np.empty(0)}, signals.rate_hz)

    def at(self, name: str, samples: Array) -> Array:
        if name not in ("lap", "step"):
            return super().at(name, samples)
        return np.asarray((samples // LAP if name == "lap" else samples % LAP) * VOLTS_PER_COUNT)


class Cable(SocketLink):
    """Lets only a trickle through while `is_held`. With none, the driver would reconnect."""

    def __init__(self, is_held: Callable[[], bool]) -> None:
        super().__init__()
        self._is_held = is_held

    def write(self, data: bytes) -> int:
        return super().write(data[:TRICKLE_BYTES] if self._is_held() else data)


def save_maps(truth: Truth, folder: Path, points: int, seconds: float, seed: int) -> Steps:
    """Each file grows for about so many `seconds`."""
    for number in itertools.count():
        sample = dentin_map(points, seed=seed * 10**6 + number)
        for _ in grow_map(sample, folder / (name := f"tooth-{number}.txt")):
            if seconds:
                time.sleep(seconds / points)
        truth.maps[name] = {"intensity": sample.intensity, "spectral_axis": sample.axis}
        truth.maps[name] |= {"x": sample.x, "y": sample.y}
        yield


def save_images(truth: Truth, folder: Path, seed: int) -> Steps:
    """Drawing is slow, so a few fields are shifted to make each picture unlike any other."""
    random = np.random.default_rng(seed)
    patients = [Patient.draw(KINDS[number % 2], random) for number in range(FIELDS)]
    fields = [draw_field(patient, IMAGE_SHAPE, random) for patient in patients]
    for number in itertools.count():
        pixels = np.roll(fields[number % FIELDS], number // FIELDS)
        Image.fromarray(pixels).save(file := io.BytesIO(), "TIFF")
        habit = (Habit.WHOLE, Habit.SLOW, Habit.RENAME)[random.integers(3)]
        write(folder / (name := f"field-{number}.tif"), file.getvalue(), habit, seconds=0.02)
        truth.images[name] = pixels
        yield


def publish(truth: Truth, lab: Lab, seed: int) -> Steps:
    """Pushes some rows, singly or together, and waits for their acknowledgement."""
    random, first = np.random.default_rng(seed), 0
    with lab.publish("probe", PROBE) as probe:
        while True:
            numbers = np.arange(first, first + random.integers(1, 40))
            if random.integers(2):
                probe.push_many(number=numbers, value=probe_values(numbers))
            else:
                for number, value in zip(numbers.tolist(), probe_values(numbers), strict=True):
                    probe.push(number=number, value=value)
            while True:
                with contextlib.suppress(NoDaemon):
                    probe.flush()
                    break
            truth.receipts["probe"].append(Receipt(time.perf_counter(), first, numbers[-1] + 1))
            first += len(numbers)
            yield


def operate(truth: Truth, lab: Lab, marks_per_run: int) -> Steps:
    for number in itertools.count(1):
        with contextlib.suppress(NoDaemon):
            lab.mark(label := f"mark {number}")
            truth.marks.append(label)
            if not number % marks_per_run:
                lab.new_run(f"session {number}")
        yield


def witness(truth: Truth, lab: Lab) -> Steps:
    """Watches the eye. A row that the hub shows to a reader is one that it has acknowledged."""
    with lab.subscribe("eye", start="run", timeout_s=0) as blocks:
        while True:
            with contextlib.suppress(TimeoutError, NoDaemon, FellBehind):
                for block in blocks:
                    numbers = eye_numbers(block["lap"], block["step"])
                    numbers = numbers[np.isfinite(numbers)].astype(int)
                    for run in np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1):
                        if len(run):
                            receipt = Receipt(time.perf_counter(), run[0], run[-1] + 1)
                            truth.receipts["eye"].append(receipt)
            yield
