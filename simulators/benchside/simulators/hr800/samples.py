"""Samples: which material lies where, and its Raman bands."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from benchside.simulators.hr800.instrument import AXIS, Conditions, SimulatedMap
from benchside.streams import Array

# Position in 1/cm, height, and full width at half height in 1/cm.
MINERAL = [(431, 0.14, 37), (590, 0.11, 48), (959, 1, 17.3), (1069, 0.175, 25)]
COLLAGEN = [(857, 0.06, 17), (1004, 0.05, 6), (1242, 0.11, 73), (1450, 0.14, 56), (1665, 0.12, 56)]
# A methacrylate resin. The heights and widths are plausible, not measured.
ADHESIVE = [(1113, 0.7, 16), (1453, 1, 32), (1609, 0.85, 14), (1638, 0.45, 13), (1719, 0.4, 28)]

STEP_UM = 1.0
SPOT_SIGMA_UM = 0.3
TUBULE_WIDTH_UM = 2.2
TUBULE_SPACING_UM = 6.3

USUAL = Conditions()


def dentin_map(
    points: int = 569,
    seed: int = 0,
    conditions: Conditions = USUAL,
    *,
    tubule_dentin: float = 0.4,
    tubule_adhesive: float = 0.1,
) -> SimulatedMap:
    """Dentin with tubules at 135° over the left two thirds, a hybrid layer, then adhesive.

    Across the hybrid layer, 4 to 6 µm wide, adhesive takes the place of dentin along an S-curve.
    A tubule gives `tubule_dentin` of the dentin's signal, from its walls, and `tubule_adhesive` of
    the adhesive's, from resin that has run into it.
    """
    rng = np.random.default_rng([seed, 0])
    x, y = _raster(points)
    hybrid_um, offset_um, phase = rng.uniform([4, 0, 0], [6, TUBULE_SPACING_UM, 2 * np.pi])
    interface_um = 2 / 3 * x.max() + hybrid_um / 2

    def shares(x: Array, y: Array) -> Array:
        depth = (x - interface_um + np.sin(y / 5 + phase)) / hybrid_um
        adhesive = 0.5 + 0.5 * np.sin(np.pi * np.clip(depth, -0.5, 0.5))
        across_um = ((x - y) / math.sqrt(2) + offset_um) % TUBULE_SPACING_UM
        tubule = (across_um < TUBULE_WIDTH_UM) & (depth < -0.5)
        return np.column_stack([(1 - adhesive) * ~tubule, tubule, adhesive])

    regions = _under_spot(shares, x, y)
    return SimulatedMap(
        x,
        y,
        regions=("dentin", "tubule", "adhesive"),
        labels=regions.argmax(axis=1),
        materials=("dentin", "adhesive"),
        pure=np.array([band_spectrum(MINERAL + COLLAGEN), band_spectrum(ADHESIVE)]),
        abundances=regions @ [[1, 0], [tubule_dentin, tubule_adhesive], [0, 0.7]],
        conditions=conditions,
        seed=seed,
    )


def mixture_map(
    materials: int = 3, points: int = 569, seed: int = 0, conditions: Conditions = USUAL
) -> SimulatedMap:
    """Grains of made-up materials, which differ in their bands, brightness and share of the map."""
    rng = np.random.default_rng([seed, 0])
    x, y = _raster(points)
    grain_x, grain_y = rng.uniform(0, [[x.max()], [y.max()]], (2, 2 * materials))

    def shares(x: Array, y: Array) -> Array:
        grain = np.hypot(x[:, None] - grain_x, y[:, None] - grain_y).argmin(axis=1)
        return np.asarray(np.eye(materials)[grain % materials])

    bands = rng.uniform([400, 0.1, 8], [1750, 1, 50], (materials, 6, 3))
    brightness = rng.uniform(0.4, 1, materials)
    regions = _under_spot(shares, x, y)
    names = tuple(f"material {number + 1}" for number in range(materials))
    return SimulatedMap(
        x,
        y,
        regions=names,
        labels=regions.argmax(axis=1),
        materials=names,
        pure=np.array([band_spectrum(material) for material in bands]),
        abundances=regions * brightness / brightness.max(),
        conditions=conditions,
        seed=seed,
    )


def _raster(points: int) -> tuple[Array, Array]:
    """X and Y of a scan that is wider than it is high. The last line may be short."""
    line, column = np.divmod(np.arange(points), math.ceil(math.sqrt(1.55 * points)))
    return column * STEP_UM, line * STEP_UM


def _under_spot(shares: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
    """`shares` averaged over the laser spot, which mixes the points on a border."""
    offsets = np.linspace(-2, 2, 7)
    weights = np.exp(-0.5 * offsets**2)
    spot = list(zip(offsets * SPOT_SIGMA_UM, weights / weights.sum(), strict=True))
    return np.asarray(sum(wx * wy * shares(x + dx, y + dy) for dx, wx in spot for dy, wy in spot))


def band_spectrum(bands: Iterable[Iterable[float]], axis: Array = AXIS) -> Array:
    """Bands that are half Lorentzian and half Gaussian, scaled so that the strongest is 1."""
    total = np.zeros_like(axis)
    for position, height, width in bands:
        squared = (2 * (axis - position) / width) ** 2
        total += height * (1 / (1 + squared) + 0.5**squared) / 2
    return np.asarray(total / total.max())
