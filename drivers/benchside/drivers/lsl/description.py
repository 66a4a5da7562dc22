"""From the XML in which an LSL stream describes itself to a layout, and from samples to rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from xml.etree import ElementTree

import numpy as np

from benchside.drivers.lsl.settings import IDENTITY
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Constant, Layout
from benchside.streams.errors import suggest

DTYPES = {"double64": "float64", "string": TEXT}  # The other formats have NumPy's names.
LSL_TIME = Column("int64", unit="ns", description="The time stamp as sent, on the sender's clock")


@dataclass(frozen=True)
class Channel:
    label: str
    unit: str
    type: str


class Description:
    def __init__(self, xml: str) -> None:
        try:
            # liblsl lets control characters through, which XML forbids.
            self._root = root = ElementTree.fromstring(re.sub(r"&#0?([0-2]?\d|3[01]);", " ", xml))
        except ElementTree.ParseError as error:
            raise BenchsideError(f"An LSL stream's description cannot be read: {error}.") from None
        self.properties = {child.tag: child.text or "" for child in root}
        self.uid, self.name = self.properties["uid"], self.properties["name"]
        self.rate_hz = float(self.properties["nominal_srate"])
        self.dtype = DTYPES.get(form := self.properties["channel_format"], form)
        self.count = int(self.properties["channel_count"])

    def __str__(self) -> str:
        about = ", ".join(f'{key} = "{self.properties[key]}"' for key in IDENTITY)
        return f"{about}: {self._form}"

    @property
    def summary(self) -> str:
        return f'"{self.name}" on {self.properties["hostname"]}: {self._form}'

    @property
    def _form(self) -> str:
        rate = f"at {self.rate_hz:g} Hz" if self.rate_hz else "at no fixed rate"
        return f"{self.count} × {self.properties['channel_format']} {rate}"

    def has(self, wanted: Mapping[str, str]) -> bool:
        return all(self.properties[key].casefold() == wanted[key].casefold() for key in wanted)

    @cached_property
    def channels(self) -> list[Channel]:
        """A description may list none, or too few, or too many."""
        listed, blank = iter(self._root.findall("desc/channels/channel")), ElementTree.Element("")
        return [_channel(next(listed, blank), index + 1) for index in range(self.count)]

    @property
    def details(self) -> str:
        """All that the sender chose to tell, such as electrode positions and filters."""
        desc = self._root.find("desc")
        if desc is None or not len(desc):
            return ""
        return ElementTree.tostring(desc, "unicode").strip()

    @property
    def is_markers(self) -> bool:
        """Whether samples are names or codes of moments."""
        codes = self.count == 1 and self.dtype.startswith("int")
        typed = "marker" in self.properties["type"].casefold()
        return self.dtype == TEXT or (not self.rate_hz and (codes or typed))

    def index(self, channel: str | int) -> int:
        """Of a channel that is given by its label, or by its number from 1."""
        labels = [each.label for each in self.channels]
        if isinstance(channel, int) and channel <= len(labels):
            return channel - 1
        if isinstance(channel, str) and labels.count(channel) == 1:
            return labels.index(channel)
        if isinstance(channel, int):
            problem = f"has only {len(labels)} channels, so none is number {channel}."
        elif channel in labels:
            problem = f'has several channels "{channel}". Give the number of one.'
        else:
            problem = f'has no channel "{channel}". {suggest(channel, labels)}'
        raise BenchsideError(f'The LSL stream "{self.name}" {problem}')


class Fields:
    """Deals channels out to fields. Numbers that are not `named` stay together in `samples`."""

    def __init__(self, stream: Description, named: Mapping[str, str | int]) -> None:
        self._stream = stream
        self._own = {field: stream.index(channel) for field, channel in named.items()}
        self._rest = [i for i in range(stream.count) if i not in self._own.values()]
        if stream.dtype == TEXT:
            self._own |= {f"label_{index + 1}": index for index in self._rest if index}
            self._rest = []
        elif stream.is_markers and stream.count == 1 and self._rest:
            self._own, self._rest = {"code": 0}, []

    def layout(self) -> Layout:
        stream, constants = self._stream, {}
        fields = {"label": Column(TEXT, description="Of the marker")} if stream.is_markers else {}
        for field, index in self._own.items():
            channel = stream.channels[index]
            fields[field] = Column(stream.dtype, unit=channel.unit, description=channel.label)
        if rest := [stream.channels[index] for index in self._rest]:
            units = [channel.unit for channel in rest]
            unit = units[0] if len(set(units)) == 1 else ""
            fields["samples"] = Column(stream.dtype, (len(rest),), unit, ("channel",))
            constants = {
                "channel": Constant(np.array([channel.label for channel in rest])),
                "channel_unit": Constant(np.array(units), axes=("channel",)),
                "channel_type": Constant(np.array([c.type for c in rest]), axes=("channel",)),
            }
        attributes: dict[str, object] = {f"lsl_{key}": stream.properties[key] for key in IDENTITY}
        if stream.details:
            constants["lsl_desc"] = Constant(np.array(stream.details), description="XML")
        if stream.rate_hz:
            attributes["rate_hz"] = stream.rate_hz
        return Layout(fields | {"lsl_time": LSL_TIME}, constants, attributes, continuous=True)

    def rows(self, samples: Array) -> Block:
        """`samples` has a column for each channel. Text comes as bytes."""
        if self._stream.dtype == TEXT:
            decode = np.vectorize(lambda text: text.decode(errors="backslashreplace"), [object])
            samples = decode(samples)
        fields = {field: samples[:, index] for field, index in self._own.items()}
        if self._rest:
            fields["samples"] = samples[:, self._rest]
        if self._stream.is_markers:
            fields["label"] = np.array([_label(value) for value in samples[:, 0]], object)
        return Block(fields)


def _channel(element: ElementTree.Element, number: int) -> Channel:
    label, unit, kind = (element.findtext(tag, "").strip() for tag in ("label", "unit", "type"))
    return Channel(label or str(number), unit, kind)


def _label(value: object) -> str:
    """The code 5 is "5", also in a stream of floats."""
    return value if isinstance(value, str) else str(value).removesuffix(".0")
