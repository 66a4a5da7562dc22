"""The interface of a stage, which turns each segment of one stream into a segment of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Protocol, TypeVar

from pydantic import Field

from benchside.streams import BenchsideError, Block, Layout, Segment
from benchside.streams.settings import Configurable, Settings


class NoResult(BenchsideError):
    """The input is sound but gives no result, as with too few rows. The output is `skipped`.

    The message is stored as the reason and shown to the user. Give none where nobody would expect a
    result, as with the components of a single spectrum.
    """


class Context(Protocol):
    """A stage's view of its run.

    It may read its input, the streams upstream of that, and those that its settings' `reads` name.
    A read waits until the stream has got far enough, so the answer never depends on timing.
    """

    @property
    def upstream(self) -> Sequence[str]:
        """The stage's input, that stream's input, and so on back to the source."""

    def layout(self, stream: str) -> Layout:
        """The layout of the segment of `stream` that corresponds to the one being processed."""

    def replay(self, stream: str) -> Iterator[Block]:
        """The rows of that segment, a few megabytes at a time, as many as this stage has had."""

    def ahead(self) -> Iterator[Block]:
        """The input segment's rows from the first, as they come, for an `open` that must look."""

    def between(self, stream: str, start_ns: int, stop_ns: int) -> Segment:
        """The rows with `start_ns <= time < stop_ns`, all from one segment.

        If that segment begins or ends inside the range, the result is short, and has the status and
        reason of the break. If the stream has no segment at all, its layout has no fields.
        """

    def everything(self, stream: str) -> Block:
        """All of the run's rows of a small stream with one layout, such as `decisions`.

        It waits for the run to end. A draft gets those so far, and is redone when there are more.
        """

    def report(self, message: str, *, quiet: bool = False) -> None:
        """Tells the operator how it is going, in the log and in `benchside status`. Not stored.

        One that is `quiet`, or comes from a draft, stays out of the log.
        """

    def warn(self, kind: str, message: str) -> None:
        """Records a warning in the run, and shows it in the log and in `benchside status`."""


class StageSettings(Settings):
    def reads(self) -> tuple[str, ...]:
        """The streams that the stage reads back, other than those upstream of it."""
        return ()


class FitSettings(StageSettings):
    over: Literal["segment", "run"] = Field(
        "segment",
        description="Fit each segment, or all of a run's segments that have equal fields and "
        "constants. With `run`, rows gain a field `segment` that says where they came from.",
    )


StageSettingsT = TypeVar("StageSettingsT", bound=StageSettings)
FitSettingsT = TypeVar("FitSettingsT", bound=FitSettings)


class Stage(Configurable[StageSettingsT]):
    """Found by its entry point in the group `benchside.stages`.

    Each input segment gets a fresh instance. The output must not depend on how the rows were split
    into blocks. Blocks are never empty, and must not be changed in place. An exception closes the
    output as failed, with its message as the reason.
    """

    def __init__(self, settings: StageSettingsT, context: Context) -> None:
        super().__init__(settings)
        self.context = context

    @classmethod
    def prepare(cls, settings: StageSettingsT) -> None:
        """Loads compiled code or a model when the daemon starts, so that no row waits for it."""


class Transform(Stage[StageSettingsT], ABC):
    """A stage whose rows are final at once."""

    stateless: ClassVar[bool] = False
    """Whether each row gives one row, whatever came before. A restart then needs no replay."""

    @abstractmethod
    def open(self, layout: Layout) -> Layout:
        """Takes the input's layout and returns the output's."""

    @abstractmethod
    def process(self, block: Block) -> Block:
        """Returns any number of rows. `Block()` stands for none."""

    def flush(self) -> Block:
        """Returns the rows that were held back to look ahead, at the end of the segment."""
        return Block()


class Fit(Stage[FitSettingsT], ABC):
    """A stage whose result depends on all rows. It gives drafts while they arrive."""

    @abstractmethod
    def open(self, layout: Layout) -> None:
        """Takes the input's layout."""

    @abstractmethod
    def update(self, block: Block) -> None:
        """Takes the next rows."""

    @abstractmethod
    def result(self) -> Segment:
        """The result for the rows so far. Changes no state, since drafts call it at any time."""
