"""Baselines, cleaning and unmixing beside their peers, on a 569 x 1,005 map and one thread.

RamanSPy is no dependency. Its row is left out unless it is installed.
"""

import logging
from functools import partial
from importlib.util import find_spec

import numpy as np
from pybaselines import Baseline
from pymcr.constraints import ConstraintNonneg
from pymcr.mcr import McrAR
from threadpoolctl import threadpool_limits

from benchmarks.raman_chain import spectra
from benchmarks.raman_speed import HEADING, compare, largest
from benchmarks.spectra_accuracy import clean, cosines
from benchside.processing.spectra.axis import mean_step
from benchside.processing.spectra.baseline import arpls, asls, lam_for
from benchside.processing.spectra.envelopes import modpoly, rubberband
from benchside.processing.spectra.stage import CleanSpectra
from benchside.processing.unmixing.mcr import Unmixer, purest
from benchside.simulators.hr800 import dentin_map, mixture_map
from benchside.testing import run_stage

ROUNDS = 20


def compare_baselines(rows, axis):
    """pybaselines is at its fastest with one fitter for all rows, and pentapy installed."""
    fitter = Baseline(axis, check_finite=False, assume_sorted=True)
    solver = "pentapy" if find_spec("pentapy") else "no pentapy"
    for name, ours, peer in (
        (f"arPLS, pybaselines, {solver}", partial(arpls, lam=1e6), partial(fitter.arpls, lam=1e6)),
        (f"asLS, pybaselines, {solver}", partial(asls, lam=1e6), partial(fitter.asls, lam=1e6)),
        (
            "polynomial, pybaselines",
            partial(modpoly, axis=axis),
            partial(fitter.modpoly, poly_order=5),
        ),
        ("rubber band, pybaselines", partial(rubberband, axis=axis), fitter.rubberband),
    ):
        compare(name, partial(ours, rows), lambda p=peer: [p(r)[0] for r in rows], largest, 0.5)


def compare_cleaning(tooth):
    """Crop, despike, baseline, smooth, normalize. Methods differ, so the results are only alike."""
    import ramanspy
    from ramanspy import preprocessing as steps

    image = ramanspy.SpectralContainer(tooth.intensity.astype(float), tooth.axis)
    raw = spectra(tooth.intensity, tooth.axis)
    protocol = steps.protocols.georgiev2023_P2()
    crop, despike, smooth, *_ = protocol.pipeline
    baseline = steps.baseline.ARPLS(lam=lam_for(1000 / mean_step(tooth.axis)))
    same = steps.Pipeline([crop, despike, baseline, smooth, steps.normalise.Vector()])
    settings = {"crop": (700, 1800), "smooth": 9, "smooth_order": 3, "normalize": "vector"}
    for name, ours, peer in (
        ("cleaning, RamanSPy's protocol P2 (asPLS)", "auto", protocol),
        ("cleaning, RamanSPy with arPLS", "auto", same),
        ("cleaning with arPLS, RamanSPy with arPLS", "arpls", same),
    ):
        stage = partial(run_stage, CleanSpectra, settings | {"baseline": ours}, raw)
        compare(
            name,
            lambda stage=stage: stage()[0]["intensity"],
            lambda peer=peer: peer.apply(image).spectral_data,
            lambda one, other: 1 - np.median(np.diag(np.corrcoef(one, other), len(one))),
            0.1,
        )


def compare_unmixing(sample):
    rows = clean(sample.intensity, sample.axis)["intensity"].astype(float)
    start, positive = purest(rows, len(sample.pure)), [ConstraintNonneg()]

    def peer(solver):
        mcr = McrAR(
            solver,
            solver,
            c_constraints=positive,
            st_constraints=positive,
            max_iter=ROUNDS,
            tol_increase=None,
        )
        mcr.tol_n_increase = mcr.tol_n_above_min = None
        mcr.fit(rows, ST=start)
        assert mcr.n_iter == ROUNDS
        return mcr.ST_

    # OLS, pyMCR's default, only clips what is negative. NNLS solves the same problem as ours.
    for solver, allowed in ("NNLS", 1e-9), ("OLS", 1e-2):
        compare(
            f"MCR-ALS of {len(start)}, {ROUNDS} rounds, pyMCR {solver}",
            lambda: Unmixer(len(start), init=start, max_iter=ROUNDS, tol=0).fit(rows).components_,
            partial(peer, solver),
            lambda ours, theirs: 1 - cosines(theirs, ours).min(),
            allowed,
        )


def main():
    logging.disable(logging.INFO)  # pyMCR prints each time that it stops.
    tooth = dentin_map()
    print(HEADING)
    compare_baselines(tooth.intensity.astype(float), tooth.axis)
    if find_spec("ramanspy"):
        compare_cleaning(tooth)
    compare_unmixing(tooth)
    compare_unmixing(mixture_map(5))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
