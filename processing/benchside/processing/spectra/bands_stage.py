"""The stage `bands`."""

import re
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from benchside.processing.spectra.axis import spectral_axis
from benchside.processing.spectra.bands import Band
from benchside.processing.spectra.treatment import Treatment
from benchside.processing.stage import StageSettings, Transform
from benchside.processing.vectors import results_layout, scalar_fields
from benchside.streams import BenchsideError, Block, Column, Constant, Layout
from benchside.streams.errors import suggest
from benchside.streams.wording import joined

MEASURES = ("area", "height", "position", "width")
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,49}")
ONE = "1"


class BandsSettings(StageSettings):
    bands: dict[str, tuple[float, float]] = Field(
        min_length=1, description="The range of each band, in the unit of the spectral axis."
    )
    ratios: dict[str, str] = Field(
        {},
        description='Such as "d / g" for areas, "d.height / g.height", or "1 / phosphate.width".',
    )
    above: Literal["auto", "zero", "chord"] = Field(
        "auto",
        description="What a band is measured from. `auto` is zero if the input's baseline has been "
        "subtracted, and else the chord between the ends of the range.",
    )

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name in (*self.bands, *self.ratios):
            if not NAME.fullmatch(name):
                raise ValueError(
                    f'"{name}" cannot name a band or a ratio: use up to 50 letters, digits, _ and '
                    "-, and start with a letter."
                )
        for ratio in self.ratios:
            self.terms(ratio)
        return self

    def terms(self, ratio: str) -> list[tuple[str, str]]:
        """The band and the measure above the line, and those below it."""
        parts = [term.strip().partition(".") for term in self.ratios[ratio].split("/")]
        terms = [(band, measure or "area") for band, _, measure in parts]
        if len(terms) != 2 or terms[1][0] == ONE:
            raise ValueError(f'Write the ratio "{ratio}" as "a / b" or "a.height / b.height".')
        for band, measure in terms:
            if band not in (*self.bands, ONE):
                raise ValueError(
                    f'"{ratio}": there is no band "{band}". {suggest(band, self.bands)}'
                )
            if measure not in MEASURES:
                raise ValueError(
                    f'"{ratio}": a band has no "{measure}". {suggest(measure, MEASURES)}'
                )
        return terms


class Bands(Transform[BandsSettings]):
    """The area, height, position and width of named bands, and ratios of them, for each row."""

    stateless = True

    @classmethod
    def prepare(cls, settings: BandsSettings) -> None:
        Band("", (0, 2), Constant(np.arange(3)), chord=False).measure(np.eye(3), np.ones(3))

    def open(self, layout: Layout) -> Layout:
        self.field = layout.signal
        _, axis = spectral_axis(layout, self.field)
        self.treatment, above = Treatment.of(layout), self.settings.above
        if above == "auto":
            above = "zero" if self.treatment.zeroes_the_background else "chord"
        self.bands = {
            name: Band(f'The band "{name}"', limits, axis, chord=above == "chord")
            for name, limits in self.settings.bands.items()
        }
        self.ratios = {name: self.settings.terms(name) for name in self.settings.ratios}

        unit = layout.column(self.field).unit
        area_unit = joined(" × ", unit, axis.unit)
        units = dict(zip(MEASURES, (area_unit, unit, axis.unit, axis.unit), strict=True))
        measures = {
            f"{name}_{measure}": Column("float32", (), units[measure])
            for name in self.bands
            for measure in MEASURES
        }
        ratios = {n: Column("float32", description=t) for n, t in self.settings.ratios.items()}
        self.vectors = [name for name, column in layout.fields.items() if column.shape]
        carried = {*scalar_fields(layout)}
        if twice := (ratios.keys() & measures) | (carried & {*ratios, *measures}):
            raise BenchsideError(f'There is a field "{min(twice)}" already. Choose another name.')
        results = results_layout(layout, ratios | measures)
        return results.with_attributes(bands=self.settings.bands, above=above)

    def process(self, block: Block) -> Block:
        spectra = block[self.field].astype(np.float32)
        spectra[~np.isfinite(spectra).all(axis=1)] = np.nan
        noise = self.treatment.noise(spectra)
        measured = {name: band.measure(spectra, noise) for name, band in self.bands.items()}
        fields = {
            f"{name}_{measure}": getattr(measures, measure)
            for name, measures in measured.items()
            for measure in MEASURES
        }
        for name, (upper, lower) in self.ratios.items():
            numerator = 1 if upper[0] == ONE else fields["_".join(upper)]
            denominator = fields["_".join(lower)]
            # Noise is no denominator: it would give values of any size.
            usable = measured[lower[0]].found & (denominator > 0)
            fields[name] = numerator / np.where(usable, denominator, np.nan)
        return block.replace(*self.vectors, **fields)
