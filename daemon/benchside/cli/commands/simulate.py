import click

from benchside.cli import simulate
from benchside.cli.group import ModuleGroup


@click.group(cls=ModuleGroup, package=simulate)
def command() -> None:
    """Play an instrument, by writing real files or bytes."""
