"""A daemon that records all three instruments and a script, each through its usual stages."""

import contextlib
import math
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w

from benchside.cli import templates
from benchside.client import connect
from benchside.simulators.skalar.adc import Dataq, TextBoard
from benchside.simulators.skalar.device import Device, Faults
from campaign import instruments
from campaign.checker import Seals, check
from campaign.comparison import compare_with_analyze
from campaign.daemon import PATIENCE_S, Daemon, wait_for
from campaign.scenario import Outcome
from campaign.truth import Array, Truth

TEMPLATES = {"raman": "raman", "camera": "histology", "eye": "vergence"}
EYE_SETTINGS: dict[str, dict[str, Any]] = {
    "text": {"columns": ["counter", "left", "right", "trigger", "lap", "step"]},
    "dataq": {"channels": {"left": 0, "right": 1, "lap": 2, "step": 3, "trigger": "D0"}},
}


@dataclass(frozen=True)
class Load:
    """What is recorded, and the seconds between one map, image, push or mark and the next."""

    sources: tuple[str, ...] = ("raman", "camera", "eye")  # The script "probe" always publishes.
    stages: bool = True
    map_s: float = 2.0
    map_points: int = 60
    map_growth_s: float = 0  # With it, the driver follows each map's file as it grows.
    image_s: float = 0.5
    push_s: float = 0.02
    mark_s: float = 0.5
    marks_per_run: int = 10
    eye_speed: float = 10
    eye_protocol: str = "text"
    most_maps_waiting: float = math.inf  # To be sealed. Past it, all but the script slow down.


