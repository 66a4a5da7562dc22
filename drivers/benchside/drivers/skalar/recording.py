"""Recordings in CSV: a row for each sample."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchside.drivers.skalar.settings import EYES, LOWEST_RATE_HZ, POSITIONS, SkalarSettings
from benchside.drivers.skalar.timing import round_rate
from benchside.streams import TIME, Array, BenchsideError, Block, Layout, Segment, Status
from benchside.streams.numerals import NUMBER
from benchside.streams.table_start import table_with_headings
from benchside.streams.tables import MAX_TABLE_BYTES, Table
from benchside.streams.text import NOT_DECODED, Text

USUAL_FIELDS = ("time", *EYES, "trigger", "target")
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], "s"),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], "ms"),
    **dict.fromkeys(["us", "μs", f"{NOT_DECODED}s", "micros", "microseconds"], "us"),
    **dict.fromkeys(["deg", "degs", "degree", "degrees", "°", "o", NOT_DECODED], "deg"),
    **dict.fromkeys(["v", "volt", "volts"], "V"),
    **{unit.lower(): unit for unit in ["ns", "mV", "rad", "px", "counts"]},
}
LONGEST_FILLED_NS = 2 * 10**9
MAX_FILLED_ROWS = 10_000_000
LONGEST_NS = 8e18
EVENED_S = 5  # Long beside the error of a time, and short beside a clock's drift.


def read_recording(path: Path, settings: SkalarSettings, after_ns: int = 0) -> list[Segment]:
    """A segment for each unbroken stretch.

    Times are the file's own, moved on by whole seconds if they would not come after `after_ns`.
    """
    headings = {name: name for name in USUAL_FIELDS} | settings.headings
    sought = {name: _name(heading) for name, heading in headings.items() if heading}
    table = table_with_headings(Text.read(path, MAX_TABLE_BYTES), list(sought.values()), _name)
    table = _with_row_of_units(table)
    required = {*EYES, *settings.headings, *([] if settings.rate_hz else ["time"])}
    columns = {
        name: _column(table, name, headings[name])
        for name, heading in sought.items()
        if name in required or heading in map(_name, table.header)
    }
    units = {name: _name_and_unit(table.header[column])[1] for name, column in columns.items()}
    units |= {name: units.get(name) or units["left"] or "deg" for name in POSITIONS}
    values = dict(zip(columns, table.numbers(list(columns.values())).T, strict=True))
    if len(values["left"]) < 2:
        raise BenchsideError(f"{path.name}: there are no samples below the header.")

    if "time" in values:
        times = _times_ns(table, values.pop("time"), settings.time_unit or units["time"] or "s")
        rate_hz, missing = _rate_and_missing(table, times)
        times = _evened(times, missing, rate_hz)
    elif settings.rate_hz:
        rate_hz, missing = settings.rate_hz, np.zeros(len(values["left"]) - 1, int)
        times = np.rint(np.arange(len(missing) + 1) * (1e9 / rate_hz)).astype(np.int64)
    else:
        raise BenchsideError(f"{path.name}: with no column of times, set `rate_hz`.")
    shift_s = 0 if times[0] >= after_ns else math.ceil((after_ns - times[0]) / 1e9) + 1

    attributes = {"file": path.name, "sha256": table.text.sha256, "rate_hz": rate_hz}
    layout = Layout(
        settings.fields(values, units) | {"time": TIME},
        attributes=attributes | {"time_shift_s": shift_s},
        signal="left",
        continuous=True,
    )
    for name, column in values.items():
        column *= settings.scale if name in POSITIONS else 1
        column[np.abs(column) > np.finfo(np.float32).max] = np.nan
    block = layout.conform(Block(values, time=times + shift_s * 10**9))
    return list(_stretches(table, layout, block, missing))


def _with_row_of_units(table: Table) -> Table:
    """Adds the row below the header to the headings, if it holds units and no number."""
    line, cells = next(table.rows(), (0, []))
    units = [cell.strip("()[]- ") for cell in cells]
    is_units = any(unit.casefold() in UNITS for unit in units) or set(cells) == {"-"}
    if not is_units or any(map(NUMBER.fullmatch, cells)):
        return table
    header = [
        f"{heading} ({unit})" if unit and not _name_and_unit(heading)[1] else heading
        for heading, unit in zip(table.header, units, strict=True)
    ]
    return replace(table, header=header, header_line=line)


def _name(heading: str) -> str:
    return _name_and_unit(heading)[0]


def _name_and_unit(heading: str) -> tuple[str, str]:
    """Takes apart headings such as "left_deg" and "Time (ms)"."""
    heading = " ".join(unicodedata.normalize("NFKC", heading[:200]).split())
    if match := re.fullmatch(r"(.+?)\s*[(\[]\s*(.*?)\s*[)\]]", heading):
        return match[1].casefold(), UNITS.get(match[2].casefold(), match[2])
    match = re.fullmatch(r"(.+)[_ /](.+)", heading.casefold())
    return (match[1], UNITS[match[2]]) if match and match[2] in UNITS else (heading.casefold(), "")


def _column(table: Table, field: str, heading: str) -> int:
    if table.header.count(heading) == 1:
        return table.header.index(heading)
    try:
        return table.column(heading, _name)
    except BenchsideError as error:
        other = ", or give `rate_hz` if there is none" if field == "time" else ""
        raise BenchsideError(
            f'{error} Name the column with headings = {{{field} = "..."}}{other}.'
        ) from None


def _times_ns(table: Table, times: Array, unit: str) -> Array:
    if unit not in NANOSECONDS:
        raise table.error(table.header_line, f'times cannot be in "{unit}". Set `time_unit`.')
    if len(bad := np.flatnonzero(~np.isfinite(times))):
        raise table.error(table.line_of(bad[0]), "the time is missing.")
    if len(bad := np.flatnonzero(np.diff(times) < 0)):
        raise table.error(
            table.line_of(bad[0] + 1),
            f"the time goes back from {times[bad[0]]:.15g} to {times[bad[0] + 1]:.15g}. Put each "
            'recording in a file of its own, or set headings = {time = ""} and `rate_hz`.',
        )
    if np.abs(times).max() > LONGEST_NS / NANOSECONDS[unit]:
        raise table.error(table.header_line, f"the times cannot be in {unit}. Set `time_unit`.")
    elapsed_ns = np.rint((times - times[0]) * NANOSECONDS[unit]).astype(np.int64)
    return np.asarray(elapsed_ns + round(times[0] * NANOSECONDS[unit]))


def _rate_and_missing(table: Table, times_ns: Array) -> tuple[float, Array]:
    """The rate, and how many samples are missing after each row but the last."""
    steps = np.diff(times_ns)
    # Over many rows, since times may be rounded, or be those at which bursts of samples arrived.
    span = min(20, len(steps))
    typical_ns = np.median(times_ns[span:] - times_ns[:-span]) / span
    if not 0 < typical_ns <= 1e9 / LOWEST_RATE_HZ:
        raise BenchsideError(
            f"{table.text.name}: the times put the samples {typical_ns / 1e9:g} s apart, which is "
            'no eye recording. If they are not in seconds, set time_unit = "ms" or "us".'
        )
    if np.percentile(steps, 1) < typical_ns / 2:
        gaps = steps > 10 * typical_ns
    else:
        # A sample that is merely stamped late is followed by a short step.
        following = np.append(steps[1:], typical_ns)
        gaps = (steps > 1.5 * typical_ns) & (steps + following > 2.5 * typical_ns)
    period_ns = steps[~gaps].mean()
    missing = np.where(gaps, np.rint(steps / period_ns) - 1, 0).astype(int)
    if (filled := missing[steps <= LONGEST_FILLED_NS].sum(dtype=float)) > MAX_FILLED_ROWS:
        raise BenchsideError(
            f"{table.text.name}: its times leave gaps of {filled:,.0f} samples in all, and the "
            f"limit is {MAX_FILLED_ROWS:,}. Is `time_unit` right?"
        )
    return round_rate(1e9 / period_ns, 0.001), missing


def _evened(times_ns: Array, missing: Array, rate_hz: float) -> Array:
    """Spreads out times that are too coarse to tell one sample from the next."""
    if np.percentile(np.diff(times_ns), 10) >= 0.5e9 / rate_hz:
        return times_ns
    rows, gaps = np.arange(len(times_ns)), np.flatnonzero(missing)
    kept = np.unique(np.r_[rows[:: round(EVENED_S * rate_hz)], gaps, gaps + 1, rows[-1]])
    elapsed_ns = np.interp(rows, kept, times_ns[kept] - times_ns[0])
    return np.asarray(times_ns[0] + np.rint(elapsed_ns).astype(np.int64))


def _stretches(table: Table, layout: Layout, block: Block, missing: Array) -> Iterator[Segment]:
    """Fills short gaps with NaN rows, and ends a segment at a long one."""
    steps = np.diff(block["time"])
    start = 0
    for stop in (np.flatnonzero(steps > LONGEST_FILLED_NS) + 1).tolist():
        reason = f"{table.text.name} has no samples for {steps[stop - 1] / 1e9:g} s."
        rows = _filled(block.take(slice(start, stop)), missing[start : stop - 1])
        yield Segment(layout, rows, Status.OUTAGE, reason)
        start = stop
    yield Segment(layout, _filled(block.take(slice(start, None)), missing[start:]))


def _filled(block: Block, missing: Array) -> Block:
    if not missing.any():
        return block
    places = np.concatenate([[0], np.cumsum(missing + 1)])
    filled = {name: np.full(places[-1] + 1, np.nan, np.float32) for name in block}
    for name, values in filled.items():
        values[places] = block[name]
    start_ns = block["time"][0]
    elapsed_ns = np.interp(np.arange(places[-1] + 1), places, block["time"] - start_ns)
    return Block(filled, time=start_ns + np.rint(elapsed_ns).astype(np.int64))
