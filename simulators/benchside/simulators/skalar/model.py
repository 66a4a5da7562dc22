"""The dual-mode model of disparity vergence: a pulse and a feedback loop drive one plant.

Seven parameters vary from one response to the next, as in Semmlow and Yuan (2002): the pulse's
onset, width and height, the loop's onset, slew rate and gain, and the plant's time constant.
"""

from dataclasses import dataclass

import numpy as np

from benchside.streams import Array

LATENCY_S = 0.18
LOOP_GAIN_PER_S = 10.0
FAST_LAG_S = 0.013
SETTLED_S = 4.0
TRIGGER_S = 0.05
NOMINAL_STEP_DEG = 4.0  # The pulse's height and the slew rate are given for a step of this size.


@dataclass(frozen=True)
class Ensemble:
    """Responses to one step at time 0, one to a row, in degrees."""

    time_s: Array
    responses: Array
    transients: Array
    sustaineds: Array

    @property
    def transient(self) -> Array:
        """What an estimate of the transient component should equal."""
        return np.asarray(self.transients.mean(axis=0))

    @property
    def sustained(self) -> Array:
        return np.asarray(self.sustaineds.mean(axis=0))


@dataclass(frozen=True)
class Session:
    """A recording in degrees, rightward positive, and the truth about it in sample numbers."""

    rate_hz: float
    left: Array
    right: Array
    trigger: Array  # 1 for 50 ms from a step, else 0.
    target: Array  # The vergence that the stimulus asks for.
    onsets: Array  # Of each step.
    returns: Array  # Of each step back.
    blinks: Array  # Rows of (first sample, one past the last).
    saccades: Array
    ensemble: Ensemble  # The first 2 s after each onset, without noise, drift or artifacts.

    @property
    def time_s(self) -> Array:
        return np.arange(len(self.left)) / self.rate_hz

    @property
    def clean(self) -> Array:
        """For each onset, whether the 2 s after it are free of blinks and saccades."""
        starts, stops = np.concatenate([self.blinks, self.saccades]).T
        onsets = self.onsets[:, None]
        return np.asarray(~((starts < onsets + 2 * self.rate_hz) & (stops > onsets)).any(axis=1))


