"""Options and arguments that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from benchside.client import Lab

FILE = click.Path(dir_okay=False, path_type=Path)
DEFAULT = "benchside.toml"

config_argument = click.argument("config", type=FILE, default=DEFAULT)
config_option = click.option(
    "-c", "--config", type=FILE, default=DEFAULT, help="The daemon's configuration."
)


def running_daemon(config: Path) -> "Lab":
    """Waits a moment for a daemon that is starting, or whose hub is."""
    from benchside.client import connect

    return connect(config, timeout_s=2)
