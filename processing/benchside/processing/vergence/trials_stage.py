"""The stage `vergence_trials`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import (
    Field,
    PositiveFloat,
    TypeAdapter,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
)

from benchside.processing.signals.arrays import resample
from benchside.processing.signals.trials_stage import ONSET_FIELDS, TrialSettings, time_axis
from benchside.processing.stage import Transform
from benchside.processing.vergence.artifacts import SHORTEST_BLINK_S
from benchside.processing.vergence.calibration import Calibration
from benchside.processing.vergence.trials import Trial, TrialJudge
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Layout, Segment
from benchside.streams.settings import ConfigPath

# Every trial has the paper's rate, whatever the tracker's, so that all of a run's can be averaged.
RATE_HZ = 200.0
BEFORE_S = np.arange(-100, 0) / RATE_HZ

FIELDS = {
    **ONSET_FIELDS,
    "condition": Column(TEXT, description="The direction, and the label or size of the step"),
    "accepted": Column("bool"),
    "reason": Column(TEXT, description="Why the trial was rejected"),
    "detail": Column(TEXT, description="What was seen, and when"),
    "amplitude": Column("float32", unit="deg"),
    "latency": Column("float32", unit="s"),
    "peak_velocity": Column("float32", unit="deg/s"),
    "settling_time": Column("float32", unit="s", description="From the step, to within 5%"),
    "gain": Column("float32", description="Amplitude over step. NaN unless both are known"),
    "scaling": Column(TEXT, description="Degrees are: as recorded, calibrated, or per response"),
    "lost_samples": Column("int32", description="Gaps under 20 ms are bridged by a line"),
}


class VergenceTrialsSettings(TrialSettings):
    eye: str = Field("eye", description="The stream with the fields `left` and `right`.")
    duration_s: float = Field(2.0, ge=0.5, le=20, description="Of a response, from the step.")
    step_deg: PositiveFloat | None = Field(
        None, description="The size of the step. A target channel in degrees gives it too."
    )
    calibration: Annotated[Calibration, WithJsonSchema({"format": "path"})] | None = Field(
        None,
        description="A file from `benchside calibrate`. Without one, each response in volts is "
        "scaled to the step, or to 4° if that is not known, and has no gain.",
    )
    max_saccade_deg: float = Field(0.5, ge=0, description="A larger saccade rejects the trial.")

    @field_validator("calibration", mode="before")
    @classmethod
    def _read_file(cls, value: Any, info: ValidationInfo) -> Any:
        """A run stores the values and not the name, since the next subject's replace the file."""
        if not isinstance(value, str | Path):
            return value
        path = TypeAdapter(ConfigPath).validate_python(value, context=info.context)
        try:
            return Calibration.load(path)
        except BenchsideError as error:
            raise ValueError(str(error)) from None

    def reads(self) -> tuple[str, ...]:
        return (self.eye,)


