"""Runs scenarios, and prints their figures as a Markdown table."""

import shutil
import signal
import tempfile
import time
import traceback
from pathlib import Path

import click

from campaign.scenario import Outcome, Scenario, scenarios

SCENARIOS = scenarios()
VIOLATIONS_SHOWN = 20


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--size", type=click.IntRange(min=1), help="Default: that of the long form.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def main(names: tuple[str, ...], size: int | None, seed: int) -> None:
    """Run the named scenarios, or all. Exits with 1 if a promise was broken."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no daemon is left behind.
    click.echo("| Scenario | Measure | Figure |\n|---|---|---|")
    held = [_run(SCENARIOS[name], size, seed) for name in names or SCENARIOS]
    raise SystemExit(not all(held))


def _run(scenario: Scenario, size: int | None, seed: int) -> bool:
    folder = Path(tempfile.mkdtemp(prefix=f"campaign-{scenario.name}-"))
    started = time.perf_counter()
    try:
        outcome = scenario.run(folder, size or scenario.size, seed)
    except Exception:
        outcome = Outcome(violations=[traceback.format_exc()])
    verdict = f"{len(outcome.violations)}, in {time.perf_counter() - started:.0f} s"
    for row, (measure, figure) in enumerate({**outcome.figures, "Violations": verdict}.items()):
        click.echo(f"| {'' if row else f'`{scenario.name}`'} | {measure} | {figure} |")
    if outcome.violations:
        shown = outcome.violations[:VIOLATIONS_SHOWN]
        click.echo("\n".join([*shown, f"The files and the log are in {folder}."]), err=True)
    else:
        shutil.rmtree(folder)
    return not outcome.violations


main()
