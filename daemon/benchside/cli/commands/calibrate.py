from pathlib import Path

import click

from benchside.cli.options import FILE, config_option


def _angles(_: click.Context, __: click.Parameter, text: str) -> list[float]:
    try:
        angles = [float(word) for word in text.replace("−", "-").replace(",", " ").split()]
    except ValueError:
        angles = []
    if len(set(angles)) < 2 or not all(abs(angle) < 90 for angle in angles):
        raise click.BadParameter("Give two angles or more, in degrees, such as -10,0,10.")
    return angles


@click.command()
@config_option
@click.option(
    "--at",
    "angles_deg",
    default="-10,-5,0,5,10",
    callback=_angles,
    help="The targets' angles in degrees. Positive is to the subject's right.",
)
@click.option("--each-eye", is_flag=True, help="One eye at a time, with the other covered.")
@click.option("--source", help="The tracker's name, if the configuration has several.")
@click.option("-o", "--out", type=FILE, help="By default, the file that the configuration names.")
def command(
    config: Path, angles_deg: list[float], each_eye: bool, source: str | None, out: Path | None
) -> None:
    """Find the eye tracker's degrees per volt, from fixations at known positions."""
    from benchside.cli.calibration.guide import calibrate

    calibrate(config, angles_deg, each_eye, source, out)
