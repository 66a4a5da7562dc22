"""Jung's comparison: fuzzy c-means on whole spectra, on PCA scores and on ICA scores, timed."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.decomposition.ica import ICA
from benchside.processing.decomposition.pca import PCA
from benchside.processing.sampling import sample_of, take_rows
from benchside.report.document import Montage, table
from benchside.streams import Array, Block
from benchside.views import Part, colours, grid
from benchside.views.panels import Note, Panel, Raster, label

T = TypeVar("T")
Reduce = Callable[[Array], Array]

TITLE = "Whole spectra, PCA and ICA compared"
COMPONENTS = 5
COUNTS = (2, 3, 4, 5)
MOST_VALUES = 2**21  # Beyond this, the methods are fitted to a sample of the spectra.


def panels(stream: str, spectra: Part, points: Block) -> list[Panel]:
    """`points` has the coordinates of `spectra`, and says which are masked."""
    signal = spectra.layout.signal

    def blocks() -> Iterator[Array]:
        return (block[signal] for block in spectra.blocks(0, spectra.rows, [signal]))

    placed = np.isfinite(points["x"]) & np.isfinite(points["y"])
    placed &= points.get("reason", np.array("")) != "unmeasured"
    usable = placed & np.concatenate([np.isfinite(rows).all(axis=1) for rows in blocks()])
    usable &= points.get("masked", np.array(0)) == 0
    most = max(100, MOST_VALUES // spectra.layout.fields[signal].shape[0])
    sample = take_rows(blocks(), np.flatnonzero(usable)[sample_of(int(usable.sum()), most)])
    if len(sample) <= COMPONENTS or np.linalg.matrix_rank(sample[:500] - sample[0]) < COMPONENTS:
        return [Note(title=TITLE, caption=f"The spectra vary in fewer than {COMPONENTS} ways.")]

    FuzzyCMeans(2).fit(_ica(sample[:500])(sample[:20]))  # So that loading the code is not timed.
    fits, times = [], []
    for method, learn in (("whole spectra", _whole), ("PCA", _pca), ("ICA", _ica)):
        (reduce, vectors), first_s = _timed(partial(_reduced, learn, sample))
        timed = [_timed(partial(FuzzyCMeans(k).fit, vectors)) for k in COUNTS]
        fits.append((method, reduce, [model for model, _ in timed]))
        times.append((method, first_s, [first_s + seconds for _, seconds in timed]))

    def assign(rows: Array) -> Array:
        rows = np.nan_to_num(rows).astype(float)
        reduced = ((reduce(rows), models) for _, reduce, models in fits)
        return np.stack([[m.predict(vectors) for m in models] for vectors, models in reduced]).T

    labels = np.concatenate([assign(rows) for rows in blocks()])  # By point, count and method.
    maps = []
    for i, k in enumerate(COUNTS):
        for j, (method, _, totals) in enumerate(times):
            like_first = _matching(labels[usable, i, j], labels[usable, i, 0], k)[labels[:, i, j]]
            title = f"{method}, k = {k}: {_ms(totals[i])} ms"
            maps.append(_map(title, spectra, points, placed, np.where(usable, like_first, -1), k))
    fitted = f"{len(sample):,} spectra of {sample.shape[1]:,} channels"
    caption = (
        f"After Jung (2012): fuzzy c-means on all channels, on {COMPONENTS} NIPALS scores and on "
        f"{COMPONENTS} JADE scores, computed for this report from the stream {stream}. Colours are "
        "matched within each row. The run's own clusters may use other settings."
    )
    sampled = f", a sample of {usable.sum():,}" if len(sample) < usable.sum() else ""
    return [
        Montage(title=TITLE, caption=caption, panels=maps, columns=3),
        table(
            "Time taken (ms)",
            ["method", "components", *(f"in all, k = {k}" for k in COUNTS)],
            ([method, _ms(first_s), *map(_ms, totals)] for method, first_s, totals in times),
            f"To fit {fitted}{sampled}, measured once on the computer that made this report.",
        ),
    ]


def _whole(sample: Array) -> Reduce:
    return lambda rows: rows


def _pca(sample: Array) -> Reduce:
    return PCA(COMPONENTS, "nipals").fit(sample).transform


def _ica(sample: Array) -> Reduce:
    scores = _pca(sample)
    ica = ICA("jade").fit(scores(sample))
    return lambda rows: ica.transform(scores(rows))


def _reduced(learn: Callable[[Array], Reduce], sample: Array) -> tuple[Reduce, Array]:
    reduce = learn(sample)
    return reduce, reduce(sample)


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f}"


def _matching(labels: Array, reference: Array, k: int) -> Array:
    """For each cluster, the one of `reference` that it overlaps most, with none taken twice."""
    overlap = np.bincount(labels * k + reference, minlength=k * k).reshape(k, k)
    return np.asarray(linear_sum_assignment(overlap, maximize=True)[1])


def _map(title: str, spectra: Part, points: Block, placed: Array, labels: Array, k: int) -> Raster:
    shades = [colours.colour(i) for i in range(k)]
    painted = colours.by_category(labels[placed], shades)
    pixels, extent = grid.paint(points["x"][placed], points["y"][placed], painted)
    x, y = (label(n, spectra.layout.fields[n].unit) for n in "xy")
    masked = [("masked", colours.GREY)] if (labels[placed] < 0).any() else []
    return Raster(title=title, pixels=pixels, extent=extent, x_label=x, y_label=y, legend=masked)
