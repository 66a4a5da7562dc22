"""The stages for sampled signals, under the names that the entry points use."""

from benchside.processing.signals.filter_stages import Decimate, Filter
from benchside.processing.signals.onsets_stage import Onsets
from benchside.processing.signals.trials_stage import CutTrials

__all__ = ["CutTrials", "Decimate", "Filter", "Onsets"]
