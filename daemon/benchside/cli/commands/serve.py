import logging
import sys
from pathlib import Path

import click

from benchside.cli.options import FILE, config_argument

log = logging.getLogger(__name__)


@click.command()
@config_argument
@click.option("--log", "log_file", type=FILE, help="Log to this file, and rotate it.")
def command(config: Path, log_file: Path | None) -> None:
    """Run the daemon. Ctrl-C or SIGTERM seals the run."""
    from benchside.cli.serving import note_start, serve_until_stopped
    from benchside.service.logs import choose_log_file
    from benchside.streams import BenchsideError

    note_start()
    if log_file:
        choose_log_file(log_file)
    try:
        # Anything but a terminal is a log, and the secret stays out of logs.
        serve_until_stopped(config, show_secret=sys.stdout.isatty())
    except (BenchsideError, OSError) as error:
        for line in str(error).splitlines():
            log.error("%s", line)
        raise SystemExit(1) from None
