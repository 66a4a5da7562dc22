"""Running one stage on segments in memory, and the suite that every stage must pass."""

import dataclasses
import itertools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest

from benchside.journal.log import LogOutlet
from benchside.processing import runner
from benchside.processing.runner import drafts as drafting
from benchside.processing.stage import Stage, StageSettings
from benchside.streams import Array, Block, MemoryOutlet, Segment, Status
from benchside.streams.operator import DECISIONS

Segments = Segment | Sequence[Segment]


def _host(
    stage: type[Stage[Any]],
    settings: StageSettings | Mapping[str, Any],
    segments: Segments,
    streams: Mapping[str, Segments] | None,
    block_rows: int | None,
) -> runner.Host:
    checked = stage.settings_type.model_validate(settings)
    assert isinstance(checked, StageSettings)
    streams = streams or {}
    feeds = {
        name: runner.MemoryFeed([given] if isinstance(given, Segment) else given, block_rows)
        for name, given in {DECISIONS: [], "input": segments, **streams}.items()
    }
    chain = ["output", "input", *(name for name in streams if name not in checked.reads())]
    specs = {
        name: runner.StageSpec(Stage, StageSettings(), parent)
        for name, parent in reversed(list(itertools.pairwise(chain[1:])))
    }
    specs["output"] = runner.StageSpec(stage, checked, "input")
    return runner.Host(specs, feeds.__getitem__)


def run_stage(
    stage: type[Stage[Any]],
    settings: StageSettings | Mapping[str, Any],
    segments: Segments,
    streams: Mapping[str, Segments] | None = None,
    block_rows: int | None = None,
    out: MemoryOutlet | None = None,
) -> list[Segment]:
    """The output of `stage` for the input `segments`, through the daemon's own runner.

    `streams` are those that the stage reads back. Any that its settings do not name count as
    upstream of the input, nearest first. Give `out` to look at its events and last report.
    """
    out = out or MemoryOutlet(source=False)
    runner.run_stage(_host(stage, settings, segments, streams, block_rows), "output", out)
    return out.segments


def assert_same(actual: Sequence[Segment], expected: Sequence[Segment], rtol: float = 1e-5) -> None:
    """Numbers may differ by `rtol` of their array's largest; all else must be equal."""
    assert [(s.status, s.reason, s.rows) for s in actual] == [
        (s.status, s.reason, s.rows) for s in expected
    ]
    for one, other in zip(actual, expected, strict=True):
        assert one.layout.fields == other.layout.fields
        assert one.layout.constants.keys() == other.layout.constants.keys()
        for name in (*one.layout.fields, *one.layout.constants):
            if other[name].dtype.kind == "f":
                scale = np.abs(other[name][np.isfinite(other[name])]).max(initial=0)
                np.testing.assert_allclose(one[name], other[name], 0, rtol * scale, err_msg=name)
            else:
                np.testing.assert_array_equal(one[name], other[name], err_msg=name)


class StageConformance:
    """Subclass this for each stage:

        class TestBandArea(StageConformance):
            stage = BandArea
            settings = {"low": 900, "high": 1000}

            def example(self):
                return Segment(layout, block)

    The example should be small, yet give a result. Override `streams` for a stage that reads back.
    """

    stage: ClassVar[type[Stage[Any]]]
    settings: ClassVar[StageSettings | Mapping[str, Any]] = {}
    rtol: ClassVar[float] = 1e-5

    def example(self) -> Segment:
        raise NotImplementedError

    def streams(self) -> Mapping[str, Segments]:
        return {}

    def _run(self, segments: Segments, block_rows: int | None = None) -> list[Segment]:
        return run_stage(self.stage, self.settings, segments, self.streams(), block_rows)

    def _assert_copes(self, block: Block) -> None:
        """It may have no result and say why, but may not fail, or depend on the split."""
        segment = dataclasses.replace(self.example(), block=block)
        [result] = self._run(segment)
        assert result.status != Status.FAILED, result.reason
        assert_same(self._run(segment, block_rows=3), [result], self.rtol)

    def _floats(self) -> dict[str, Array]:
        return {n: v.copy() for n, v in self.example().block.items() if v.dtype.kind == "f"}

    def test_gives_a_result_and_leaves_its_input_alone(self) -> None:
        example = self.example()
        before = dataclasses.replace(example, block=Block.concatenate([example.block]))
        [result] = self._run(example)
        assert result.status == Status.COMPLETE, result.reason
        assert result.layout.fields or result.layout.constants
        assert_same([example], [before], rtol=0)

    @pytest.mark.parametrize("block_rows", [1, 7, 64])
    def test_any_split_into_blocks_gives_the_same(self, block_rows: int) -> None:
        assert_same(self._run(self.example(), block_rows), self._run(self.example()), self.rtol)

    def test_drafts_change_nothing(self, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.setattr(drafting, "INTERVAL_S", 0)
        monkeypatch.setattr(drafting, "CPU_SHARE", float("inf"))
        example, out = self.example(), MemoryOutlet(source=False)
        host = _host(self.stage, self.settings, example, self.streams(), example.rows // 4 + 1)
        drafts: list[Segment] = []
        host = dataclasses.replace(host, show_draft=lambda _, draft: drafts.append(draft))
        runner.run_stage(host, "output", out)
        assert not [draft.reason for draft in drafts if draft.status == Status.FAILED]
        assert_same(out.segments, self._run(example), self.rtol)

    @pytest.mark.parametrize("share", [0, 0.5, 1])
    def test_a_restart_gives_the_same(self, share: float) -> None:
        [whole] = self._run(self.example())
        with tempfile.TemporaryDirectory() as folder:
            before = LogOutlet(Path(folder, "stream"), source=False)
            before.open(whole.layout)
            before.push(whole.block.take(slice(int(whole.rows * share))))
            after = LogOutlet(Path(folder, "stream"), source=False)
            host = _host(self.stage, self.settings, self.example(), self.streams(), 16)
            runner.run_stage(host, "output", after)
            [stored] = after.log.segments
            assert stored.close is not None
            block = Block.concatenate([stored.layout.empty(), *stored.blocks()])
        resumed = Segment(stored.layout, block, stored.close.status, stored.close.reason)
        assert_same([resumed], [whole], self.rtol)

    def test_settings_survive_being_stored(self) -> None:
        settings = self.stage.settings_type.model_validate(self.settings)
        assert self.stage.settings_type.model_validate(settings.model_dump(mode="json")) == settings

    def test_no_rows(self) -> None:
        self._assert_copes(self.example().block.take(slice(0)))

    def test_one_row(self) -> None:
        self._assert_copes(self.example().block.take(slice(1)))

    @pytest.mark.parametrize("every", [1, 5])
    def test_nan_rows(self, every: int) -> None:
        floats = self._floats()
        for values in floats.values():
            values[::every] = np.nan
        self._assert_copes(self.example().block.replace(**floats))

    def test_constant_input(self) -> None:
        ones = {name: np.ones_like(values) for name, values in self._floats().items()}
        self._assert_copes(self.example().block.replace(**ones))
