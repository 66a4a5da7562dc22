"""Help for testing drivers and stages, a plug-in's too. Needs pytest."""

from benchside.testing.drivers import DriverConformance, FileDriverConformance
from benchside.testing.stages import StageConformance, assert_same, run_stage

__all__ = [
    "DriverConformance",
    "FileDriverConformance",
    "StageConformance",
    "assert_same",
    "run_stage",
]
