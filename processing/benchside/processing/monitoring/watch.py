"""Judging each row as it comes, and learning only from those that were in order."""

import copy
from statistics import NormalDist
from typing import Literal

import numpy as np

from benchside.processing.monitoring.chart import ControlChart, residuals
from benchside.processing.monitoring.recursive import RecursiveICA
from benchside.streams import Array, Block

BATCH_ROWS = 50
ALARM_COUNT, ALARM_WINDOW = 5, 10
CALM_ROWS = 30
# The first chart rests on few rows and never improves, so its limits are this much wider.
ANCHOR_DEVIATIONS = 1.5


class Watch:
    """Starts from rows of the `normal` process. The results do not depend on how later rows come.

    A chart that keeps learning takes a slow enough drift for normal. So if `anchored`, rows must
    also stay near the normal itself. With `autoscale`, each channel counts by its normal spread.
    """

    def __init__(
        self,
        normal: Array,
        n_components: int = 3,
        forgetting: float = 0.9999,
        confidence: float = 0.999,
        method: Literal["pca", "ica"] = "pca",
        *,
        anchored: bool = True,
        autoscale: bool = False,
    ) -> None:
        self._scale = _spread(normal) if autoscale else np.ones(normal.shape[1])
        normal = normal / self._scale
        self.chart = ControlChart(n_components, forgetting).fit(normal)
        self.anchor = copy.deepcopy(self.chart) if anchored else None
        self.ica = None
        if method == "ica":
            self.ica = RecursiveICA(self.chart.pca).partial_fit(normal[self.chart.usual_])
        self.in_alarm = False
        self._deviations = NormalDist().inv_cdf(confidence)
        # A bit for each of the last rows that was over a limit, the newest lowest.
        self._recent = 0
        self._batch: list[Array] = []
        self._batch_rows = 0
        self._batch_is_calm = True

    def judge(self, rows: Array) -> Block:
        """Takes one or more finite rows. `drift` is over 1 for one that is over a limit."""
        first = BATCH_ROWS - self._batch_rows
        parts = np.split(rows, range(first, len(rows), BATCH_ROWS))
        return Block.concatenate([self._judge(part / self._scale) for part in parts])

    def farthest_channel(self, row: Array) -> int:
        """The channel that does most to put `row` over a limit."""
        chart, scaled = self.anchor or self.chart, row[None] / self._scale
        [(t2, q)] = chart.statistics(scaled) / chart.limits(self._deviations)
        away = residuals(chart.pca, scaled) if q > t2 else scaled - chart.pca.mean_
        return int(np.abs(away).argmax())

    def _judge(self, rows: Array) -> Block:
        statistics, limits = self.chart.statistics(rows), self.chart.limits(self._deviations)
        drift = (statistics / limits).max(axis=1)
        if self.anchor:
            wide = self.anchor.limits(self._deviations + ANCHOR_DEVIATIONS)
            drift = np.maximum(drift, (self.anchor.statistics(rows) / wide).max(axis=1))
        verdicts = Block(
            scores=(self.ica or self.chart.pca).transform(rows),
            t2=statistics[:, 0],
            t2_limit=np.full(len(rows), limits[0]),
            q=statistics[:, 1],
            q_limit=np.full(len(rows), limits[1]),
            drift=drift,
            alarm=[self._alarm(over) for over in (drift > 1).tolist()],
        )
        self._batch.append(rows[drift <= 1])
        self._batch_rows += len(rows)
        self._batch_is_calm &= not verdicts["alarm"].any()
        if self._batch_rows == BATCH_ROWS:
            self._learn()
        return verdicts

    def _alarm(self, over: bool) -> bool:
        self._recent = (self._recent << 1 | over) % 2**CALM_ROWS
        is_run = (self._recent % 2**ALARM_WINDOW).bit_count() >= ALARM_COUNT
        self.in_alarm = is_run or (self.in_alarm and self._recent > 0)
        return self.in_alarm

    def _learn(self) -> None:
        rows = np.concatenate(self._batch)
        if self._batch_is_calm and len(rows):
            self.chart.partial_fit(rows)
            if self.ica:
                self.ica.partial_fit(rows)
        self._batch, self._batch_rows, self._batch_is_calm = [], 0, True


def _spread(rows: Array) -> Array:
    """Each channel's standard deviation, without the strays. It is 1 for a constant channel."""
    trimmed = np.clip(rows, *np.quantile(rows, [0.02, 0.98], axis=0, method="nearest"))
    spread = np.where(np.ptp(trimmed, axis=0), trimmed.std(0, float), rows.std(0, float))
    return np.where(np.ptp(rows, axis=0), spread, 1)
