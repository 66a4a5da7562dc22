from pathlib import Path

import click

from benchside.cli.options import config_argument


@click.command()
@config_argument
def command(config: Path) -> None:
    """Check the configuration, folders, ports and disk, without recording."""
    from benchside.cli.terminal import print_line
    from benchside.service import plugins
    from benchside.service.checks import findings
    from benchside.service.configuration import load_plan

    plan, ok = load_plan(config), True
    print_line(f"ok       {config}: {', '.join([*plan.sources, *plan.stages]) or 'no sources'}")
    for subject, finding in findings(plan):
        print_line(f"{'ok     ' if finding.ok else 'PROBLEM'}  {subject}: {finding.message}")
        ok &= finding.ok
    in_use = plugins.broken_in(plan)
    for fault in plugins.faults():
        if fault not in in_use:
            print_line(f"note     plug-in: {fault}")
    raise SystemExit(0 if ok else 1)
