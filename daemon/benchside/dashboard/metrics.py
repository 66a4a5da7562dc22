"""Prometheus metrics, all from the hub's status.

They need no secret, so they hold no text but the names in the configuration. That also keeps the
number of series fixed, whatever scripts publish and however runs are named.
"""

import importlib.metadata
import platform
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    InfoMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector

from benchside.journal.plan import SCRIPT

Status: TypeAlias = Mapping[str, Any]

BUILD = {"version": importlib.metadata.version("benchside"), "python": platform.python_version()}
UNSEALED_STATES = ("finishing", "recovering", "ready")


class StatusCollector(Collector):
    """`status` is None while the hub does not answer."""

    def __init__(self, status: Status | None) -> None:
        self.status = status

    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("benchside_build", "The versions at work.", BUILD)
        yield _gauge("hub_up", "Whether the hub answers.", self.status is not None)
        if (status := self.status) is None:
            return
        sources = {name: source for name, source in status["sources"].items() if source["type"]}
        yield from _daemon(status)
        yield from _runs(status)
        yield from _streams(sources | status["stages"])
        yield from _sources(sources, status["processes"])
        yield from _silences(sources, status)
        yield from _stages(status["stages"])


def _daemon(status: Status) -> Iterator[Metric]:
    uptime_s = (status["time_ns"] - status["started_ns"]) / 1e9
    yield _gauge("hub_uptime_seconds", "How long the hub has been counting.", uptime_s)
    yield _gauge("paused", "Whether the operator has paused.", status["state"] == "paused")
    yield _gauge("disk_free_bytes", "Free space in the recording folder.", status["free_bytes"])
    yield _gauge("disk_room_bytes", "Free space that recording may use.", status["room_bytes"])
    yield _gauge("disk_full", "Whether a full disk holds recording up.", bool(status["alarm"]))
    restarts = _each(status["processes"], "restarts")
    yield _counters("restarts", "Restarts after a process died or hung.", restarts, "process")


def _runs(status: Status) -> Iterator[Metric]:
    yield _gauge("run_bytes", "The size of the present run.", (status["run"] or {}).get("bytes", 0))
    yield CounterMetricFamily("benchside_runs_sealed", "Files written.", status["runs_sealed"])
    unsealed = {
        state: [run["number"] for run in status["unsealed"] if run["state"] == state]
        for state in UNSEALED_STATES
    }
    counts = {state: len(numbers) for state, numbers in unsealed.items()}
    yield _gauges("runs_unsealed", "Runs that have ended but have no file.", counts, "state")
    oldest = {state: min(numbers, default=0) for state, numbers in unsealed.items()}
    yield _gauges("oldest_unsealed_run", "The oldest such run's number, or 0.", oldest, "state")


def _streams(streams: Status) -> Iterator[Metric]:
    yield _counters("rows", "Rows written to the journal.", _each(streams, "total_rows"))
    yield _counters("journal_bytes", "Bytes written to the journal.", _each(streams, "total_bytes"))
    text = "Warnings and errors that a stream recorded."
    warnings = CounterMetricFamily("benchside_warnings", text, labels=["stream", "kind"])
    for name, stream in streams.items():
        # Starting from 0 lets Prometheus see the first drift as an increase.
        expected = {"drift": 0} if stream["type"] == "monitor" else {}
        for kind, count in (expected | stream["warnings"]).items():
            warnings.add_metric([name, kind], count)
    yield warnings


def _sources(sources: Status, processes: Status) -> Iterator[Metric]:
    drivers = InfoMetricFamily("benchside_source", "Each source's driver.", labels=["stream"])
    for name, source in sources.items():
        drivers.add_metric([name], {"driver": source["type"]})
    yield drivers
    troubled = {
        name: _is_troubled(source, processes.get(f"source:{name}", {}))
        for name, source in sources.items()
    }
    yield _gauges("source_trouble", "Whether a driver is unable to work.", troubled)
    rates = {name: _expected_rate_hz(source) for name, source in sources.items()}
    yield _gauges("sample_rate_hertz", "The rate that a source has stated, or 0.", rates)
    yield _counters(
        "lost_samples", "Samples stored as NaN or dropped.", _each(sources, "lost_rows")
    )
    yield _counters("refused_files", "Files that could not be read.", _each(sources, "refusals"))


def _is_troubled(source: Status, process: Status) -> bool:
    """Scripts come and go. A driver whose process is dead still has the state that it last gave."""
    return source["type"] != SCRIPT and (source["in_trouble"] or not process.get("pid"))


def _expected_rate_hz(source: Status) -> float:
    ended = "no writer" if source["type"] == SCRIPT else "finished"
    return 0 if source["state"] == ended else float(source["rate_hz"])


def _silences(sources: Status, status: Status) -> Iterator[Metric]:
    last_ns = _each(sources, "last_row_ns")
    times_s = {name: time_ns / 1e9 for name, time_ns in last_ns.items()}
    yield _gauges("last_row_timestamp_seconds", "When the last row came, or 0.", times_s)
    # By the hub's clock alone, since that of an offline PC may be minutes from Prometheus's.
    silences_s = {
        name: (status["time_ns"] - (time_ns or status["started_ns"])) / 1e9
        for name, time_ns in last_ns.items()
    }
    yield _gauges("silence_seconds", "Time since the last row, or the hub's start.", silences_s)


def _stages(stages: Status) -> Iterator[Metric]:
    yield _gauges("stage_lag_seconds", "How long a stage has been behind.", _each(stages, "lag_s"))
    yield _counters("stage_failures", "Segments that a stage failed on.", _each(stages, "failures"))
    text = "Time in a stage's own code, for each call."
    duration = SummaryMetricFamily("benchside_stage_duration_seconds", text, labels=["stream"])
    for name, stage in stages.items():
        duration.add_metric([name], stage["calls"], stage["busy_s"])
    yield duration


def _each(parts: Status, key: str) -> dict[str, float]:
    return {name: part[key] for name, part in parts.items()}


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"benchside_{name}", text, value)


def _gauges(name: str, text: str, values: Mapping[str, float], label: str = "stream") -> Metric:
    return _filled(GaugeMetricFamily(f"benchside_{name}", text, labels=[label]), values)


def _counters(name: str, text: str, values: Mapping[str, float], label: str = "stream") -> Metric:
    return _filled(CounterMetricFamily(f"benchside_{name}", text, labels=[label]), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
