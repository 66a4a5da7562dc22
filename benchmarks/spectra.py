"""Cleaning and unmixing a 569 × 1,005 map, on one thread.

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
from benchmarks.spectra_accuracy import clean, cosines
from benchmarks.timing import side_by_side
from benchside.processing.spectra.axis import mean_step
from benchside.processing.spectra.baseline import arpls, asls, lam_for
from benchside.processing.spectra.envelopes import modpoly, rubberband
from benchside.processing.spectra.stage import CleanSpectra
from benchside.processing.unmixing.mcr import Unmixer, purest
from benchside.simulators.hr800 import dentin_map, mixture_map
from benchside.testing import run_stage

ROUNDS = 20


def baselines(rows, axis):
    """pybaselines is at its fastest with one fitter for all rows, and pentapy installed."""
    fitter = Baseline(axis, check_finite=False, assume_sorted=True)
    for name, ours, peer in (
        ("arPLS", partial(arpls, lam=1e6), partial(fitter.arpls, lam=1e6)),
        ("asLS", partial(asls, lam=1e6), partial(fitter.asls, lam=1e6)),
        ("Polynomial", partial(modpoly, axis=axis), partial(fitter.modpoly, poly_order=5)),
        ("Rubber band", partial(rubberband, axis=axis), fitter.rubberband),
    ):
        yield side_by_side(
            f"{name} baselines",
            partial(ours, rows),
            "pybaselines",
            lambda peer=peer: [peer(row)[0] for row in rows],
            lambda one, other: np.abs(one - other).max() < 0.5,
        )


def cleaning(tooth):
    """Crop, despike, baseline, smooth, normalize. Methods differ, so the results are only alike."""
    import ramanspy
    from ramanspy import preprocessing as steps

    image = ramanspy.SpectralContainer(tooth.intensity.astype(float), tooth.axis)
    crop, despike, smooth, *_ = steps.protocols.georgiev2023_P2().pipeline
    baseline = steps.baseline.ARPLS(lam=lam_for(1000 / mean_step(tooth.axis)))
    peer = steps.Pipeline([crop, despike, baseline, smooth, steps.normalise.Vector()])
    settings = {"crop": (700, 1800), "smooth": 9, "smooth_order": 3, "normalize": "vector"}
    raw = spectra(tooth.intensity, tooth.axis)
    return side_by_side(
        "The whole cleaning, with arPLS",
        lambda: run_stage(CleanSpectra, settings | {"baseline": "arpls"}, raw)[0]["intensity"],
        "RamanSPy",
        lambda: peer.apply(image).spectral_data,
        lambda one, other: np.median(np.diag(np.corrcoef(one, other), len(one))) > 0.9,
    )


def unmixing(sample):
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
        yield side_by_side(
            f"MCR-ALS of {len(start)} components, {ROUNDS} rounds",
            lambda: Unmixer(len(start), init=start, max_iter=ROUNDS, tol=0).fit(rows).components_,
            f"pyMCR with {solver}",
            partial(peer, solver),
            lambda ours, theirs, allowed=allowed: 1 - cosines(theirs, ours).min() < allowed,
            repeat=3,
        )


def measure():
    logging.disable(logging.INFO)  # pyMCR prints each time that it stops.
    tooth = dentin_map()
    with threadpool_limits(1):
        yield from baselines(tooth.intensity.astype(float), tooth.axis)
        if find_spec("ramanspy"):
            yield cleaning(tooth)
        yield from unmixing(mixture_map(5))
