"""Damaged input for every parser. Only a `BenchsideError` may come out, soon and cheaply."""

import faulthandler
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

import psutil
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from benchside.streams import BenchsideError
from campaign.parsers import Parser, parsers
from campaign.scenario import Outcome, Scenario

HANG_S = 60
WORDS = [
    *(bytes([byte]) for byte in b"\t\n\r ,;.\"'#-=e09[]\\\0\x1a\x7f\xb5\xff"),
    *(b"", b"nan", b"inf", b"1e308", b"-1e308", b"1e-9", b"#N/A", b"1,234", b"~", b"9" * 400),
    *(b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\0\x40\0\0"),
]
# Where in the file, how many bytes to cut (None: as many as are put), and what to put.
EDITS = st.tuples(
    st.integers(0, 4000),
    st.sampled_from([None, 0, 1, 2, 5, 40, 10_000]),
    st.sampled_from(WORDS) | st.binary(min_size=1, max_size=4),
)


def damaged(data: bytes, edits) -> bytes:
    for place, cut, put in edits:
        start = place % (len(data) + 1)
        data = data[:start] + put + data[start + (len(put) if cut is None else cut) :]
    return data


def fault(parser: Parser, folder: Path, data: bytes) -> str:
    """What went wrong, if anything, with the line at which it did."""
    (folder / parser.name).write_bytes(data)
    try:
        with warnings.catch_warnings(action="error"):
            parser.parse(folder / parser.name)
    except Exception as error:
        if not isinstance(error, BenchsideError) or isinstance(error.__cause__, MemoryError):
            place = traceback.extract_tb(error.__traceback__)[-1]
            return f"{type(error).__name__} in {place.filename}, line {place.lineno}"
    return ""


def fuzz(name: str, folder: Path, inputs: int, start: int) -> tuple[int, dict[str, bytes]]:
    """How many inputs were tried, and one for each fault. It caps this process's memory."""
    parser, faults, tried, process = parsers()[name], {}, [], psutil.Process()
    for sample in parser.samples:  # So that all is imported before the cap.
        parser.parse(_saved(folder / parser.name, sample))
    if hasattr(psutil, "RLIMIT_AS"):
        cap = process.memory_info().vms + parser.memory_mb * 10**6
        process.rlimit(psutil.RLIMIT_AS, (cap, psutil.RLIM_INFINITY))

    @seed(start)
    @settings(
        max_examples=inputs,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.sampled_from(parser.samples), st.lists(EDITS, min_size=1, max_size=5))
    def try_one(sample, edits):
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        tried.append(found := fault(parser, folder, data := damaged(sample, edits)))
        if found:
            faults.setdefault(found, data)

    try_one()
    faulthandler.cancel_dump_traceback_later()
    return len(tried), faults


def _saved(path: Path, data: bytes) -> Path:
    path.write_bytes(data)
    return path


def run(folder: Path, size: int, start: int) -> Outcome:
    """`size` inputs for each parser."""
    outcome, total = Outcome(), 0
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        for name in (names := list(parsers())):
            (own := folder / name).mkdir()
            try:
                tried, faults = process.submit(fuzz, name, own, size, start).result()
            except BrokenProcessPool:
                outcome.violations.append(f"{name}: a hang or a crash, on the input in {own}.")
                break
            total += tried
            for number, (found, data) in enumerate(faults.items()):
                kept = _saved(own / f"fault{number}", data)
                outcome.violations.append(f"{name}: {found}, on {kept}.")
    outcome.figures["Damaged inputs"] = f"{total:,}, for {len(names)} parsers"
    return outcome


SCENARIOS = [Scenario("fuzz", run, 3000)]
