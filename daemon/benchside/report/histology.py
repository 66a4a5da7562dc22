"""Images: how they were labelled, a gallery, and examples with Rathore's three clusters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchside.report.document import Montage, Section, Shares, evenly, part_of, table
from benchside.report.runs import Run
from benchside.views import colours, images
from benchside.views.panels import Gallery, Note, Panel, Raster
from benchside.views.shots import FLAGS, Shot, Shots

MOST_THUMBNAILS = 70
MOST_LISTED = 1000
MOST_EXAMPLES = 4
STAGE_TYPES = {"image_features", "stain_clusters"}
DOUBTFUL, UNLABELLED = "flagged, so not counted", "no label"
NOTICE = Note(
    title="For research, not diagnosis.",
    caption="A model's labels hold only for images like those that it was trained on.",
    level="warning",
)


def is_histology(run: Run, source: str) -> bool:
    return any(run.plan.stages[name].type in STAGE_TYPES for name in run.plan.descendants(source))


def sections(run: Run, source: str, most: int) -> list[Section]:
    found = list(Shots(run.data, source))
    first = Section(source, counts([(source, found)]))
    last = Section("All images", [_gallery(found, most)], level=2)
    if len(found) > most:
        rows = ([s.file, s.verdict, ", ".join(s.further_flags)] for s in found[:MOST_LISTED])
        caption = part_of(MOST_LISTED, len(found))
        last.panels.append(table("Each one", ["file", "label", "flags"], rows, caption))
    by_label: dict[str, Shot] = {}
    for shot in sorted(found, key=lambda shot: bool(shot.flags)):
        by_label.setdefault(shot.label, shot)
    examples = [
        Section(f"Example: {shot.file}", _example(run, source, shot), level=2)
        for shot in list(by_label.values())[:MOST_EXAMPLES]
    ]
    return [first, *examples, last]


def counts(streams: Sequence[tuple[str, list[Shot]]]) -> list[Panel]:
    """A bar and a row for each stream. A label that is in doubt is not counted as that label."""
    rows = [(name, Counter(map(_category, found))) for name, found in streams]
    present = {category for _, tally in rows for category in tally}
    labels = sorted(present - {DOUBTFUL, UNLABELLED})
    shades = {name: colours.colour(i) for i, name in enumerate(labels)}
    shades |= {n: c for n, c in ((DOUBTFUL, colours.GREY), (UNLABELLED, "#dde1e7")) if n in present}
    cells = (
        [
            name,
            f"{len(found):,}",
            *(f"{tally[category]:,}" for category in shades),
            *(sum(flag in shot.flags for shot in found) or "" for flag in FLAGS),
            sum(bool(shot.decision) for shot in found) or "",
        ]
        for (name, found), (_, tally) in zip(streams, rows, strict=True)
    )
    headings = ["", "images", *shades, *FLAGS, "decided by the operator"]
    panels: list[Panel] = [table("Counts", headings, cells)]
    if labels:
        caption = "The operator's label prevails over the model's."
        panels.insert(0, Shares(title="Labels", caption=caption, rows=rows, colours=shades))
    return panels


def _category(shot: Shot) -> str:
    return DOUBTFUL if shot.flags and not shot.decision else shot.label or UNLABELLED


def _gallery(found: list[Shot], most: int) -> Gallery:
    notable = [shot for shot in found if shot.flags or shot.decision]
    usual = [shot for shot in found if not (shot.flags or shot.decision)]
    shown = evenly(notable, max(most // 2, most - len(usual)))
    shown += evenly(usual, most - len(shown))
    items = [images.item(shot) for shot in sorted(shown, key=lambda shot: shot.number)]
    left_out = part_of(len(shown), len(found))
    caption = left_out and f"Flagged and corrected ones are preferred. {left_out}"
    return Gallery(title="Gallery", caption=caption, items=items)


def _example(run: Run, source: str, shot: Shot) -> list[Panel]:
    # The probability map of an image that is one tile is one colour.
    panels = [p for p in images.one(shot) if not (type(p) is Raster and p.pixels.size <= 4)]
    photo = next(panel for panel in panels if isinstance(panel, Raster))
    return panels + _stains(photo) if is_histology(run, source) else panels


def _stains(photo: Raster) -> list[Panel]:
    # Imported here, since Numba takes longer to load than most reports take to make.
    from benchside.processing.histology.clusters import cluster_colours

    clusters = cluster_colours(np.array(photo.pixels))
    plain = replace(photo, title="image", x_label="", y_label="")
    parts = [
        replace(
            plain,
            title=f"{name}: {np.mean(clusters == i):.0%}",
            pixels=photo.pixels * (clusters == i)[..., None],
        )
        for i, name in enumerate(images.STAINS)
    ]
    caption = "After Rathore et al. (2013), by k-means. What is not in a cluster is black."
    return [
        Montage(title="White, pink and purple clusters", caption=caption, panels=[plain, *parts])
    ]
