"""Running a driver in a thread, and the suite that every driver must pass."""

import itertools
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest

from benchside.streams import BenchsideError, Block, MemoryOutlet, Message, Segment, Status
from benchside.streams.driver import Driver
from benchside.streams.outlet import Memo

TIMEOUT_S = 60.0


class Killed(BaseException):
    """Stands for `kill -9`, which no driver may catch."""


class TrialOutlet(MemoryOutlet):
    """Counts rows, and kills the driver when `messages_left` reaches zero."""

    def __init__(self) -> None:
        super().__init__()
        self.total_rows = 0
        self.messages_left = float("inf")

    def messages(self, kind: str) -> list[str]:
        """What the events of one kind say."""
        return [event.message for event in self.events if event.kind == kind]

    def _send(self, message: Message, remember: Memo) -> None:
        if not self.messages_left:
            self.rows = sum(block.rows for block in self._blocks)  # One push can be several blocks.
            raise Killed
        self.messages_left -= 1
        json.dumps([remember and dict(remember), self.layout and dict(self.layout.attributes)])
        super()._send(message, remember)
        if isinstance(message, Block):
            self.total_rows += message.rows


@contextmanager
def running(driver: Driver[Any], out: MemoryOutlet) -> Iterator[Callable[..., None]]:
    """Runs `driver` meanwhile. Gives `until(condition)`, which waits and raises what it raises."""

    def until(condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            if run.done():
                run.result()
                raise AssertionError("The driver returned before it was asked to.")
            assert time.monotonic() < deadline, f"Timed out: {out.state} {out.detail} {out.events}"
            time.sleep(0.005)

    out.stop.clear()
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(driver.run, out)
        try:
            yield until
        finally:
            out.stop.set()
        run.result(TIMEOUT_S)


def assert_same_data(actual: Sequence[Segment], expected: Sequence[Segment]) -> None:
    """All must be equal but the times of arrival."""
    assert [(s.status, s.rows) for s in actual] == [(s.status, s.rows) for s in expected]
    for one, other in zip(actual, expected, strict=True):
        assert one.layout == other.layout
        for name in one.layout.fields.keys() - {"time"}:
            np.testing.assert_array_equal(one[name], other[name], err_msg=name)


class DriverConformance:
    """Subclass this for each driver:

        class TestThermometer(DriverConformance):
            driver = Thermometer
            rows = 20

            @contextmanager
            def instrument(self, folder):
                with SimulatedThermometer() as simulated:
                    yield {"port": simulated.port}

            def absent(self, folder):
                return {"port": str(folder / "no-such-port")}

    A driver that `resumes` subclasses `FileDriverConformance`, which asks more of it.
    """

    driver: ClassVar[type[Driver[Any]]]
    rows: ClassVar[int]
    """How many rows to wait for. A live instrument should give them in a second or so."""
    waits: ClassVar[bool] = True
    """Whether `run` waits for an absent instrument. If it raises, the daemon tries again."""

    def instrument(self, folder: Path) -> AbstractContextManager[Mapping[str, Any]]:
        """Keeps a simulated instrument working, and gives the settings that reach it."""
        raise NotImplementedError

    def absent(self, folder: Path) -> Mapping[str, Any]:
        """The settings of an instrument that is not there."""
        raise NotImplementedError

    def create(self, settings: Mapping[str, Any]) -> Driver[Any]:
        return self.driver(self.driver.settings_type.model_validate(settings))

    def is_through(self, out: TrialOutlet) -> bool:
        return out.total_rows >= self.rows

    def record(self, settings: Mapping[str, Any], out: TrialOutlet) -> list[Segment]:
        with running(self.create(settings), out) as until:
            until(lambda: self.is_through(out))
        if out.layout is not None:
            out.close()
        return out.segments

    def test_settings_survive_being_stored(self, tmp_path: Path) -> None:
        settings = self.create(self.absent(tmp_path)).settings
        assert type(settings).model_validate(settings.model_dump(mode="json")) == settings

    def test_records_and_says_what_it_is_doing(self, tmp_path: Path) -> None:
        out = TrialOutlet()
        with self.instrument(tmp_path) as settings:
            segments = self.record(settings, out)
        assert out.state
        assert not [event for event in out.events if event.level == "error"]
        assert all(s.layout.signal and (s.status == Status.COMPLETE or s.reason) for s in segments)
        times = np.concatenate([segment["time"] for segment in segments])
        assert len(times) >= self.rows
        assert (np.abs(times - time.time_ns()) < 10 * TIMEOUT_S * 1e9).all()

    def test_check_finds_the_instrument_and_leaves_it_usable(self, tmp_path: Path) -> None:
        with self.instrument(tmp_path) as settings:
            findings = list(self.create(settings).check())
            assert findings
            assert all(finding.ok for finding in findings), findings
            assert self.record(settings, TrialOutlet())

    def test_check_says_that_the_instrument_is_absent(self, tmp_path: Path) -> None:
        findings = self.create(self.absent(tmp_path)).check()
        assert [finding.message for finding in findings if not finding.ok]

    def test_waits_for_an_absent_instrument(self, tmp_path: Path) -> None:
        out = TrialOutlet()
        expected = nullcontext() if self.waits else pytest.raises((BenchsideError, OSError))
        with expected, running(self.create(self.absent(tmp_path)), out) as until:
            until(lambda: out.detail and out.events)
        assert not out.total_rows

    def test_returns_when_stopped_before_it_began(self, tmp_path: Path) -> None:
        out = TrialOutlet()
        out.stop.set()
        with self.instrument(tmp_path) as settings, ThreadPoolExecutor(1) as thread:
            thread.submit(self.create(settings).run, out).result(TIMEOUT_S)


class FileDriverConformance(DriverConformance):
    """`instrument` puts finished files, of `rows` rows in all, into the folder it is given."""

    def is_through(self, out: TrialOutlet) -> bool:
        layout = out.layout
        return super().is_through(out) and (layout is None or layout.continuous)

    def files(self, folder: Path) -> list[Path]:
        return sorted(path for path in folder.rglob("*") if path.is_file())

    def read(self, settings: Mapping[str, Any], paths: Sequence[Path]) -> TrialOutlet:
        driver, out = self.create(settings), TrialOutlet()
        assert all(map(driver.accepts, paths))
        driver.read(paths, out)
        assert out.layout is None
        return out

    def test_read_equals_run_and_no_file_is_touched(self, tmp_path: Path) -> None:
        with self.instrument(tmp_path) as settings:
            paths = self.files(tmp_path)
            before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in paths]
            live = self.record(settings, TrialOutlet())
            assert_same_data(live, self.read(settings, paths).segments)
        assert sum(segment.rows for segment in live) == self.rows
        assert self.files(tmp_path) == paths
        assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in paths] == before

    def test_killed_after_every_message_it_gives_the_same(self, tmp_path: Path) -> None:
        assert self.driver.resumes
        with self.instrument(tmp_path) as settings:
            out = TrialOutlet()
            for kills in itertools.count():
                assert kills < 100, "It makes no progress from kill to kill."
                out.messages_left = 1
                with suppress(Killed):
                    self.record(settings, out)
                    break
            assert_same_data(out.segments, self.read(settings, self.files(tmp_path)).segments)

    def test_a_bad_file_is_refused_by_name_and_the_rest_go_on(self, tmp_path: Path) -> None:
        with self.instrument(tmp_path) as settings:
            good = self.files(tmp_path)
            bad = [good[0].with_stem(stem) for stem in ("empty", "noise", "missing")]
            bad[0].touch()
            bad[1].write_bytes(np.random.default_rng(0).bytes(5000))
            out = self.read(settings, bad + good)
            assert_same_data(out.segments, self.read(settings, good).segments)
        refusals = out.messages("refused")
        assert [sum(path.name in text for text in refusals) for path in bad] == [1, 1, 1]
        assert len(refusals) == len(bad)
