"""The stage `clean_spectra`."""

from collections import Counter

import numpy as np

from benchside.processing.spectra.axis import (
    MIN_CHANNELS,
    spectral_axis,
)
from benchside.processing.spectra.cleaning import Cleaner, CleanSpectraSettings
from benchside.processing.spectra.references import read_reference
from benchside.processing.spectra.spikes import NEIGHBOURS, WINDOW, despike
from benchside.processing.spectra.treatment import ATTRIBUTE, Flattener
from benchside.processing.stage import Transform
from benchside.processing.threads import even_slices, in_threads
from benchside.streams import TEXT, Block, Column, Constant, Layout
from benchside.streams.wording import counted

BATCH_ROWS = 288
UNSATURATE = (
    "They are masked. To use them, `crop` the clipped bands away or set mask_saturated = false."
)


class CleanSpectra(Transform[CleanSpectraSettings]):
    """Crops, despikes, masks, resamples, subtracts, smooths and normalizes, in that order."""

    @classmethod
    def prepare(cls, settings: CleanSpectraSettings) -> None:
        axis = Constant(np.arange(settings.smooth or MIN_CHANNELS))
        Flattener(settings, axis).transform(np.eye(1, len(axis.value), dtype=np.float32))
        despike(np.eye(1, 2 * WINDOW, dtype=np.float32))
        settings.noise(np.eye(1, len(axis.value)))

    def open(self, layout: Layout) -> Layout:
        settings, self.field = self.settings, layout.signal
        axis_name, measured = spectral_axis(layout, self.field)
        self.cleaner = Cleaner(settings, measured)
        axis, treatment = self.cleaner.axis, self.cleaner.treatment
        self.held = layout.empty()  # Rows already given out that later ones look back at, then new.
        self.given = 0
        self.tally: Counter[str] = Counter()

        counts = layout.column(self.field).unit if settings.normalize == "none" else ""
        per_step = ("", f" / ({axis.unit})", f" / ({axis.unit})²")[settings.derivative]
        unit = counts + per_step if counts else ""
        axes = (axis_name or "spectral_axis",)
        parts: dict[str, Column | Constant] = {
            self.field: Column("float32", axis.value.shape, unit, axes),
            axes[0]: axis,
            "masked": Column("bool", description="Left out of components and clusters"),
            "reason": Column(TEXT, description="Why the spectrum is masked"),
            "spikes": Column("int16", description="Cosmic spikes removed"),
            "background": Column("float32", (), counts, description="Mean of the baseline"),
        }
        if settings.subtract:
            reference = read_reference(settings.subtract)
            parts["subtracted"] = Constant(self.cleaner.subtracted, axes=axes)
            layout = layout.with_attributes(
                subtracted_file=reference.file, subtracted_sha256=reference.sha256
            )
        layout = layout.with_attributes(baseline=treatment.baseline)
        return layout.replace(**parts).with_attributes(**{ATTRIBUTE: treatment.model_dump()})

    def process(self, block: Block) -> Block:
        self.held = Block.concatenate([self.held, block])
        return self._release(self.held.rows - NEIGHBOURS)

    def flush(self) -> Block:
        block = self._release(self.held.rows)
        rows, clipped, spikes = (self.tally[name] for name in ("rows", "saturated", "spikes"))
        self.context.report(
            f"{counted(rows, 'spectrum', 'spectra')}: {self.tally['unmeasured']} unmeasured, "
            f"{clipped} saturated, {counted(spikes, 'spike')} removed"
        )
        if clipped:
            self.context.warn(
                "saturated", f"{clipped} of {rows} spectra saturated the detector. {UNSATURATE}"
            )
        return block

    def _release(self, stop: int) -> Block:
        """Cleans the held rows up to `stop`, and keeps those that are still needed."""
        if stop <= self.given:
            return Block()
        batches = even_slices(self.given, stop, BATCH_ROWS)
        fields = dict(Block.concatenate(in_threads(self._clean, batches)))
        fields[self.field] = fields.pop("spectra")
        block = self.held.take(slice(self.given, stop)).replace(**fields)
        spikes = int(block["spikes"].sum())
        self.tally.update(block["reason"].tolist(), rows=block.rows, spikes=spikes)
        self.given = min(stop, NEIGHBOURS)
        self.held = self.held.take(slice(stop - self.given, None))
        return block

    def _clean(self, rows: slice) -> Block:
        first = max(rows.start - NEIGHBOURS, 0)
        around = self.held[self.field][first : rows.stop + NEIGHBOURS]
        own = slice(rows.start - first, rows.stop - first)
        return self.cleaner.transform(around, own, lone=self.held.rows == 1)
