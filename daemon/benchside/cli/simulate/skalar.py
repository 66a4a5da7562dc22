import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchside.cli import templates

if TYPE_CHECKING:
    from benchside.simulators.skalar.tracker import Signals

CHANCE = click.FloatRange(0, 1)
POSITIVE = click.FloatRange(0, min_open=True)
DEFAULT_PORT = "socket://127.0.0.1:7650" if sys.platform == "win32" else "skalar.tty"
DEMO_SPEED = 25
LINGER_S = 1.0  # Unplugging discards what the driver has not read yet.


@click.command()
@click.option("--port", default=DEFAULT_PORT, help="A path to make, or socket://HOST:PORT.")
@click.option("--protocol", type=click.Choice(["text", "dataq"]), default="text")
@click.option("--model", type=click.Choice(["1100", "1110", "2108"]), default="2108")
@click.option("--speed", type=POSITIVE, default=1.0, help="Times real time.")
@click.option("--trials", type=click.IntRange(1, 10_000), default=80, help="About 5.5 s each.")
@click.option("--delay-ms", type=click.FloatRange(0, 500), default=100.0, help="Of the loop.")
@click.option("--blinks", type=CHANCE, default=0.0, help="Chance in each response.")
@click.option("--saccades", type=CHANCE, default=0.0, help="Chance in each response.")
@click.option("--drift", is_flag=True, help="Let each sensor's gain and offset wander.")
@click.option("--trigger-on-return", is_flag=True, help="Fire on the step back too.")
@click.option(
    "--play",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV recording to send in place of the model.",
)
@click.option("--fixate", is_flag=True, help="Look at each angle that you type, for `calibrate`.")
@click.option("--garbled", type=CHANCE, default=0.0, help="Chance of noise in each sample.")
@click.option("--lost-bytes", type=CHANCE, default=0.0, help="Chance at each sample.")
@click.option("--longest-loss", type=click.IntRange(1), default=3, help="Bytes lost in a row.")
@click.option("--unplug-every", type=POSITIVE, help="Seconds.")
@click.option("--clock-ppm", type=click.FloatRange(-1e5, 1e5), default=0.0, help="Positive: fast.")
@click.option("--burst-ms", type=POSITIVE, default=4.0, help="How long USB gathers bytes.")
@click.option("--seed", type=click.IntRange(0), default=0)
def command(**options: Any) -> None:
    """A subject's vergence steps, as bytes on a serial port."""
    import tomli_w

    from benchside.simulators.skalar.adc import Dataq, TextBoard
    from benchside.simulators.skalar.device import Device, Faults
    from benchside.simulators.skalar.link import link_for
    from benchside.simulators.skalar.tracker import Signals

    signals, unit = _signals(options)
    text = options["protocol"] == "text"
    if unit == "deg" and not text:
        signals = signals.in_volts()
    adc = TextBoard(signals) if text else Dataq(signals, options["model"])
    faults = Faults(
        garbled=options["garbled"],
        lost_bytes=options["lost_bytes"],
        longest_loss=options["longest_loss"],
        unplug_every_s=options["unplug_every"] or math.inf,
        clock_ppm=options["clock_ppm"],
        burst_s=options["burst_ms"] / 1000,
    )
    link = link_for(options["port"])
    # A link that stayed would point at whichever terminal next got the number.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pace = {"speed": options["speed"], "repeat": options["fixate"], "seed": options["seed"]}
    with Device(adc, link, faults, **pace) as device, suppress(KeyboardInterrupt, click.Abort):
        table = {"driver": "skalar", "port": link.port, **_settings(signals, unit, text)}
        click.echo(f"Put this in benchside.toml:\n\n{tomli_w.dumps({'sources': {'eye': table}})}")
        while options["fixate"]:
            adc.signals = Signals.fixating(click.prompt("Degrees to look right", type=float))
        seconds = len(signals) / signals.rate_hz / options["speed"]
        click.echo(f"Playing for {seconds:.0f} s from when the port is opened. Ctrl-C stops.")
        while not device.finished.wait(0.2):  # On Windows, Ctrl-C cannot end a plain wait.
            pass
        time.sleep(LINGER_S)
    sent = sum(stretch.stop - stretch.first for stretch in device.stretches)
    click.echo(f"Sent {sent:.0f} samples, of which {len(set(device.damaged))} were damaged.")


@contextmanager
def demo(folder: Path) -> Iterator[dict[str, Any]]:
    from benchside.simulators.skalar.adc import TextBoard
    from benchside.simulators.skalar.device import Device, Faults
    from benchside.simulators.skalar.link import SocketLink
    from benchside.simulators.skalar.model import DualMode
    from benchside.simulators.skalar.tracker import Signals

    signals = Signals.of(DualMode().session(100, blinks=0.08, saccades=0.08))
    link = SocketLink()
    with Device(TextBoard(signals), link, Faults(burst_s=0.016), speed=DEMO_SPEED, repeat=True):
        tables = templates.tables("vergence")
        tables["sources"]["eye"] |= {"port": link.port, "rate_hz": signals.rate_hz}
        yield tables


def _signals(options: dict[str, Any]) -> tuple["Signals", str]:
    """What to send, and its unit."""
    from benchside.drivers.skalar.recording import read_recording
    from benchside.drivers.skalar.settings import SkalarSettings
    from benchside.simulators.skalar.model import DualMode
    from benchside.simulators.skalar.tracker import Signals
    from benchside.streams import Block

    if options["fixate"]:
        return Signals.fixating(0), "V"
    if options["play"]:
        segments = read_recording(options["play"], SkalarSettings.model_validate({}))
        rows = Block.concatenate([segment.block for segment in segments]).replace("time")
        layout = segments[0].layout
        return Signals(rows, layout.attributes["rate_hz"]), layout.fields["left"].unit
    about = ("seed", "blinks", "saccades", "drift", "trigger_on_return")
    subject = DualMode(delay_s=options["delay_ms"] / 1000)
    session = subject.session(options["trials"], **{name: options[name] for name in about})
    return Signals.of(session), "V"


def _settings(signals: "Signals", unit: str, text: bool) -> dict[str, Any]:
    """What the driver must be told to read `signals`."""
    settings: dict[str, Any] = {"rate_hz": signals.rate_hz}
    names = list(signals.channels)
    if not text:
        settings["protocol"] = "dataq"
    elif unit != "V":
        settings["unit"] = unit
    if names != ["left", "right", "trigger"] and text:
        settings["columns"] = ["counter", *names]
    elif names != ["left", "right", "trigger"]:
        analog = [name for name in names if name != "trigger"]
        settings["channels"] = {n: analog.index(n) if n in analog else "D0" for n in names}
    return settings
