import dataclasses
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchside.streams.wording import listed

if TYPE_CHECKING:
    from benchside.recording.verification import Verdict

# The worst first. 2 is click's, for a wrong command line.
EXIT_CODES = {"damaged": 1, "unchecked": 4, "incomplete": 3, "whole": 0}


@click.command()
@click.argument("paths", metavar="RUN.h5...", nargs=-1, required=True, type=Path)
@click.option("--json", "as_json", is_flag=True, help="Print a list, with an object for each file.")
def command(paths: tuple[Path, ...], as_json: bool) -> None:
    """Check runs' checksums, and list what is missing or was cut short, and why.

    A folder stands for the .h5 files beneath it. The exit code is 1 if a file is damaged, or else 4
    if one could not be checked, or else 3 if a run is incomplete.
    """
    from benchside.cli.terminal import print_line, step_progress
    from benchside.recording.verification import verify

    files = [file for path in paths for file in _beneath(path) or [path]]
    verdicts = []
    with step_progress() as progress:
        for verdict in verify(files, lambda path, share: progress(path.name, share)):
            verdicts.append(verdict)
            if not as_json:
                print_line(f"{verdict.path}: {_wording(verdict)}")
                for line in _lines(verdict):
                    print_line(line)
    if as_json:
        plain = [dataclasses.asdict(v) | {"path": str(v.path), "state": v.state} for v in verdicts]
        click.echo(json.dumps(plain, indent=1))
    states = {verdict.state for verdict in verdicts}
    raise SystemExit(next(code for state, code in EXIT_CODES.items() if state in states))


def _beneath(folder: Path) -> list[Path]:
    """Hidden folders hold the daemon's and a batch's unfinished work."""
    found = (path.relative_to(folder) for path in folder.rglob("*.h5"))
    return sorted(folder / p for p in found if not any(part.startswith(".") for part in p.parts))


def _lines(verdict: "Verdict") -> Iterator[str]:
    """A note that holds for many segments is given once."""
    places = defaultdict(list)
    for finding in verdict.findings:
        places[finding.message, finding.kind == "note" or finding.where].append(finding.where)
    for (message, _), where in places.items():
        yield f"  {listed(where, 1)}: {message}"


def _wording(verdict: "Verdict") -> str:
    so_far = ", as far as can be checked" if verdict.checked == "partly" else ""
    return {
        "whole": f"whole{so_far}",
        "incomplete": f"as it was written{so_far}, but the run is incomplete",
        "damaged": "DAMAGED",
        "unchecked": "not checked",
    }[verdict.state]
