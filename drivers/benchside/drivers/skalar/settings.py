"""The settings of the `skalar` driver."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from benchside.streams import BenchsideError, Column
from benchside.streams.layout import check_name
from benchside.streams.settings import Settings

EYES = ("left", "right")
POSITIONS = (*EYES, "target")
COUNTER = "counter"
DEFAULT_RATE_HZ = 200.0
LOWEST_RATE_HZ = 20.0

AnalogInput = Annotated[int, Field(ge=0, le=7)]
DigitalInput = Literal["D0", "D1", "D2", "D3", "D4", "D5", "D6"]


class SkalarSettings(Settings):
    port: str = Field("", description='Such as "COM3", "/dev/ttyACM0" or "socket://HOST:PORT".')
    serial_number: str = Field(
        "", description="Of the USB device, in place of `port`, whose name can change."
    )
    protocol: Literal["text", "dataq"] = Field(
        "text", description="A line of text for each sample, or a DATAQ DI-1100, -1110 or -2108."
    )
    baud: int = Field(
        115_200, gt=0, description="Text: the speed that the board sets, in bits a second."
    )
    rate_hz: float | None = Field(
        None,
        ge=LOWEST_RATE_HZ,
        le=10_000,
        description="Measured for text, and 200 for a DATAQ. A CSV needs it if it has no times.",
    )
    unit: str = Field(
        "",
        description='Of left, right and target, after `scale`. By default "V" from a device, and '
        'from a CSV the unit in the heading, or else "deg".',
    )
    scale: float = Field(1.0, description="Multiplies left, right and target.")

    columns: tuple[str, ...] = Field(
        (COUNTER, *EYES, "trigger"),
        description='Text: the values on a line, in order. "" passes one over.',
    )
    separator: str = Field(",", min_length=1, description="Text: what stands between the values.")
    counter_wrap: int | None = Field(
        None,
        ge=16,
        description="Text: how many values the counter takes, unless a power of two or of ten.",
    )

    channels: dict[str, AnalogInput | DigitalInput] = Field(
        {"left": 0, "right": 1, "trigger": "D0"},
        description='DATAQ: the input of each field. Analog ones count from 0; digital from "D0".',
    )

    headings: dict[str, str] = Field(
        {}, description='CSV: the heading of each field that has another, such as {left = "LH"}.'
    )
    time_unit: Literal["s", "ms", "us", "ns"] | None = Field(
        None, description='CSV: by default the unit in the heading, or else "s".'
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.port and self.serial_number:
            raise ValueError("give either port or serial_number, not both")
        if not self.scale:
            raise ValueError("scale cannot be 0")
        _check_fields("columns", [name for name in self.columns if name])
        _check_fields("channels", list(self.channels))
        _check_fields("headings", list({*EYES, *self.headings} - {"time"}))
        if len(set(self.channels.values())) < len(self.channels):
            raise ValueError("channels gives one input to two fields")
        if any(isinstance(self.channels[eye], str) for eye in EYES):
            raise ValueError("channels must give left and right analog inputs, such as 0 and 1")
        return self

    def fields(self, names: Iterable[str], units: Mapping[str, str]) -> dict[str, Column]:
        """The stream's fields, eyes first. `units` are those that the device or the file gives."""
        units = {**units, **dict.fromkeys(POSITIONS if self.unit else (), self.unit)}
        return {name: Column("float32", unit=units.get(name, "")) for name in (*EYES, *names)}


def _check_fields(setting: str, names: list[str]) -> None:
    if not set(EYES) <= set(names):
        raise ValueError(f'{setting} must name both "left" and "right"')
    if len(set(names)) < len(names):
        raise ValueError(f"{setting} has a name twice")
    if "time" in names:
        raise ValueError(f'{setting} cannot name "time", which the driver sets. Try "device_time"')
    try:
        for name in names:
            check_name(name, "field")
    except BenchsideError as error:
        raise ValueError(f"in {setting}, {error}") from None
