"""LabSpec's text export, from bytes to blocks, in pieces of any size."""

import codecs
import re
import sys
from contextlib import suppress
from typing import NamedTuple, NoReturn

import numpy as np

from benchside.drivers.folder import Unfinished
from benchside.drivers.hr800.header import (
    KINDS,
    declared_coordinates,
    describe,
    header_text,
    is_picture,
    may_be_picture,
    parse_header,
)
from benchside.drivers.hr800.numbers import is_number, parse_rows
from benchside.streams import Array, BenchsideError, Block, Layout
from benchside.streams.numerals import NUMBER
from benchside.streams.text import MAX_LINE_CHARACTERS

MAX_CHANNELS = 500_000
MAX_LINE_BYTES = MAX_LINE_CHARACTERS
MAX_HEADER_LINES = 10_000
MAX_HEADER_BYTES = 4_000_000
PIECE_BYTES = 2**18  # So that the work on it stays in the processor's cache.
WORTH_NUMBA_BYTES = 2**24  # Less is read in the time of its import, and without its memory.
BLANK = bytes(range(ord(" ") + 1))
HEADER_LINE = re.compile(rb'"?#(?![^=\t]*\t[-0-9])')  # Not a spreadsheet's #N/A before numbers.
WAY_OUT = "In LabSpec, use Save As with the type Text (*.txt)."
NO_END = "its last line has no end, so its last number may be cut short"
PICTURE = (
    "this is an exported picture (a video or band image), not spectra. "
    "If it does hold spectra, set allow_pictures = true."
)


class OtherLayout(BenchsideError):
    """The file does not begin as LabSpec's do. It may still be a table of spectra."""


class Line(NamedTuple):
    number: int
    text: bytes


def _decimal_mark_in(text: bytes) -> bytes:
    return next((mark for mark in (b".", b",") if mark in text), b"")


