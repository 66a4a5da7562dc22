"""The settings of the `lsl` driver."""

from pydantic import Field, PositiveInt, field_validator

from benchside.streams import BenchsideError
from benchside.streams.layout import check_name
from benchside.streams.settings import Settings

IDENTITY = ("name", "type", "source_id", "hostname")
OWN_FIELDS = (
    "time",
    "lsl_time",
    "samples",
    "label",
    "channel",
    "channel_unit",
    "channel_type",
    "lsl_desc",
)


class LSLSettings(Settings):
    name: str = Field(default="", description="The stream's name. `benchside check` lists them.")
    type: str = Field(default="", description='Its type, such as "EEG" or "Markers".')
    source_id: str = Field(default="", description="Its source's id, such as a serial number.")
    hostname: str = Field(default="", description="The computer that it comes from.")
    channels: dict[str, str | PositiveInt] = Field(
        default_factory=dict,
        description="Channels that get a field of their own, by label or by number from 1, as in "
        '{ left = "LX", trigger = 9 }.',
    )
    dejitter: bool = Field(
        default=True, description="Whether to space the times of a regular stream evenly."
    )

    @field_validator("channels")
    @classmethod
    def _names_fields(cls, channels: dict[str, str | int]) -> dict[str, str | int]:
        for field in channels:
            try:
                check_name(field, "field")
            except BenchsideError as error:
                raise ValueError(str(error)) from None
            if field in OWN_FIELDS:
                raise ValueError(f'"{field}" is in use by the driver. Choose another name')
        return channels

    @property
    def wanted(self) -> dict[str, str]:
        """The properties that a stream must have."""
        return {key: value for key in IDENTITY if (value := getattr(self, key))}
