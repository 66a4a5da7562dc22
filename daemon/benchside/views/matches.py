"""What a `match` stage found: a table of scores, and each spectrum over its best reference."""

import numpy as np

from benchside.streams import Array, Layout
from benchside.views import colours
from benchside.views.axes import axis_of
from benchside.views.panels import Item, Lines, Panel, Series, Table

MOST_OVERLAYS = 8


def view(layout: Layout, stream: str) -> list[Panel]:
    found = {name: constant.value for name, constant in layout.constants.items()}
    names, scores, references = found["reference"], found["scores"], found["reference_spectra"]
    strengths = np.abs(scores) if layout.attributes["signed"] else scores
    x, x_label = axis_of(layout, "target_spectra")
    items, series = [], []
    for i, (target, match) in enumerate(zip(found["target"], found["match"], strict=True)):
        best, *others = np.argsort(-strengths[i], kind="stable")[:3]
        compared = x[np.isfinite(references[best])]
        cells = [
            target,
            match if match == names[best] else f"{match} (nearest: {names[best]})",
            f"{scores[i, best]:.3f}",
            ", ".join(f"{names[other]} {scores[i, other]:.2f}" for other in others),
            f"{compared.min():.0f} to {compared.max():.0f}",
        ]
        items.append(Item(cells, flagged=match != names[best]))
        if i < MOST_OVERLAYS:
            own = found["target_spectra"][i]
            series += [
                Series(f"{target}: {match}", _scaled(own) - i, colours.colour(i)),
                Series("", _scaled(references[best] * scores[i, best]) - i, colours.GREY, "thin"),
            ]
    return [
        Table(
            title=f"{stream}: best matches",
            caption=f"Correlation with each of {len(names):,} references.",
            headings=["", "match", "score", "next best", "range compared"],
            items=items,
            size="double",
        ),
        Lines(
            title=f"{stream}: each with its nearest reference, in grey",
            x=x,
            x_label=x_label,
            y_label="scaled, offset",
            series=series,
        ),
    ]


def _scaled(curve: Array) -> Array:
    return np.asarray((curve - np.nanmedian(curve)) / (np.nanmax(curve) - np.nanmin(curve) or 1))