class Parser:
    """`feed` and `finish` give the spectra that are complete so far, which `layout` describes."""

    def __init__(self, name: str, *, allow_pictures: bool = False) -> None:
        self.name = name
        self.layout: Layout | None = None
        self.coordinates: int | None = None  # How many columns hold them.
        self.doubt = ""
        self.allow_pictures = allow_pictures
        self._header: list[str] = []
        self._header_bytes = 0
        self._body_line = 0  # The first after the header.
        self._lines: list[Line] = []  # Of the body, not parsed yet.
        self._line_count = 0
        self._rest = b""  # The start of a line whose end has not come.
        self._decimal_mark = b""
        self._channels = 0
        self._rows = 0
        self._fed_bytes = 0
        self._more_follows = False  # The piece that is being parsed.

    def feed(self, data: bytes) -> list[Block]:
        if (zero := data.find(b"\0")) >= 0:
            self._refuse_zeros(self._rest + data[:zero], data[zero:])
        blocks, start = [], 0
        self._fed_bytes += len(data)
        while start < len(data):
            # A usual header goes line by line, so that no spectra go the slow way with it.
            step = 0 if self.layout is None and self._line_count < 100 else PIECE_BYTES
            stop = data.find(b"\n", start + step) + 1 or len(data)
            self._more_follows = stop < len(data)
            blocks += self._feed_piece(self._rest + data[start:stop])
            start = stop
        return [Block.concatenate(blocks)] if blocks else []

    def finish(self) -> list[Block]:
        if self._rest[-1:].strip(BLANK):
            self.doubt = NO_END
        self._add_lines(self._rest)
        blocks = self._parse(finished=True)
        if not self._rows:
            if not self._line_count:
                raise Unfinished(f"{self.name} is empty. Export it again.")
            self._fail(self._line_count, "ends before any spectrum. Was it cut short?", Unfinished)
        return blocks

    def _feed_piece(self, data: bytes) -> list[Block]:
        # A CR at the very end may be the first half of a CRLF.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        data, self._rest = data[:end], data[end:]
        self._check_length(self._line_count + 1, self._rest)
        may_compile = self._fed_bytes > WORTH_NUMBA_BYTES or "numba" in sys.modules
        if self.layout and self.coordinates and data and may_compile:
            from benchside.drivers.hr800.tidy import parse_tidy_rows

            mark = self._decimal_mark or _decimal_mark_in(data)
            with suppress(ValueError):
                rows = parse_tidy_rows(data, self.coordinates, self._channels, mark or b".")
                self._decimal_mark = mark
                self._line_count += len(rows[0])
                return [self._block(*rows)]
        self._add_lines(data)
        return self._parse(finished=False)

    def _add_lines(self, data: bytes) -> None:
        if not self._line_count:
            data = data.removeprefix(codecs.BOM_UTF8)
        for text in data.splitlines():
            self._line_count += 1
            self._check_length(self._line_count, text)
            if self.coordinates is None and HEADER_LINE.match(text):
                self._add_header(text.replace(b'"', b"") if text.startswith(b'"') else text)
                continue
            text = text.replace(b'"', b"").replace(b";", b"\t")  # As spreadsheets save it.
            if text.strip(BLANK):
                if self.coordinates is None:
                    self.coordinates = len(text) - len(text.lstrip(b"\t"))
                    self._body_line = self._line_count
                self._lines.append(Line(self._line_count, self._with_points(text)))

    def _add_header(self, text: bytes) -> None:
        self._header.append(header_text(text))
        self._header_bytes += len(text)
        if len(self._header) > MAX_HEADER_LINES or self._header_bytes > MAX_HEADER_BYTES:
            limits = f"{MAX_HEADER_LINES:,} lines or {MAX_HEADER_BYTES // 10**6} MB"
            self._fail(self._line_count, f"over {limits} of header. {WAY_OUT}")

    def _with_points(self, text: bytes) -> bytes:
        """Commas become points, unless the file has both: then 1,234 could mean two things."""
        self._decimal_mark = self._decimal_mark or _decimal_mark_in(text)
        if self._decimal_mark == b"," and b"." in text:
            cause = f"numbers with both commas and points. {WAY_OUT}"
            self._fail(self._line_count, cause, OtherLayout)
        return text.replace(b",", b".") if self._decimal_mark == b"," else text

    def _parse(self, *, finished: bool) -> list[Block]:
        if not self._lines:
            return []
        if not self.coordinates:
            return self._parse_single(finished=finished)
        if self.layout is None:
            self.layout = self._parse_axis(self.coordinates, finished=finished)
        if self.layout is None or not self._lines:
            return []
        lines, self._lines = self._lines, []
        return [self._block(*self._numbers(lines, self.coordinates, self._channels))]

    def _block(self, places: Array, spectra: Array) -> Block:
        assert self.layout is not None
        self._rows += len(spectra)
        return Block(dict(zip(self.layout.fields, [spectra, *places.T], strict=True)))

    def _parse_single(self, *, finished: bool) -> list[Block]:
        """One spectrum runs down the file, so it is parsed at the end."""
        self._numbers(self._lines[:1], 1, 1)
        self._check_channels(len(self._lines), self._lines[-1])
        if not finished or len(self._lines) < 2:
            return []
        axis, intensity = self._numbers(self._lines, 1, 1)
        self._check_axis(axis[:, 0], self._lines[int(np.isnan(axis).argmax())])
        self.layout, self._rows = describe(parse_header(self._header), axis[:, 0], 0), 1
        return [Block(intensity=intensity.T)]

    def _parse_axis(self, coordinates: int, *, finished: bool) -> Layout | None:
        first, *rows = self._lines[:3]
        if coordinates >= len(KINDS):
            self._fail(first.number, f"starts with {coordinates} tabs, not 0 to 3. {WAY_OUT}")
        channels = len(first.text.split())
        self._check_channels(channels, first)
        axis = self._numbers([first], channels, 0)[0][0]
        self._check_axis(axis, first)
        header = parse_header(self._header)
        if coordinates > (declared_coordinates(header) or 2):
            self.doubt = f"it looks like a {KINDS[coordinates]}: its axis may lack a first number"
        if coordinates == 1 and not self.allow_pictures and may_be_picture(header, axis):
            if len(rows) < 2 and not finished:
                return None
            if rows and is_picture(header, axis, self._numbers(rows, 1, len(axis))[0][:, 0]):
                self._fail(first.number, PICTURE)
        del self._lines[0]
        self._channels = channels
        return describe(header, axis, coordinates)

    def _check_length(self, number: int, text: bytes) -> None:
        if len(text) > MAX_LINE_BYTES:
            self._fail(number, f"longer than {MAX_LINE_BYTES:,} bytes. {WAY_OUT}")

    def _check_channels(self, channels: int, line: Line) -> None:
        if channels > MAX_CHANNELS:
            self._fail(line.number, f"a spectrum may have at most {MAX_CHANNELS:,} channels.")

    def _check_axis(self, axis: Array, line: Line) -> None:
        if np.isnan(axis).any() or axis.min() == axis.max():
            self._fail(line.number, f"this is not a spectral axis. {WAY_OUT}", Unfinished)

    def _numbers(self, lines: list[Line], leading: int, channels: int) -> tuple[Array, Array]:
        try:
            return parse_rows([line.text for line in lines], leading, channels)
        except ValueError:
            if len(lines) == 1:
                self._refuse_line(lines[0], leading, channels)
        half = len(lines) // 2
        halves = [self._numbers(part, leading, channels) for part in (lines[:half], lines[half:])]
        first, rest = map(np.concatenate, zip(*halves, strict=True))
        return first, rest

    def _refuse_line(self, line: Line, leading: int, channels: int) -> NoReturn:
        error = OtherLayout if line.number == self._body_line else BenchsideError
        error = Unfinished if line.number == self._line_count and not self._more_follows else error
        words = re.findall(rb"[^\0- ]+", line.text)
        for word in (header_text(word[:30]) for word in words if not is_number(word)):
            if NUMBER.fullmatch(word) and "e" not in word.lower():  # As a spreadsheet shows it.
                error = OtherLayout
            self._fail(line.number, f"{word!r} is not a number. {WAY_OUT}", error)
        hint = "Was the export cut short?" if len(words) < leading + channels else WAY_OUT
        if self.coordinates:
            found = f"{max(0, len(words) - leading)} values, but the spectral axis has {channels}"
        else:
            found = f"a single spectrum has 2 columns with a tab between them, not {len(words)}"
        self._fail(line.number, f"{found}. {hint}", error)

    def _refuse_zeros(self, before: bytes, after: bytes) -> NoReturn:
        number = self._line_count + len((before + b"\0").splitlines())
        if after[:64].strip(b"\0"):  # UTF-16 has zeros too.
            self._fail(number, f"binary data, not LabSpec's text. {WAY_OUT}", OtherLayout)
        self._fail(number, "zero bytes in place of text. Was the export cut short?", Unfinished)

    def _fail(self, line: int, cause: str, error: type[Exception] = BenchsideError) -> NoReturn:
        raise error(f"{self.name}, line {line}: {cause}")
