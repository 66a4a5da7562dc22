"""The stage `function`, which calls a function of the user's for each row."""

import dataclasses
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema

from benchside.processing.stage import NoResult, StageSettings, Transform
from benchside.processing.user_code import UserCode
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Layout
from benchside.streams.block import as_array
from benchside.streams.errors import suggest


class FunctionSettings(StageSettings):
    """Any other setting is passed to the function's parameter of that name."""

    model_config = ConfigDict(extra="allow")

    function: str = Field(description='A file and a function in it, as in "mine.py:area".')
    pinned: SkipJsonSchema[UserCode] = Field(
        description="Filled in from that file, so that runs store the code."
    )

    @model_validator(mode="before")
    @classmethod
    def _pin(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Mapping) or ("pinned" in given and not info.context):
            return given
        arguments = {key: value for key, value in given.items() if key not in cls.model_fields}
        folder = (info.context or {}).get("folder", Path.cwd())
        return {**given, "pinned": UserCode.read(str(given.get("function")), arguments, folder)}


class Function(Transform[FunctionSettings]):
    """Calls a function from a file beside the configuration. Any other setting goes to it.

    It gets one row at a time, so that no result can depend on how rows fell into blocks.
    """

    @classmethod
    def prepare(cls, settings: FunctionSettings) -> None:
        settings.pinned.load()

    def open(self, layout: Layout) -> Layout:
        self.code, self.input = self.settings.pinned, layout
        self.function = self.code.load()
        self._bind()
        self.seen = 0
        self.first_row, self.first = self._first_result()
        with self.code.blamed():
            self.made = {name: self._column(name, value) for name, value in self.first.items()}
            self.kept = [n for n, c in layout.fields.items() if not c.shape and n not in self.made]
            fields = {name: layout.fields[name] for name in self.kept} | self.made
            axes = {axis for column in self.made.values() for axis in column.axes}
            constants = {name: c for name, c in layout.constants.items() if name in axes}
            layout = dataclasses.replace(
                layout, fields=fields, constants=constants, signal=next(iter(self.made))
            )
        return layout.with_attributes(
            function=f"{self.code.file}:{self.code.name}", function_sha256=self.code.sha256
        )

    def process(self, block: Block) -> Block:
        made = {name: _blank(column, block.rows) for name, column in self.made.items()}
        with self.code.blamed():
            for row in self._usable(block):
                if self.seen + row < self.first_row:
                    continue
                result = self.first if self.seen + row == self.first_row else self._call(block, row)
                if result and result.keys() != made.keys():
                    raise BenchsideError(
                        f"It returned {', '.join(made)} at first, and then {', '.join(result)}."
                    )
                for name, value in result.items():
                    made[name][row] = self.made[name].conform(name, value)[0]
        self.seen += block.rows
        return Block({name: block[name] for name in self.kept} | made)

    def _bind(self) -> None:
        """Finds a setting, a field or a constant for each parameter."""
        self.fixed = {**(self.settings.model_extra or {}), **self.code.paths}
        self.fields: list[str] = []
        for name, parameter in inspect.signature(self.function).parameters.items():
            if name in self.fixed or parameter.kind == parameter.VAR_KEYWORD:
                continue
            if name in self.input.fields:
                self.fields.append(name)
            elif name in self.input.constants:
                self.fixed[name] = self.input.constants[name].value.view()
                self.fixed[name].flags.writeable = False
            elif parameter.default is parameter.empty:
                raise BenchsideError(
                    f'{self.code.file}: {self.code.name} wants "{name}", which is neither a '
                    f'setting nor in "{self.context.upstream[0]}". '
                    f"{suggest(name, [*self.input.fields, *self.input.constants])}"
                )

    def _first_result(self) -> tuple[int, dict[str, Array]]:
        """It decides the layout. It is kept with its row's number, so that no row is done twice."""
        before = 0
        for block in self.context.ahead():
            with self.code.blamed():
                for row in self._usable(block):
                    if result := self._call(block, row):
                        return before + row, result
            before += block.rows
        raise NoResult(f"{self.code.name} returned nothing for any row." if before else "")

    def _usable(self, block: Block) -> list[int]:
        if "masked" in block and "masked" not in self.fields:
            return [int(row) for row in np.flatnonzero(block["masked"] == 0)]
        return list(range(block.rows))

    def _call(self, block: Block, row: int) -> dict[str, Array]:
        """The result by field, each as an array of one row."""
        values = {name: block[name][row : row + 1].copy()[0] for name in self.fields}
        result = self.function(**values, **self.fixed)
        if result is None:
            return {}
        if isinstance(result, tuple):
            raise BenchsideError('Return several values by name: {"area": area, "width": width}.')
        if not isinstance(result, Mapping):
            signal = self.input.signal
            is_like_signal = np.shape(result) == self.input.fields[signal].shape != ()
            result = {signal if is_like_signal else self.code.name: result}
        return {name: as_array([value]) for name, value in result.items()}

    def _column(self, name: str, value: Array) -> Column:
        shape, kind = value.shape[1:], value.dtype.kind
        if isinstance(value[0], str):
            return Column(TEXT)
        if kind not in "biuf":
            raise BenchsideError(f'"{name}" must be a number, an array of numbers, or text.')
        if not shape:  # A first result of 0 does not mean that all will be whole numbers.
            return Column("bool" if kind == "b" else "float64")
        signal = self.input.fields[self.input.signal]
        return Column(value.dtype.name, shape, axes=signal.axes if shape == signal.shape else ())


def _blank(column: Column, rows: int) -> Array:
    """What rows hold that have no result."""
    nothing = {"f": np.nan, "O": ""}.get(column.array_dtype.kind, 0)
    return np.full((rows, *column.shape), nothing, column.array_dtype)
