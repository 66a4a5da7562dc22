"""Leading the operator through the fixations."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchside.cli.calibration.tracker import TakeSecond, listening
from benchside.cli.terminal import print_table
from benchside.drivers.skalar.health import channel_fault
from benchside.drivers.skalar.settings import EYES
from benchside.journal.locate import read_configuration
from benchside.processing.vergence.calibration import Calibration, EyeCalibration
from benchside.service.configuration import make_source
from benchside.streams import Array, BenchsideError
from benchside.streams.errors import suggest

DEFAULT_FILE = "calibration.toml"
GOOD_DEG = 0.5  # The most that a fixation may miss by, or wander.


def calibrate(
    config: Path, angles_deg: list[float], each_eye: bool, source: str | None, out: Path | None
) -> None:
    # Not the whole plan, which would refuse a calibration file that has yet to be written.
    tables, folder = read_configuration(config)[1], config.absolute().parent
    source = _chosen_source(tables, source)
    settings = make_source(source, tables["sources"][source], folder).settings
    named = _named_file(tables, source)
    out = out or folder / Path(named or DEFAULT_FILE).expanduser()
    _check_destination(out)

    with listening(config, source, settings) as take_second:
        click.echo("Waiting for samples...")
        if (unit := take_second().layout.fields["left"].unit) == "deg":
            raise BenchsideError(f'"{source}" is in degrees already, so it needs no calibration.')
        fits: dict[str, EyeCalibration] = {}
        for eyes in [EYES[:1], EYES[1:]] if each_eye else [EYES]:
            if each_eye:
                click.echo(f"\nLet only the {eyes[0]} eye see.")
            fits |= _Fixations(take_second, eyes, angles_deg, unit).fit()
    Calibration(**fits).save(out)
    click.echo(f"\nWrote {out}.")
    if not named or folder / Path(named).expanduser() != out.absolute():
        path = out.name if out.absolute().parent == folder else out.absolute().as_posix()
        click.echo(f'In {config}, under [stages.trials], set calibration = "{path}".')
    click.echo("`benchside serve` reads it when it starts, so restart one that is running.")


@dataclass(frozen=True)
class _Fixations:
    """One round of the targets, for one eye or both."""

    take_second: TakeSecond
    eyes: tuple[str, ...]
    angles_deg: list[float]
    unit: str

    def fit(self) -> dict[str, EyeCalibration]:
        """Repeats the worst fixation until all are good, or the operator is content."""
        quartiles = np.array([self._measure(angle) for angle in self.angles_deg])
        while True:
            low, median, high = quartiles.transpose(2, 1, 0)  # Each by eye and fixation.
            fits = {
                eye: EyeCalibration.fit(readings, self.angles_deg, f"{eye} eye")
                for eye, readings in zip(self.eyes, median, strict=True)
            }
            residuals = np.array([fit.residuals_deg for fit in fits.values()])
            wander = (high - low) * np.abs([[fit.degrees_per_volt] for fit in fits.values()])
            self._show(fits, median, residuals, wander)
            errors = np.maximum(np.abs(residuals), wander).max(axis=0)
            worst = int(errors.argmax())
            if errors[worst] <= GOOD_DEG or not click.confirm(
                f"The fixation at {self.angles_deg[worst]:g}° is off by {errors[worst]:.1f}°. "
                "Repeat it? (n saves this as it is; Ctrl-C saves nothing)",
                default=True,
            ):
                return fits
            quartiles[worst] = self._measure(self.angles_deg[worst])

    def _measure(self, angle_deg: float) -> Array:
        """Each eye's quartiles, which a short blink hardly moves."""
        side = "right" if angle_deg > 0 else "left"
        where = f"{abs(angle_deg):g}° to their {side}" if angle_deg else "straight ahead"
        while True:
            prompt = f"Have the subject look {where} and hold still for a second. Press Enter"
            click.prompt(prompt, default="", show_default=False)
            try:
                second = self.take_second()
            except BenchsideError as error:
                click.echo(error)
                continue
            faults = [channel_fault(eye, second[eye], self.unit) for eye in self.eyes]
            if not any(faults):
                return np.array([np.nanpercentile(second[eye], [25, 50, 75]) for eye in self.eyes])
            click.echo("\n".join(filter(None, faults)))

    def _show(
        self, fits: dict[str, EyeCalibration], readings: Array, residuals: Array, wander: Array
    ) -> None:
        headings, columns = ["Target"], [[f"{angle:g}°" for angle in self.angles_deg]]
        for place, eye in enumerate(self.eyes):
            headings += [f"{eye.capitalize()} eye", "Residual", "Wander"]
            columns.append([f"{value:.4g} {self.unit}" for value in readings[place]])
            columns.append([f"{value:+z.2f}°" for value in residuals[place]])
            columns.append([f"{value:.2f}°" for value in wander[place]])
        click.echo()
        print_table(headings, zip(*columns, strict=True))
        for eye, fit in fits.items():
            click.echo(f"{eye}: {fit.degrees_per_volt:.4g} °/{self.unit}, {fit.offset_deg:+.2f}°")


def _chosen_source(tables: dict[str, Any], name: str | None) -> str:
    trackers = [n for n, table in _parts(tables, "sources") if table.get("driver") == "skalar"]
    if not trackers:
        raise BenchsideError('No source has driver = "skalar". Try `benchside init vergence`.')
    if name in trackers or (name is None and len(trackers) == 1):
        return name or trackers[0]
    raise BenchsideError(f"Name the eye tracker with --source. {suggest(name or '', trackers)}")


def _named_file(tables: dict[str, Any], source: str) -> str:
    for _, table in _parts(tables, "stages"):
        if table.get("eye", "eye") == source and isinstance(table.get("calibration"), str):
            return str(table["calibration"])
    return ""


def _parts(tables: dict[str, Any], kind: str) -> list[tuple[str, dict[str, Any]]]:
    parts = tables[kind] if isinstance(tables.get(kind), dict) else {}
    return [(name, table) for name, table in parts.items() if isinstance(table, dict)]


def _check_destination(out: Path) -> None:
    """Before the subject's time is spent. Only an earlier calibration may be replaced."""
    if not out.absolute().parent.is_dir():
        raise BenchsideError(f"There is no folder {out.parent} to write {out.name} into.")
    if out.exists():
        try:
            Calibration.load(out)
        except BenchsideError:
            raise BenchsideError(
                f"{out} exists and is no calibration. Name another file."
            ) from None
