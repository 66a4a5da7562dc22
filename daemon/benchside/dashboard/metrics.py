"""Prometheus metrics, all from the hub's status. Labels are the configured names and no others."""

import importlib.metadata
import platform
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector

UNDECLARED = "(scripts)"
"""Stands for all the streams that scripts publish under names that are not configured."""

VERSION = importlib.metadata.version("benchside")

# Name, help, and the key in a stream's status.
_STREAM_COUNTERS = [
    ("rows", "Rows written to the journal.", "total_rows"),
    ("journal_bytes", "Bytes written to the journal.", "total_bytes"),
    ("lost_samples", "Samples of known count that a source lost or dropped.", "lost_rows"),
    ("refused_files", "Files that a source refused.", "refusals"),
    ("failed_segments", "Segments on which a stage failed.", "failures"),
]


class StatusCollector(Collector):
    """`status` is None while the hub does not answer."""

    def __init__(self, status: dict[str, Any] | None) -> None:
        self.status = status

    def collect(self) -> Iterator[Metric]:
        build = {"version": VERSION, "python": platform.python_version()}
        yield _gauges("build_info", "The versions at work.", build, {tuple(build.values()): 1})
        yield _gauge("hub_up", "Whether the hub answers.", self.status is not None)
        if self.status is not None:
            yield from _daemon(self.status)
            yield from _streams(self.status)
            yield from _stages(self.status["stages"])


def _daemon(status: dict[str, Any]) -> Iterator[Metric]:
    yield _gauge("paused", "Whether the operator has paused.", status["state"] == "paused")
    yield _gauge("disk_free_bytes", "Free space in the recording folder.", status["free_bytes"])
    yield _gauge("disk_room_bytes", "Of that, what recording may still use.", status["room_bytes"])
    yield _gauge("disk_alarm", "Whether a full disk holds recording up.", bool(status["alarm"]))
    yield _gauge("run_bytes", "The size of the present run.", (status["run"] or {}).get("bytes", 0))
    yield _gauge("runs_unsealed", "Runs that have ended but have no file.", len(status["unsealed"]))
    yield CounterMetricFamily("benchside_runs_sealed", "Files written.", status["runs_sealed"])
    restarts = CounterMetricFamily("benchside_restarts", "Deaths of a process.", labels=["process"])
    for name, process in status["processes"].items():
        restarts.add_metric([name], process["restarts"])
    yield restarts


def _streams(status: dict[str, Any]) -> Iterator[Metric]:
    streams = status["sources"] | status["stages"]
    for name, text, key in _STREAM_COUNTERS:
        totals: dict[str, int] = defaultdict(int)
        for stream, counts in streams.items():
            if key in counts:
                totals[stream if counts["type"] else UNDECLARED] += counts[key]
        family = CounterMetricFamily(f"benchside_{name}", text, labels=["stream"])
        for stream, total in totals.items():
            family.add_metric([stream], total)
        yield family
    sources = {name: source for name, source in status["sources"].items() if source["type"]}
    times = {
        (name,): (s["last_row_ns"] or status["started_ns"]) / 1e9 for name, s in sources.items()
    }
    text = "When a source's last row came, or else when the hub started."
    yield _gauges("last_row_timestamp_seconds", text, ["stream"], times)
    drivers = {(name, source["type"]): 1 for name, source in sources.items()}
    yield _gauges("source_info", "Each source's driver.", ["stream", "driver"], drivers)
    rates = {(name,): source["rate_hz"] for name, source in sources.items() if source["rate_hz"]}
    yield _gauges("sample_rate_hertz", "The rate that a sampled source states.", ["stream"], rates)


def _stages(stages: dict[str, Any]) -> Iterator[Metric]:
    lags = {(name,): stage["lag_s"] for name, stage in stages.items()}
    yield _gauges("stage_lag_seconds", "How long a stage has been behind.", ["stream"], lags)
    text = "Time in a stage's own code, for each call."
    duration = SummaryMetricFamily("benchside_stage_duration_seconds", text, labels=["stream"])
    for name, stage in stages.items():
        duration.add_metric([name], stage["calls"], stage["busy_s"])
    yield duration


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"benchside_{name}", text, value)


def _gauges(name: str, text: str, labels: Any, values: dict[Any, Any]) -> Metric:
    family = GaugeMetricFamily(f"benchside_{name}", text, labels=list(labels))
    for key, value in values.items():
        family.add_metric(key, value)
    return family
