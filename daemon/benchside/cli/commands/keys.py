from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from benchside.hub.keys import Keys


@click.group(invoke_without_command=True)
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="keys",
    help="Where the keys are kept: beside the configuration or the script.",
)
@click.pass_context
def command(context: click.Context, folder: Path) -> None:
    """Show this machine's public key, making it if need be, and those that may connect."""
    from benchside.hub.keys import Keys

    context.obj = keys = Keys(folder)
    if context.invoked_subcommand is None:
        keys.create()
        click.echo(f"The public key of {folder.absolute()}:\n\n    {keys.public()}\n")
        _list(keys)


@command.command()
@click.argument("name")
@click.argument("key")
@click.option("--read-only", is_flag=True, help="It may subscribe and mirror, and change nothing.")
@click.pass_obj
def allow(keys: "Keys", name: str, key: str, read_only: bool) -> None:
    """Let the machine whose public key is KEY connect, and call it NAME."""
    from benchside.hub.keys import Guest, public_key

    try:
        guest = Guest(key=public_key(key), read_only=read_only)
    except ValueError as error:
        raise click.ClickException(f"{error} on the other machine.") from None
    keys.create()
    if guest.key == keys.public():
        raise click.ClickException("That is this machine's own key. Give the other machine's.")
    # A key is listed once, or removing one of its names would not shut it out.
    others = {other: each for other, each in keys.guests().items() if each.key != guest.key}
    keys.save(others | {name: guest})
    _list(keys)


@command.command()
@click.argument("name")
@click.pass_obj
def remove(keys: "Keys", name: str) -> None:
    """Take NAME off the list. A running daemon shuts it out within a second."""
    from benchside.streams.errors import suggest

    guests = keys.guests()
    if name not in guests:
        raise click.ClickException(f'"{name}" is not listed. {suggest(name, guests)}')
    keys.save({other: each for other, each in guests.items() if each.key != guests[name].key})
    _list(keys)


def _list(keys: "Keys") -> None:
    guests = keys.guests()
    click.echo("These may connect:" if guests else "Nobody may connect to a daemon here.")
    for name, guest in guests.items():
        click.echo(f"    {guest.key}  {name}{' (read-only)' if guest.read_only else ''}")
