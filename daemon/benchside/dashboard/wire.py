"""Panels as JSON for the page: numbers as base64 float32, pictures as data URLs."""

import base64
import dataclasses
import json
from typing import Any

import numpy as np

from benchside.views.colours import RAMP
from benchside.views.embedding import exact_url, photo_url
from benchside.views.panels import Choice, Decision, Item, Lines, Panel, Raster


def dumps(stream: str, source: str, run: int, panels: list[Panel]) -> str:
    message = {"type": "view", "stream": stream, "source": source, "run": run}
    return json.dumps(message | {"panels": [_panel(panel) for panel in panels]}, allow_nan=False)


def _panel(panel: Panel) -> dict[str, Any]:
    plain: dict[str, Any] = _plain(_ascending(panel) if isinstance(panel, Lines) else panel)
    if isinstance(panel, Raster):
        encode = photo_url if panel.is_photo else exact_url
        plain |= {"pixels": encode(panel.pixels), "ramp": RAMP}
    return plain | {"kind": type(panel).__name__}


def _plain(value: Any) -> Any:
    match value:
        case Decision():
            # JavaScript's numbers cannot hold a time in nanoseconds.
            return value._asdict() | {"row_time": str(value.row_time)}
        case Choice():
            return value._asdict() | {"options": list(value.options.items())}
        case np.ndarray() if value.ndim == 1:
            with np.errstate(over="ignore"):
                return base64.b64encode(value.astype("<f4").tobytes()).decode()
        case np.ndarray():
            return None
        case np.generic():
            return value.item()
        case list() | tuple():
            return [_plain(item) for item in value]
        case _ if dataclasses.is_dataclass(value):
            plain = {name: _plain(item) for name, item in vars(value).items()}
            if isinstance(value, Item) and value.pixels is not None:
                plain["pixels"] = photo_url(value.pixels)
            return plain
    return value


def _ascending(lines: Lines) -> Lines:
    """uPlot needs it, and spectral axes run either way."""
    order = np.argsort(lines.x, kind="stable")[: np.count_nonzero(~np.isnan(lines.x))]
    series = [
        dataclasses.replace(s, y=s.y[order], band=s.band and (s.band[0][order], s.band[1][order]))
        for s in lines.series
    ]
    return dataclasses.replace(lines, x=lines.x[order], series=series)
