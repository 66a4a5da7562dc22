"""The `camera` driver: one row for each picture, or for each page of a file that has several."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import Field

from benchside.drivers.camera.decoding import SUFFIXES, WAY_OUT, decode, refuse_oversized
from benchside.drivers.camera.picture import Picture
from benchside.drivers.folder import Arrival, FolderDriver, FolderSettings, Foreign
from benchside.streams import TEXT, Block, Column, Layout, Outlet

# Pictures that are not read. They get a message, where the notes saved beside pictures get none.
OTHER_SUFFIXES = (
    *(".czi", ".zvi", ".lsm", ".lif", ".nd2", ".oib", ".oir", ".vsi", ".svs", ".ndpi"),
    *(".gif", ".webp", ".heic", ".jp2", ".dng", ".cr2", ".cr3", ".nef"),
)


class CameraSettings(FolderSettings):
    patterns: tuple[str, ...] = Field(
        tuple(f"*{suffix}" for suffix in (*SUFFIXES, *OTHER_SUFFIXES)),
        min_length=1,
        description="Look only at files whose name or path matches one.",
    )
    thumbnail_px: int | None = Field(
        None, ge=16, description="Keep only a thumbnail, with no side longer than this."
    )


@dataclass(frozen=True)
class Shot:
    """The content of one file."""

    pictures: list[Picture]
    sha256: str

    @property
    def doubt(self) -> str:
        blank = any(picture.ends_blank for picture in self.pictures)
        return "it ends in black, as it would if it were only partly written" if blank else ""


class Camera(FolderDriver[CameraSettings]):
    """Takes the pictures that a camera's software saves. A segment holds those of one size."""

    def accepts(self, path: Path) -> bool:
        known = path.suffix.lower() in (*SUFFIXES, *OTHER_SUFFIXES)
        return known and self.settings.selects(self.settings.name_of(path))

    def take(self, arrival: Arrival, out: Outlet) -> None:
        if (shot := arrival.load(_read, out)) is None:
            return
        # Each page is remembered as it is stored, since a crash can fall between two.
        key = f"pages:{arrival.name}"
        sha256, stored = out.ledger.get(key) or ("", 0)
        for picture in shot.pictures[stored if sha256 == shot.sha256 else 0 :]:
            memo = arrival.memo(shot.sha256) if picture is shot.pictures[-1] else {}
            if len(shot.pictures) > 1:
                memo[key] = [] if memo else [shot.sha256, picture.page + 1]
            kept = _thumbnail(picture, self.settings.thumbnail_px)
            layout = self._layout(kept)
            if out.layout is not None and out.layout.replace("time") != layout:
                out.close()
            if out.layout is None:
                out.open(layout)
            row = Block(
                image=kept.pixels[np.newaxis],
                file=[arrival.name],
                sha256=[shot.sha256],
                page=[kept.page],
                pixel_size_um=[kept.pixel_size_um],
                full_scale=[kept.full_scale],
            )
            out.push(row, remember=memo)

    def _layout(self, picture: Picture) -> Layout:
        # A change of objective opens a new segment, so that stages can tile it at another scale.
        about = {"thumbnail_px": self.settings.thumbnail_px, "pixel_size_um": picture.pixel_size_um}
        return Layout(
            fields={
                "image": Column(picture.pixels.dtype.name, picture.pixels.shape),
                "file": Column(TEXT, description="Path from the watched folder"),
                "sha256": Column(TEXT, description="Hash of the whole file"),
                "page": Column("int32", description="Place in the file, from 0"),
                "pixel_size_um": Column("float64", unit="µm", description="NaN if unknown"),
                "full_scale": Column("float64", description="The value of white"),
            },
            attributes={name: value for name, value in about.items() if value and value > 0},
            signal="image",
            continuous=True,
        )


def _read(path: Path, name: str) -> Shot:
    if path.suffix.lower() in OTHER_SUFFIXES:
        raise Foreign(f"{name} is in a format that is not read. {WAY_OUT}")
    refuse_oversized(path.stat().st_size, name)
    data = path.read_bytes()
    return Shot(decode(data, name), hashlib.sha256(data).hexdigest())


def _thumbnail(picture: Picture, longest_px: int | None) -> Picture:
    """The means of square blocks of pixels, so that the pixel size stays exact."""
    pixels = picture.pixels
    step = math.ceil(max(pixels.shape[:2]) / longest_px) if longest_px else 1
    if step == 1:
        return picture
    tall, wide = (min(step, side) for side in pixels.shape[:2])
    height, width = pixels.shape[0] // tall, pixels.shape[1] // wide
    blocks = pixels[: height * tall, : width * wide].reshape(height, tall, width, wide, -1)
    means = blocks.mean(axis=(1, 3)).reshape(height, width, *pixels.shape[2:])
    small = (means if pixels.dtype.kind == "f" else means.round()).astype(pixels.dtype)
    return replace(picture, pixels=small, pixel_size_um=picture.pixel_size_um * step)
