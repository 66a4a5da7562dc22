"""What the stages ask of a sampled stream's layout."""

from benchside.streams import TEXT, BenchsideError, Layout

STIMULUS = ("trigger", "target")


def rate_of(layout: Layout) -> float:
    if "rate_hz" not in layout.attributes:
        raise BenchsideError(
            'The stream has no attribute "rate_hz", so it is not known to be evenly sampled.'
        )
    return float(layout.attributes["rate_hz"])


def channels(layout: Layout, named: tuple[str, ...] | None) -> tuple[str, ...]:
    """The fields that are `named`, or else all floating-point ones but the stimulus."""
    for name in named or ():
        if name == "time" or layout.column(name).dtype == TEXT:
            raise BenchsideError(f'The field "{name}" is not a signal.')
    floats = (name for name, column in layout.fields.items() if column.array_dtype.kind == "f")
    found = named or tuple(name for name in floats if name not in STIMULUS)
    if not found:
        raise BenchsideError("The stream has no floating-point signal. Name one in `fields`.")
    return found
