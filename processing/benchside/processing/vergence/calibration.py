"""Volts to degrees for each eye, from fixations at known positions. Positive is rightward."""

from pathlib import Path
from typing import Self

import numpy as np
import tomli_w
from numpy.typing import ArrayLike
from pydantic import ValidationError

from benchside.streams import Array, BenchsideError
from benchside.streams.files import whole_file
from benchside.streams.settings import Settings
from benchside.streams.text import read_toml

# A line that misses the targets by more than this share of their spread calibrates nothing.
_WORST_MISFIT = 0.5


class EyeCalibration(Settings):
    """A straight line. `residuals_deg` is what it reads, less the target, at each fixation."""

    degrees_per_volt: float
    offset_deg: float
    targets_deg: tuple[float, ...] = ()
    residuals_deg: tuple[float, ...] = ()

    @classmethod
    def fit(cls, volts: ArrayLike, targets_deg: ArrayLike, eye: str = "eye") -> Self:
        """Takes one reading and one known position for each fixation."""
        readings, targets = np.asarray(volts, float), np.asarray(targets_deg, float)
        if len(np.unique(targets)) < 2:
            raise BenchsideError("A calibration needs fixations at two positions or more.")
        if not np.isfinite(readings).all():
            raise BenchsideError(f"The {eye} was lost during a fixation. Calibrate again.")
        # The positions are exact and the readings are not, so the readings are what is fitted.
        volts_per_degree, volts_ahead = np.polyfit(targets, readings, 1)
        misfit = readings - (volts_per_degree * targets + volts_ahead)
        if not np.ptp(readings) or misfit.std() > _WORST_MISFIT * readings.std():
            raise BenchsideError(
                f"The {eye} does not follow the targets: it read "
                f"{', '.join(f'{reading:.3g}' for reading in readings)} V at "
                f"{', '.join(f'{target:g}' for target in targets)}°. "
                "Check the sensor's position and cable, and calibrate again."
            )
        return cls(
            degrees_per_volt=1 / volts_per_degree,
            offset_deg=-volts_ahead / volts_per_degree,
            targets_deg=targets.tolist(),
            residuals_deg=(misfit / volts_per_degree).round(4).tolist(),
        )

    def transform(self, volts: Array) -> Array:
        return self.degrees_per_volt * volts + self.offset_deg


class Calibration(Settings):
    """Both eyes. Saved as a small TOML file."""

    left: EyeCalibration
    right: EyeCalibration

    @classmethod
    def fit(cls, left_volts: ArrayLike, right_volts: ArrayLike, targets_deg: ArrayLike) -> Self:
        """For targets that both eyes see at the same angle. Otherwise fit each eye by itself."""
        return cls(
            left=EyeCalibration.fit(left_volts, targets_deg, "left eye"),
            right=EyeCalibration.fit(right_volts, targets_deg, "right eye"),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_toml(path)[1])
        except OSError as error:
            problem = error.strerror
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise BenchsideError(
            f"Cannot read the calibration {path}: {problem}. `benchside calibrate` writes one."
        )

    def save(self, path: Path) -> None:
        """Replaces any file at `path`."""
        heading = "# degrees = degrees_per_volt * volts + offset_deg. Positive is rightward.\n\n"
        with whole_file(path, replace=True) as partial:
            partial.write_text(heading + tomli_w.dumps(self.model_dump()), encoding="utf-8")
