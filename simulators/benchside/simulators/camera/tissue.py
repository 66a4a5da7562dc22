"""Drawings of colon tissue stained with haematoxylin and eosin, at about 1.5 µm a pixel.

They look enough like tissue to exercise the software. They say nothing about accuracy on patients.
"""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchside.streams import Array

Kind: TypeAlias = Literal["normal", "malignant"]
KINDS: tuple[Kind, ...] = ("normal", "malignant")

# Optical density in red, green and blue of haematoxylin and of eosin (Ruifrok and Johnston 2001).
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]], np.float32)
GLASS = (0.0, 0.0)
OUTLINE = np.exp(2j * np.pi * np.arange(14) / 14)


@dataclass(frozen=True)
class Patient:
    """What all fields of one slide have in common."""

    kind: Kind
    stain_strengths: tuple[float, float]
    gland_radius: float

    @classmethod
    def draw(cls, kind: Kind, random: np.random.Generator) -> Self:
        haematoxylin, eosin = random.uniform(0.8, 1.2, 2)
        return cls(kind, (haematoxylin, eosin), random.uniform(30, 42))


def draw_field(patient: Patient, shape: tuple[int, int], random: np.random.Generator) -> Array:
    """One field of view, as (height, width, 3) bytes."""
    section = Section(shape, random)
    section.add_stroma()
    if patient.kind == "normal":
        section.add_crypts(patient.gland_radius)
    else:
        section.add_tumour(patient.gland_radius)
    return section.photograph(patient.stain_strengths)


class Section:
    """A canvas whose two channels are the amounts of the stains. Points are complex, x + iy."""

    def __init__(self, shape: tuple[int, int], random: np.random.Generator) -> None:
        self.shape, self.random = shape, random
        self.canvas = Image.new("LA", shape[::-1], _ink(0.1, 0.25))
        self.pen = ImageDraw.Draw(self.canvas)

    def add_stroma(self) -> None:
        """Pink fibres, the clefts between them, and small dark nuclei."""
        grain = 4 * self._smooth_noise(150)
        for count, radii, stains in (
            (300, (11, 1.0), (0.14, 0.5)),
            (500, (7, 1.0), (0.02, 0.06)),
            (260, (2.6, 1.6), (1.7, 0.35)),
        ):
            points = self._scatter(pixels_each=count)
            self._add_ovals(points, radii, _at(grain, points), stains)

    def add_crypts(self, radius: float) -> None:
        """Round glands in rows: a lumen, a wheel of pale goblet cells, and a ring of nuclei."""
        pitch = 2.6 * radius
        reach = int(np.hypot(*self.shape) / pitch) + 2
        across, down = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1)
        turn = np.exp(2j * np.pi * self.random.random())
        centres = pitch * turn * (across + down * np.exp(1j * np.pi / 3) + self.random.random())
        centres += 0.12 * radius * self.random.normal(size=(len(centres), 2)) @ [1, 1j]
        middle = complex(*self.shape[::-1]) / 2
        offsets = centres - middle
        in_width = abs(offsets.real) < middle.real + radius
        in_height = abs(offsets.imag) < middle.imag + radius
        for centre in centres[in_width & in_height]:
            self._add_crypt(centre, radius * self.random.uniform(0.85, 1.1))

    def _add_crypt(self, centre: complex, radius: float) -> None:
        squash = 0.1 * self.random.random() * np.exp(2j * np.pi * self.random.random())

        def ring(share: float, count: float) -> tuple[Array, Array]:
            angles = np.linspace(0, 2 * np.pi, int(count), endpoint=False)
            spokes = np.exp(1j * angles)
            return centre + share * radius * (spokes + squash * spokes.conj()), angles

        self._add_polygon(ring(1.1, 40)[0], (0.03, 0.08))
        self._add_polygon(ring(1.0, 40)[0], (0.45, 0.5))
        points, angles = ring(0.48, radius / 2.6)
        self._add_ovals(points, (0.26 * radius, 2.8), angles, (0.17, 0.12))
        points, angles = ring(0.87, 1.1 * radius)
        self._add_ovals(points, (4.2, 1.7), angles, (1.6, 0.35))
        self._add_polygon(ring(self.random.uniform(0.08, 0.18), 12)[0], GLASS)

    def add_tumour(self, radius: float) -> None:
        """Fused glands with ragged lumens, crowded with large nuclei of uneven size and stain."""
        depth = self._smooth_noise(2.2 * radius) + 0.25 * self._smooth_noise(0.5 * radius)
        depth = (depth - depth.mean()) / depth.std()
        self.canvas.paste(_ink(0.42, 0.52), mask=Image.fromarray(depth > -0.55))
        points = self._scatter(pixels_each=75)
        points = points[(_at(depth, points) > -0.45) & (_at(depth, points) < 1.0)]
        slope_down, slope_across = np.gradient(depth)
        angles = _at(np.arctan2(slope_down, slope_across), points)
        self._add_ovals(points, (5.2, 2.8), angles, (1.2, 0.4), unevenness=0.28)
        self.canvas.paste(_ink(*GLASS), mask=Image.fromarray(depth > 1.35))

    def photograph(self, stain_strengths: tuple[float, float]) -> Array:
        """Beer and Lambert's law, behind a lens that blurs and a sensor that is noisy."""
        amounts = np.asarray(self.canvas) * np.array(stain_strengths, np.float32) / 100
        amounts *= 1 + 0.2 * self._smooth_noise(2)[..., None]
        light = Image.fromarray((244 * np.exp(-amounts.clip(0) @ STAINS)).astype(np.uint8))
        focused = np.asarray(light.filter(ImageFilter.GaussianBlur(0.7)))
        noise = 2 * self.random.standard_normal(focused.shape, np.float32)
        pixels: Array = (focused + noise).clip(0, 255).astype(np.uint8)
        return pixels

    def _add_ovals(
        self,
        centres: Array,
        radii: tuple[float, float],
        angles: Array,
        stains: tuple[float, float],
        unevenness: float = 0.14,
    ) -> None:
        sizes, shades, tilts = 1 + unevenness * self.random.normal(size=(3, len(centres)))
        oval = radii[0] * OUTLINE.real + 1j * radii[1] * OUTLINE.imag
        outlines = centres[:, None] + np.outer(sizes * np.exp(1j * (angles + tilts - 1)), oval)
        for outline, shade in zip(outlines, shades.clip(0.4, 1.45).tolist(), strict=True):
            self._add_polygon(outline, (stains[0] * shade, stains[1]))

    def _add_polygon(self, corners: Array, stains: tuple[float, float]) -> None:
        self.pen.polygon(corners.view(float).tolist(), fill=_ink(*stains))

    def _scatter(self, pixels_each: int) -> Array:
        height, width = self.shape
        shares = self.random.random((height * width // pixels_each, 2))
        return np.asarray(shares @ [width, 1j * height])

    def _smooth_noise(self, grain_pixels: float) -> Array:
        coarse_shape = [int(side / grain_pixels) + 2 for side in self.shape]
        coarse = Image.fromarray(self.random.standard_normal(coarse_shape, np.float32))
        return np.asarray(coarse.resize(self.shape[::-1], Image.Resampling.BICUBIC))


def _ink(haematoxylin: float, eosin: float) -> tuple[int, int]:
    return round(100 * haematoxylin), round(100 * eosin)


def _at(field: Array, points: Array) -> Array:
    values: Array = field[points.imag.astype(int), points.real.astype(int)]
    return values
