import html
import webbrowser
from pathlib import Path

import click

from benchside.cli.options import config_option, running_daemon
from benchside.streams import BenchsideError
from benchside.streams.files import write_private


@click.command()
@config_option
@click.option("--read-only", is_flag=True, help="The link for a wall screen: it can only watch.")
@click.option("--print", "only_print", is_flag=True, help="Print the link, secret and all.")
def command(config: Path, read_only: bool, only_print: bool) -> None:
    """Open the running daemon's page in a browser."""
    from benchside.dashboard import access

    with running_daemon(config) as lab:
        url = access.url(lab.folders, "viewer" if read_only else "operator")
    if only_print:
        click.echo(url)
        return
    # The browser is given a private file, since anybody can read a command line.
    page = Path(click.get_app_dir("benchside"), "open.html")
    page.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(page, f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
    if not webbrowser.open(page.as_uri()):
        raise BenchsideError("There is no browser here. `benchside open --print` gives the link.")
    click.echo("If the page does not appear, `benchside open --print` gives the link.")