@dataclass(frozen=True)
class DualMode:
    """One subject. With `pulse_height_deg=0` the responses have no transient component."""

    step_deg: float = 4.0
    delay_s: float = 0.1  # Of the sustained component, after the transient.
    pulse_height_deg: float = 5.0
    pulse_width_s: float = 0.12
    noise_deg: float = 0.03
    rate_hz: float = 200.0

    def ensemble(self, trials: int = 40, *, seed: int = 0, seconds: float = 2.0) -> Ensemble:
        random = np.random.default_rng(seed)
        time_s, transients, sustaineds = self._components(trials, seconds, random)
        noise = random.normal(0, self.noise_deg, transients.shape)
        return Ensemble(time_s, transients + sustaineds + noise, transients, sustaineds)

    def session(
        self,
        trials: int = 40,
        *,
        seed: int = 0,
        blinks: float = 0.0,
        saccades: float = 0.0,
        drift: bool = False,
        trigger_on_return: bool = False,
    ) -> Session:
        """Steps at random times, each held for 2.5 s and followed by 2.5 to 3.5 s of rest.

        `blinks` and `saccades` are the chance that a response is spoiled by one.
        """
        random = np.random.default_rng(seed)
        hold = self._samples(2.5)
        onsets = np.cumsum(hold + self._samples(random.uniform(2.5, 3.5, trials))) - 2 * hold
        onsets += self._samples(1.0)
        returns = onsets + hold
        count = int(returns[-1] + hold)

        time_s, transients, sustaineds = self._components(trials, SETTLED_S, random)
        there = transients + sustaineds
        back = np.add(*self._components(trials, SETTLED_S, random)[1:])
        back *= -there[:, -1:] / back[:, -1:]
        velocity = np.zeros(count + len(time_s))
        for start, response in zip([*onsets, *returns], [*there, *back], strict=True):
            velocity[start : start + len(response)] += np.diff(response, prepend=0)
        eyes = np.outer([0.5, -0.5], np.cumsum(velocity[:count]))
        eyes += random.normal(0, self.noise_deg / np.sqrt(2), eyes.shape)

        saccade_spans = self._add_saccades(eyes, self._some(onsets, saccades, random), random)
        blink_spans = self._add_blinks(eyes, self._some(onsets, blinks, random), random)
        if drift:
            minutes = np.arange(count) / self.rate_hz / 60
            phases = random.uniform(0, 2 * np.pi, (2, 2, 1))
            eyes = eyes * (1 + 0.05 * np.sin(minutes + phases[0])) + np.sin(minutes + phases[1])

        trigger, target = np.zeros((2, count))
        for start in [*onsets, *returns] if trigger_on_return else onsets:
            trigger[start : start + self._samples(TRIGGER_S)] = 1
        for start, stop in zip(onsets, returns, strict=True):
            target[start:stop] = self.step_deg
        early = time_s < 2.0
        truth = Ensemble(time_s[early], there[:, early], transients[:, early], sustaineds[:, early])
        left, right = eyes
        return Session(
            self.rate_hz, left, right, trigger, target,
            onsets, returns, blink_spans, saccade_spans, truth,
        )  # fmt: skip

    def _components(
        self, trials: int, seconds: float, random: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """The time axis, then each trial's transient and sustained part after the plant."""
        z = random.standard_normal((7, trials, 1))
        slow_lag_s = 0.224 * (1 + 0.1 * z[0])
        pulse_onset_s = LATENCY_S + 0.015 * z[1]
        width_s = self.pulse_width_s * (1 + 0.15 * z[2])
        height_deg = self.pulse_height_deg * (1 + 0.2 * z[3])
        loop_onset_s = LATENCY_S + self.delay_s + 0.015 * z[4]
        goal_deg = NOMINAL_STEP_DEG * (1 + 0.03 * z[5])
        slew_deg_s = 14 * (1 + 0.15 * z[6])

        time_s = np.arange(round(seconds * self.rate_hz)) / self.rate_hz
        transient = height_deg * (
            _plant_step(time_s - pulse_onset_s, slow_lag_s)
            - _plant_step(time_s - pulse_onset_s - width_s, slow_lag_s)
        )
        # The drive is a staircase with a riser midway between each two samples.
        risers = np.diff(_loop(time_s - loop_onset_s, goal_deg, slew_deg_s), prepend=0)
        step = _plant_step(time_s + 0.5 / self.rate_hz, slow_lag_s)
        size = 2 * len(time_s)
        sustained = np.fft.irfft(np.fft.rfft(risers, size) * np.fft.rfft(step, size))
        scale = self.step_deg / NOMINAL_STEP_DEG
        return time_s, scale * transient, scale * sustained[:, : len(time_s)]

    def _samples(self, seconds: float | Array) -> Array:
        return np.asarray(np.rint(np.multiply(seconds, self.rate_hz)), int)

    def _some(self, onsets: Array, chance: float, random: np.random.Generator) -> Array:
        """A moment in some of the responses."""
        moments = onsets + self._samples(random.uniform(0.1, 1.4, len(onsets)))
        return np.asarray(moments[random.random(len(onsets)) < chance])

    def _add_saccades(self, eyes: Array, starts: Array, random: np.random.Generator) -> Array:
        """Both eyes glance aside, not quite equally, and come back 300 ms later."""
        spans = []
        for start in starts:
            size_deg = random.choice([-1, 1]) * random.uniform(2, 5)
            length = self._samples(0.021 + 0.0022 * abs(size_deg))
            back = start + self._samples(0.3)
            rise = np.sin(np.linspace(0, np.pi / 2, length + 2)[1:-1]) ** 2
            glance = np.concatenate([rise, np.ones(back - start - length), rise[::-1]])
            eyes[:, start : back + length] += np.outer(random.normal(size_deg, 0.1, 2), glance)
            spans += [(start, start + length), (back, back + length)]
        return np.array(spans, int).reshape(-1, 2)

    def _add_blinks(self, eyes: Array, starts: Array, random: np.random.Generator) -> Array:
        """The lid reflects the infrared light, which swings each channel far out of range."""
        lengths = self._samples(random.uniform(0.15, 0.3, len(starts)))
        for start, length in zip(starts, lengths, strict=True):
            lid = np.minimum(1, 2 * np.sin(np.linspace(0, np.pi, length + 2)[1:-1]))
            eyes[:, start : start + length] -= np.outer(random.uniform(25, 45, 2), lid)
        return np.column_stack([starts, starts + lengths])


def _plant_step(time_s: Array, slow_lag_s: Array) -> Array:
    """The step response of two first-order lags in series."""
    time_s = np.maximum(time_s, 0)
    slow = slow_lag_s * np.exp(-time_s / slow_lag_s)
    fast = FAST_LAG_S * np.exp(-time_s / FAST_LAG_S)
    return np.asarray(1 - (slow - fast) / (slow_lag_s - FAST_LAG_S))


def _loop(time_s: Array, goal_deg: Array, slew_deg_s: Array) -> Array:
    """Solves du/dt = min(gain (goal - u), slew): a ramp, then an exponential approach."""
    rest_deg = slew_deg_s / LOOP_GAIN_PER_S
    ramp_s = (goal_deg - rest_deg) / slew_deg_s
    approach = 1 - np.exp(-LOOP_GAIN_PER_S * np.maximum(time_s - ramp_s, 0))
    return np.asarray(slew_deg_s * np.clip(time_s, 0, ramp_s) + rest_deg * approach)
