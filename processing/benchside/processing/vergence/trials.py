"""Judges vergence trials one by one, as they come."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from benchside.processing.signals.arrays import bridge, runs
from benchside.processing.vergence.artifacts import Saccade, find_blinks, find_saccades, is_railed
from benchside.processing.vergence.measures import (
    Measures,
    final_value,
    measure,
    outliers,
    without_baseline,
)
from benchside.streams import Array

PAPER_STEP_DEG = 4.0
SHORTEST_LATENCY_S = 0.08
SMALLEST_RESPONSE_DEG = 0.2
SMALLEST_SHARE = 0.25  # Of the expected response.
FEWEST_FOR_SIZE = 5
FEWEST_TO_COMPARE = 8
REMEMBERED = 40

SIDES = ("left", "right")
LOST = "blink or lost tracking"


@dataclass
class Trial:
    """`reason` is one of a few fixed phrases, or empty if the trial is accepted."""

    vergence: Array
    condition: str = ""
    measures: Measures = field(default_factory=Measures)
    reason: str = ""
    detail: str = ""


class TrialJudge:
    """Remembers recent trials, to know how large a response is and what one looks like."""

    def __init__(self, rate_hz: float, max_saccade_deg: float = 0.5) -> None:
        self.rate_hz = rate_hz
        self.max_saccade_deg = max_saccade_deg
        self._sizes: deque[float] = deque(maxlen=REMEMBERED)
        self._earlier: defaultdict[str, deque[Array]] = defaultdict(
            lambda: deque(maxlen=REMEMBERED)
        )

    def judge(
        self,
        eyes: Array,
        *,
        in_degrees: bool,
        step_deg: float | None = None,
        label: str = "",
        before: Array | None = None,
    ) -> Trial:
        """Takes the left and the right eye as two rows, from the step on, with NaN where lost.

        Unless they are `in_degrees`, the response is scaled so that it ends at the step. What the
        eyes did `before` the step serves only to explain a trial with no response.
        """
        whole = eyes if before is None else np.hstack([before, eyes])
        known = np.isfinite(eyes.sum(axis=0))
        if not known.any():
            return Trial(eyes[0] - eyes[1], reason=LOST, detail="no samples")
        eyes = without_baseline(np.array([bridge(eye) for eye in eyes]), self.rate_hz)
        for side, eye in zip(SIDES, eyes, strict=True):
            if not np.ptp(eye):
                detail = f"the {side} eye's signal does not change; is it unplugged or railed?"
                return Trial(np.full(len(known), np.nan), reason="flat channel", detail=detail)

        size = abs(float(final_value(eyes[0] - eyes[1]))) if in_degrees else _travel(eyes)
        usual = self._usual(size)
        expected_deg = step_deg or (usual if in_degrees else PAPER_STEP_DEG)
        if not in_degrees:
            # A spoiled trial's own size means nothing, so artifacts are judged on the usual one.
            eyes, whole = eyes * expected_deg / usual, whole * expected_deg / usual
        vergence = eyes[0] - eyes[1]
        final_deg = float(final_value(vergence))
        responded = abs(final_deg) >= max(SMALLEST_RESPONSE_DEG, SMALLEST_SHARE * expected_deg)

        trial = Trial(vergence)
        if responded:
            if not in_degrees:
                vergence *= expected_deg / abs(final_deg)
            direction = "convergence" if final_deg > 0 else "divergence"
            trial.condition = direction if label in ("", direction) else f"{direction}, {label}"
            trial.measures = measure(vergence, self.rate_hz)
        if artifact := self._artifact(np.where(known, eyes, np.nan)):
            trial.reason, trial.detail = artifact
        elif responded:
            trial.reason, trial.detail = self._misbehaviour(trial)
        else:
            trial.reason, trial.detail = self._no_response(eyes, whole, expected_deg)
        trial.vergence = np.where(known, vergence, np.nan)
        return trial

    def _usual(self, size: float) -> float:
        """The upper quartile of recent sizes, which holds even if the subject skips many steps."""
        self._sizes.append(size)
        count = len(self._sizes)
        return sorted(self._sizes)[3 * count // 4] if count >= FEWEST_FOR_SIZE else size

    def _artifact(self, eyes: Array) -> tuple[str, str] | None:
        gaps = runs(np.isnan(eyes[0])) / self.rate_hz
        if len(gaps):
            return LOST, f"no samples from {gaps[0, 0]:.2f} to {gaps[0, 1]:.2f} s"
        blinks = find_blinks(eyes.T, self.rate_hz)
        if blinks.any():
            return LOST, f"at {blinks.argmax() / self.rate_hz:.2f} s"
        for side, eye in zip(SIDES, eyes, strict=True):
            if is_railed(eye, self.rate_hz):
                return "railed channel", f"the {side} eye's signal is cut off; lower its gain"
        for saccade in self._saccades(eyes, blinks):
            if saccade.amplitude_deg > self.max_saccade_deg:
                at_s = saccade.start / self.rate_hz
                return "saccade", f"about {saccade.amplitude_deg:.1f}° at {at_s:.2f} s"
        return None

    def _saccades(self, eyes: Array, blinks: Array) -> list[Saccade]:
        """Saccades move both eyes the same way, and vergence moves them opposite ways."""
        return find_saccades(eyes.mean(axis=0)[:, None], self.rate_hz, blinks)

    def _no_response(self, eyes: Array, whole: Array, expected_deg: float) -> tuple[str, str]:
        saccades = self._saccades(whole, find_blinks(whole.T, self.rate_hz))
        largest = max(saccades, key=lambda saccade: saccade.amplitude_deg, default=None)
        if largest and largest.amplitude_deg > self.max_saccade_deg:
            return "saccade", f"about {largest.amplitude_deg:.1f}°, ahead of the step"
        if abs(final_value(eyes.sum(axis=0))) > max(1.0, expected_deg / 2):
            return "no response", "both eyes went the same way; is one channel inverted?"
        if largest:
            return "no response", f"only a saccade of about {largest.amplitude_deg:.1f}°"
        return "no response", "vergence ended about where it began"

    def _misbehaviour(self, trial: Trial) -> tuple[str, str]:
        onward = trial.vergence / final_value(trial.vergence)
        fallen = np.maximum.accumulate(onward) - onward
        if fallen.max() > 0.75:
            return "not held", f"the eyes had gone back by {fallen.argmax() / self.rate_hz:.2f} s"
        if trial.measures.latency_s < SHORTEST_LATENCY_S:
            return "anticipation", f"the eyes moved after {trial.measures.latency_s * 1e3:.0f} ms"
        # Outliers are remembered too, so that a lasting change in the subject becomes the norm.
        earlier, outline = self._earlier[trial.condition], trial.vergence[::4]
        odd = len(earlier) >= FEWEST_TO_COMPARE and outliers(outline, np.array(earlier))
        earlier.append(outline)
        return ("outlier", "unlike the responses before it") if odd else ("", "")


def _travel(eyes: Array) -> float:
    """How far the two eyes went together, blinks aside. Noise alone must not pass for a step."""
    length = eyes.shape[1]
    distance = np.sort(np.abs(eyes))[:, int(0.7 * length)].sum()
    jitter = np.sort(np.abs(np.diff(eyes)))[:, length // 2].sum()
    return float(max(distance, 10 * jitter) or np.ptp(eyes))