class Rig:
    """Starts with its `with` block, and leaves no process behind. `tables` add to the TOML."""

    def __init__(
        self,
        folder: Path,
        seed: int,
        load: Load | None = None,
        tables: Mapping[str, Mapping[str, Any]] | None = None,
        patches: Sequence[str] = (),
    ) -> None:
        self.folder, self.seed, self.load = folder, seed, load or Load()
        self.tables = tables or {}
        self.runs: Path = folder / self.tables.get("recording", {}).get("folder", "runs")
        self.daemon = Daemon(folder / "benchside.toml", patches)
        self.truth = Truth()
        self.seals = Seals(self.runs)
        signals = instruments.NumberedSignals.recorded(seed)
        self.truth.eye = {name: signals.channels[name] for name in ("left", "right", "trigger")}
        adc = TextBoard(signals) if self.load.eye_protocol == "text" else Dataq(signals)
        faults = Faults(burst_s=0.016)
        self.eye = Device(
            adc, instruments.Cable(self._is_behind), faults, speed=self.load.eye_speed, repeat=True
        )
        self._errors: list[str] = []
        self._actors: list[threading.Thread] = []
        self._resting, self._ended = threading.Event(), threading.Event()
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            cleanup.enter_context(self.eye)
            for ending in (self.daemon.kill, self._resting.set, self._ended.set):
                cleanup.callback(ending)
            self.daemon.config.write_text(tomli_w.dumps(self._configuration()), encoding="utf-8")
            self.daemon.start()
            self._begin()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def rest(self) -> None:
        """Stops the script and the saving of files. The eye goes on."""
        self._resting.set()
        for actor in self._actors:
            actor.join(PATIENCE_S)

    def new_run(self) -> None:
        with connect(self.daemon.config, timeout_s=PATIENCE_S) as lab:
            lab.new_run()

    def await_rows(self, **more: int) -> None:
        """Waits until the hub has taken so many more rows of each of these sources."""

        def rows() -> Array:
            sources = wait_for(self.daemon.status, "the hub")["sources"]
            return np.array([sources.get(name, {}).get("total_rows", 0) for name in more])

        goal = rows() + list(more.values())
        wait_for(lambda: (rows() >= goal).all(), f"rows of {list(more)}")

    def finish(self, compared: int = 3, may_lose: Mapping[str, Array] | None = None) -> Outcome:
        """Lets the daemon catch up, stops it and checks its files, `compared` against `analyze`.

        `may_lose` numbers those acknowledged rows of "eye" and "probe" that a power cut excuses.
        """
        self.rest()
        try:
            wait_for(self._has_caught_up, "all files to be taken and all runs to be sealed")
        except TimeoutError as error:
            self._errors.append(str(error))
        self.daemon.stop()
        while self._has_journals():  # On a busy machine the stop leaves sealing to the next start.
            self.daemon.start()
            wait_for(lambda: self.daemon.status().get("unsealed") == [], "recovery")
            self.daemon.stop()
        self._ended.set()
        outcome = check(self.seals, self.truth, may_lose or {})
        if self.load.stages:
            compare_with_analyze(self.runs, compared, self.seed, self.daemon.env, outcome)
        outcome.violations += self._errors
        return outcome

    def _configuration(self) -> dict[str, Any]:
        tables: dict[str, Any] = {"sources": {"probe": {"driver": "script"}}, "stages": {}}
        tables["recording"] = {"run_per": "raman"} if "raman" in self.load.sources else {}
        for name in self.load.sources:
            template = templates.tables(TEMPLATES[name])
            source = tables["sources"][name] = template["sources"][name]
            tables["stages"] |= template["stages"] if self.load.stages else {}
            if name == "eye":
                source |= {"port": self.eye.link.port, "protocol": self.load.eye_protocol}
                source |= {"rate_hz": 200, **EYE_SETTINGS[self.load.eye_protocol]}
            else:
                (self.folder / source["folder"]).mkdir(exist_ok=True)
        if self.load.map_growth_s:
            tables["sources"]["raman"] |= {"mode": "growing", "quiet_s": 0.3}
        for name, table in self.tables.items():
            tables[name] = {**tables.get(name, {}), **table}
        return tables

    def _begin(self) -> None:
        truth, load, seed = self.truth, self.load, self.seed
        self._act(self._client(instruments.publish, seed), load.push_s)
        self._act(self._held(self._client(instruments.operate, load.marks_per_run)), load.mark_s)
        if "raman" in load.sources:
            exports = self.folder / "exports"
            maps = instruments.save_maps(truth, exports, load.map_points, load.map_growth_s, seed)
            self._act(self._held(maps), load.map_s)
        if "camera" in load.sources:
            images = instruments.save_images(truth, self.folder / "images", seed)
            self._act(self._held(images), load.image_s)
        if "eye" in load.sources:
            self._act(self._client(instruments.witness), 0.05)
        self._thread(self.seals.watch(), 0.02, self._ended)

    def _client(self, role: Callable[..., instruments.Steps], *arguments: int) -> instruments.Steps:
        with connect(self.daemon.config, timeout_s=math.inf) as lab:
            yield from role(self.truth, lab, *arguments)

    def _is_behind(self) -> bool:
        return len({*self.truth.maps} - self.seals.files_taken()) > self.load.most_maps_waiting

    def _held(self, steps: instruments.Steps) -> instruments.Steps:
        """Keeps a machine that is too slow for the load from falling ever further behind."""
        with contextlib.closing(steps):
            for _ in steps:
                yield
                while self._is_behind():
                    yield

    def _act(self, steps: instruments.Steps, pause_s: float) -> None:
        self._actors.append(self._thread(steps, pause_s, self._resting))

    def _thread(
        self, steps: instruments.Steps, pause_s: float, until: threading.Event
    ) -> threading.Thread:
        def act() -> None:
            try:
                with contextlib.closing(steps):
                    for _ in steps:
                        if until.wait(pause_s):
                            break
            except Exception:
                self._errors.append(traceback.format_exc())

        (thread := threading.Thread(target=act, daemon=True)).start()
        return thread

    def _has_caught_up(self) -> bool:
        """Ends the run, and tells whether the sealed files then name every map and image."""
        status = self.daemon.status()
        if not status or status["unsealed"]:
            return False
        if self.seals.files_taken() >= {*self.truth.maps, *self.truth.images}:
            return True
        if status["sources"].get("camera", {}).get("rows"):
            self.new_run()
        return False

    def _has_journals(self) -> bool:
        return any(self.runs.glob(".benchside/journals/*/stream.*"))
