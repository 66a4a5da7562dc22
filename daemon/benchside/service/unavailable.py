"""Stand-ins for drivers and stages that cannot be loaded. They take any settings, and say why."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict

from benchside.processing.stage import Stage, StageSettings, Transform
from benchside.streams import BenchsideError, Block, Layout, Outlet
from benchside.streams.driver import Driver, Finding


class AnySettings(StageSettings):
    model_config = ConfigDict(extra="allow")


class Unavailable:
    reason: ClassVar[str]


class _Driver(Driver[AnySettings], Unavailable):
    def run(self, out: Outlet) -> None:
        raise BenchsideError(self.reason)

    def check(self) -> Iterator[Finding]:
        yield Finding(False, self.reason)

    def read(self, paths: Iterable[Path], out: Outlet) -> None:
        raise BenchsideError(self.reason)


class _Stage(Transform[AnySettings], Unavailable):
    @classmethod
    def prepare(cls, settings: StageSettings) -> None:
        raise BenchsideError(cls.reason)

    def open(self, layout: Layout) -> Layout:
        raise BenchsideError(self.reason)

    def process(self, block: Block) -> Block:
        raise BenchsideError(self.reason)


def unavailable_driver(reason: str) -> type[Driver[Any]]:
    return type("UnavailableDriver", (_Driver,), {"reason": reason})


def unavailable_stage(reason: str) -> type[Stage[Any]]:
    return type("UnavailableStage", (_Stage,), {"reason": reason})
