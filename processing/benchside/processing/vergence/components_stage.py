"""The stage `vergence_components`."""

from collections import Counter
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from benchside.processing.signals.arrays import bridge
from benchside.processing.stage import Fit, FitSettings, NoResult
from benchside.processing.vergence.components import DualModeComponents, Method
from benchside.processing.vergence.ensemble import SHAPES
from benchside.processing.vergence.measures import main_sequence, outliers
from benchside.streams import TEXT, Array, Block, Column, Constant, Layout, Segment
from benchside.streams.operator import ACCEPT, DECISIONS, overruled

CURVES = {
    "transient": "The preprogrammed component",
    "sustained": "The feedback component",
    "mean": "The mean response",
    "std": "The standard deviation of the responses",
    "transient_low": "2.5th percentile of the bootstrap",
    "transient_high": "97.5th percentile of the bootstrap",
    "sustained_low": "2.5th percentile of the bootstrap",
    "sustained_high": "97.5th percentile of the bootstrap",
}
MEASURES = ("amplitude", "latency", "peak_velocity", "settling_time", "gain")
FIELDS = {
    "condition": Column(TEXT),
    "resolved": Column("bool", description="Whether the data support a transient component"),
    "reason": Column(TEXT, description="Why they do not"),
    "trials": Column("int32", description="The clean trials that were used"),
    "outliers": Column("int32", description="Accepted trials left out as unlike the rest"),
    "scree": Column("float32", (SHAPES,), "deg^2", ("eigenvalue_number",)),
    "main_sequence": Column("float32", unit="1/s", description="Peak velocity over amplitude"),
}


class VergenceComponentsSettings(FitSettings):
    over: Literal["segment", "run"] = Field(
        "run",
        description="`segment` keeps files apart, as when each is another subject. An outage "
        "starts a segment too.",
    )
    min_trials: int = Field(25, ge=3, description="The clean trials that a condition needs.")
    method: Method = Field("regression", description="How the components are told apart.")
    align: bool = Field(False, description="Shift the responses to a common latency first.")
    bootstrap: int = Field(200, ge=0, le=10_000, description="Resamples for the bands; 0 for none.")
    mirror: bool = Field(True, description="ICA: append each response negated.")
    fit_from_s: float = Field(0.0, ge=0, description="ICA: find the unmixing from this time on.")
    early_rotation: bool = Field(True, description="ICA: rotate the start to be non-negative.")

    @model_validator(mode="after")
    def _suits_method(self) -> Self:
        changed = not self.mirror or self.fit_from_s or not self.early_rotation
        if changed and self.method not in ("fastica", "jade"):
            raise ValueError(
                'mirror, fit_from_s and early_rotation need method "fastica" or "jade"'
            )
        return self

    def reads(self) -> tuple[str, ...]:
        return (DECISIONS,)