class VergenceTrials(Transform[VergenceTrialsSettings]):
    """The response to each onset or marker, with its measures, accepted or rejected."""

    def open(self, layout: Layout) -> Layout:
        self.time_s = np.arange(round(self.settings.duration_s * RATE_HZ)) / RATE_HZ
        self.judge = TrialJudge(RATE_HZ, self.settings.max_saccade_deg)
        self.steps_known = "step" in layout.fields and layout.fields["step"].unit == "deg"
        self.count = self.accepted = 0
        vergence = Column("float32", self.time_s.shape, "deg", ("time_s",), "Left less right")
        attributes = {**layout.attributes, "rate_hz": RATE_HZ}
        if self.settings.calibration:
            attributes["calibration"] = self.settings.calibration.model_dump(mode="json")
        fields, constants = {"vergence": vergence, **FIELDS}, {"time_s": time_axis(self.time_s)}
        return Layout(fields, constants, attributes, continuous=layout.continuous)

    def process(self, block: Block) -> Block:
        onsets = self.settings.chosen(block)
        steps = np.abs(onsets["step"]) if self.steps_known else [None] * onsets.rows
        rows = list(map(self._row, onsets["time"].tolist(), onsets["label"], steps))
        return Block({name: [row[name] for row in rows] for name in ("vergence", *FIELDS)})

    def _row(self, onset_ns: int, label: str, target_step_deg: float | None) -> dict[str, Any]:
        stop_ns = onset_ns + round(self.settings.duration_s * 1e9)
        recorded = self.context.between(self.settings.eye, onset_ns, stop_ns)
        step_deg, kind = self.settings.step_deg, label
        if target_step_deg:
            step_deg = float(target_step_deg)
            kind = f"{label} {round(2 * step_deg) / 2:g}°".lstrip()

        eyes, scaling, lost_samples = np.full((2, len(self.time_s)), np.nan), "", 0
        if recorded.rows > 1:
            channels, scaling = self._channels(recorded)
            lost_samples = int(np.isnan(channels.sum(axis=0)).sum())
            since_s = (recorded["time"] - onset_ns) / 1e9
            eyes = resample(since_s, channels, self.time_s, SHORTEST_BLINK_S)
        in_degrees = scaling != "per response"
        trial = self.judge.judge(
            eyes,
            in_degrees=in_degrees,
            step_deg=step_deg,
            label=kind,
            before=self._before(onset_ns),
        )
        if recorded.reason and np.isnan(eyes[:, [0, -1]]).any() and not lost_samples:
            trial.reason, trial.detail = "cut short", recorded.reason.rstrip(".")
        self._report(trial, scaling)
        return {
            "vergence": trial.vergence,
            "time": onset_ns,
            "label": label,
            "condition": trial.condition,
            "accepted": not trial.reason,
            "reason": trial.reason,
            "detail": trial.detail,
            "amplitude": trial.measures.amplitude_deg,
            "latency": trial.measures.latency_s,
            "peak_velocity": trial.measures.peak_velocity_deg_s,
            "settling_time": trial.measures.settling_time_s,
            "gain": trial.measures.amplitude_deg / step_deg if in_degrees and step_deg else np.nan,
            "scaling": scaling,
            "lost_samples": lost_samples,
        }

    def _before(self, onset_ns: int) -> Array | None:
        start_ns = onset_ns + round(BEFORE_S[0] * 1e9)
        recorded = self.context.between(self.settings.eye, start_ns, onset_ns)
        if recorded.rows < 2:
            return None
        since_s = (recorded["time"] - onset_ns) / 1e9
        return resample(since_s, self._channels(recorded)[0], BEFORE_S, SHORTEST_BLINK_S)

    def _channels(self, recorded: Segment) -> tuple[Array, str]:
        """Both eyes, in degrees where that is possible now, and how they come to be in degrees."""
        units = {recorded.layout.column(side).unit for side in ("left", "right")}
        left, right = recorded["left"].astype(float), recorded["right"].astype(float)
        if units == {"deg"}:
            return np.array([left, right]), "as recorded"
        if fitted := self.settings.calibration:
            degrees = [fitted.left.transform(left), fitted.right.transform(right)]
            return np.array(degrees), "calibrated"
        return np.array([left, right]), "per response"

    def _report(self, trial: Trial, scaling: str) -> None:
        self.count += 1
        self.accepted += not trial.reason
        if trial.reason:
            verdict = f"rejected: {trial.reason} ({trial.detail})"
        else:
            amplitude_deg, latency_s, peak_velocity_deg_s, _ = trial.measures
            size = f"{amplitude_deg:.1f}°"
            if scaling == "per response":
                size = f"scaled to {size}"
            verdict = (
                f"accepted: {trial.condition}, {size}, latency {latency_s * 1e3:.0f} ms, "
                f"peak {peak_velocity_deg_s:.0f}°/s"
            )
        self.context.report(f"Trial {self.count} {verdict}. {self.accepted} accepted so far.")
