"""What a stream holds, as far as its layout tells."""

from benchside.streams import TEXT, Layout

MOST_CHANNELS = 16
"""A longer row is a curve, even if it has no axis."""

CHARTED = ("drift", "alarm", "t2", "t2_limit", "q", "q_limit", "scores")


def has_spectra(layout: Layout) -> bool:
    """Whether a row of the signal is better seen as a curve than as so many channels."""
    column = layout.fields.get(layout.signal)
    if column is None or len(column.shape) != 1:
        return False
    axis = layout.constants.get(column.axes[0]) if column.axes else None
    return axis.value.dtype != object if axis else column.shape[0] > MOST_CHANNELS


def has_excerpts(layout: Layout) -> bool:
    """Whether a row of the signal is a stretch of time, with one channel or several."""
    column = layout.fields.get(layout.signal)
    return column is not None and column.axes[:1] == ("time_s",)


def are_points(layout: Layout) -> bool:
    """Whether rows are the points of a map or a series, or a single spectrum."""
    is_placed = {"x", "y"} <= layout.fields.keys() - {layout.signal}
    return is_placed or (has_spectra(layout) and not layout.continuous)


def are_images(layout: Layout) -> bool:
    # A stain map is shown beside its image.
    if layout.signal in ("", "stain_map") or has_excerpts(layout):
        return False
    shape = layout.fields[layout.signal].shape
    return len(shape) >= 2 and min(shape[:2]) >= 8 and shape[2:] in ((), (3,))


def are_events(layout: Layout) -> bool:
    """Whether rows are moments with a name, such as markers."""
    named = "label" in layout.fields and layout.fields["label"].dtype == TEXT
    return named and "time" in layout.fields and not any(c.shape for c in layout.fields.values())


def are_trials(layout: Layout) -> bool:
    return {"accepted", "reason", "time"} <= layout.fields.keys() and has_spectra(layout)


def are_components(layout: Layout) -> bool:
    return {"transient", "sustained", "mean", "resolved", "condition"} <= layout.fields.keys()


def are_matches(layout: Layout) -> bool:
    return {"match", "scores", "reference_spectra"} <= layout.constants.keys()


def is_monitored(layout: Layout) -> bool:
    return {*CHARTED} <= layout.fields.keys()