class VergenceComponents(Fit[VergenceComponentsSettings]):
    """One row for each condition that has enough clean trials."""

    def open(self, layout: Layout) -> None:
        self.curve = layout.column("vergence")
        self.input = layout
        self.blocks = [layout.empty()]
        self._fitted: dict[str, tuple[bytes, dict[str, Any]]] = {}

    def update(self, block: Block) -> None:
        self.blocks.append(block)

    def result(self) -> Segment:
        trials = self._overruled(Block.concatenate(self.blocks))
        usable = trials["accepted"] & np.isfinite(trials["vergence"]).all(axis=1)
        rows, too_few = [], {}
        for condition in sorted(set(trials["condition"][usable])):
            accepted = trials.take(usable & (trials["condition"] == condition))
            # The first trials had none before them to be compared with.
            outlines = accepted["vergence"][:, ::4]
            clean = accepted.take(accepted["by_operator"] | ~outliers(outlines, outlines))
            if clean.rows >= self.settings.min_trials:
                rows.append(self._row(clean) | {"outliers": accepted.rows - clean.rows})
            else:
                too_few[condition] = clean.rows

        sentences = [_summary(row) for row in rows]
        if too_few or not rows:
            counts = " and ".join(f"{name} has {count}" for name, count in too_few.items()) or "0"
            needed = self.settings.min_trials
            sentences.append(f"Too few clean trials: {counts} of the {needed} needed.")
        used = sum(too_few.values()) + sum(row["trials"] for row in rows)
        message = " ".join([*sentences, *_rejections(trials, int(usable.sum()) - used)])
        self.context.report(message)
        if not rows:
            raise NoResult(message)
        layout = self._layout().with_attributes(method=self.settings.method, too_few=too_few)
        return Segment(layout, Block({name: [row[name] for row in rows] for name in layout.fields}))

    def _overruled(self, trials: Block) -> Block:
        """A trial that the operator accepted may need its gaps bridged, and a condition."""
        trials = overruled(trials, self.context.everything(DECISIONS), self.context.upstream[0])
        kept = trials["verdict"] == ACCEPT
        vergence = trials["vergence"].copy()
        for row in np.flatnonzero(kept & np.isfinite(vergence).any(axis=1)):
            vergence[row] = bridge(vergence[row])
        # A trial that showed no response has no direction of its own.
        ways = np.where(vergence[:, -1] < 0, "divergence", "convergence")
        condition = np.where(trials["condition"] == "", ways, trials["condition"])
        return trials.replace(vergence=vergence, condition=condition, by_operator=kept)

    def _row(self, clean: Block) -> dict[str, Any]:
        """A new trial changes one condition at most, so the others are not fitted again."""
        condition, which = clean["condition"][0], clean["time"].tobytes()
        if condition not in self._fitted or self._fitted[condition][0] != which:
            self._fitted[condition] = which, self._fit(clean)
        return self._fitted[condition][1]

    def _fit(self, clean: Block) -> dict[str, Any]:
        options = self.settings.model_dump(exclude={"over", "min_trials", "bootstrap"})
        fit = DualModeComponents(self.input.attributes["rate_hz"], **options).fit(clean["vergence"])
        bands = np.full((4, len(fit.mean_)), np.nan)
        if self.settings.bootstrap:
            bands = fit.bands(self.settings.bootstrap).reshape(bands.shape)
        curves = (fit.transient_, fit.sustained_, fit.mean_, fit.std_, *bands)
        return {
            **dict(zip(CURVES, curves, strict=True)),
            **{name: _median(clean[name]) for name in MEASURES},
            "condition": clean["condition"][0],
            "resolved": fit.resolved_,
            "reason": fit.doubt_,
            "trials": clean.rows,
            "scree": fit.scree_,
            "main_sequence": main_sequence(clean["amplitude"], clean["peak_velocity"]),
        }

    def _layout(self) -> Layout:
        curves = {name: replace(self.curve, description=text) for name, text in CURVES.items()}
        medians = {
            name: replace(self.input.column(name), description="The median of the clean trials")
            for name in MEASURES
        }
        constants = {**self.input.constants, "eigenvalue_number": Constant(np.arange(SHAPES) + 1)}
        return Layout({**curves, **FIELDS, **medians}, constants, self.input.attributes)


def _median(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan


def _summary(row: dict[str, Any]) -> str:
    start = f"{row['condition']}: {row['trials']} clean trials"
    if not row["resolved"]:
        return f"{start}; unresolved, since {row['reason']}."
    peak = np.abs(row["transient"]).argmax()
    spread_deg = (row["transient_high"][peak] - row["transient_low"][peak]) / 2
    spread = f" ± {spread_deg:.2f}°" if np.isfinite(spread_deg) else ""
    return f"{start}; the transient peaks at {abs(row['transient'][peak]):.2f}°{spread}."


def _rejections(trials: Block, late_outliers: int) -> list[str]:
    reasons = Counter(trials["reason"][~trials["accepted"]]) + Counter(outlier=late_outliers)
    tally = ", ".join(f"{reason} {count}" for reason, count in reasons.most_common())
    return [f"Rejected: {tally}."] if reasons else []
