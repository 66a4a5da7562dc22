"""The `benchside` command."""

import atexit
import gc
import io
import sys

import click

from benchside.cli import commands
from benchside.cli.group import ModuleGroup


@click.group(
    cls=ModuleGroup,
    package=commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="benchside")
def benchside() -> None:
    """Record lab instruments, analyze their data live, and write it all to HDF5."""


def main() -> None:
    # Looking for cycles among all that is imported, and again at exit, takes a third of a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot take every character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from benchside.streams import BenchsideError  # It brings NumPy, and so takes a moment.
    except KeyboardInterrupt:
        sys.exit(1)
    try:
        benchside(prog_name="benchside")
    except BenchsideError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
