"""The Raman template's stages, run in memory. Shared by the Raman benchmarks and tests."""

import numpy as np

from benchside.cli import templates
from benchside.processing.clustering.stages import FuzzyCMeansStage
from benchside.processing.decomposition.stages import ICAStage, PCAStage
from benchside.processing.spectra.stage import CleanSpectra
from benchside.streams import Block, Column, Constant, Layout, Segment
from benchside.testing import run_stage

STAGES = {"clean": CleanSpectra, "pca": PCAStage, "ica": ICAStage, "clusters": FuzzyCMeansStage}
SETTINGS = {
    name: {key: value for key, value in table.items() if key not in ("type", "input")}
    for name, table in templates.tables("raman")["stages"].items()
}


def spectra(intensity, axis, unit="1/cm", **scalars):
    """A segment like those of the HR800 driver."""
    fields = {"intensity": Column("float32", (len(axis),), "counts", ("spectral_axis",))}
    fields |= {name: Column(np.asarray(values).dtype.name) for name, values in scalars.items()}
    layout = Layout(fields, {"spectral_axis": Constant(axis, unit)})
    return Segment(layout, Block(intensity=np.asarray(intensity, np.float32), **scalars))


def run_chain(segment, names=tuple(STAGES), block_rows=None, **changes):
    """The result of each stage, by name. `changes` holds settings, by the stage's name."""
    results = {"raman": segment}
    for name in names:
        *upstream, (_, source) = results.items()
        settings = SETTINGS[name] | changes.get(name, {})
        [results[name]] = run_stage(
            STAGES[name], settings, source, dict(reversed(upstream)), block_rows
        )
    return results
