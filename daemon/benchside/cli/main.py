"""The `benchside` command."""

import atexit
import gc
import glob
import io
import os
import sys

import click

from benchside.cli import commands
from benchside.cli.group import ModuleGroup

TAKE_TEXT = ("mark", "new-run", "runs")


@click.group(
    cls=ModuleGroup,
    package=commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="benchside")
def benchside() -> None:
    """Record lab instruments, analyze their data live, and write it all to HDF5."""


def _as_paths(argument: str) -> list[str]:
    """Windows' shells leave ~, * and ? to the program. Brackets are part of a name there."""
    path = os.path.expanduser(argument) if argument[:2] in ("~/", "~\\") else argument  # noqa: PTH111
    if "*" not in path and "?" not in path:
        return [path]
    return sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) or [path]  # noqa: PTH207


def _arguments() -> list[str]:
    """Left to itself on Windows, click would expand patterns and variables in a label too."""
    given = sys.argv[1:]
    if sys.platform != "win32" or not given or given[0] in TAKE_TEXT:
        return given
    return [path for argument in given for path in _as_paths(argument)]


def main() -> None:
    # Looking for cycles among all that is imported, and again at exit, takes a third of a second.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)
    # NumPy and SciPy each have BLAS threads, which by default spin long enough to hinder the other.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot take every character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from benchside.streams import BenchsideError  # It brings NumPy, and so takes a moment.
    except KeyboardInterrupt:
        sys.exit(1)
    try:
        benchside(_arguments(), prog_name="benchside")
    except BenchsideError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
