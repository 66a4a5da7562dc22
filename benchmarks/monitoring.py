"""How soon `monitor` notices a drift, how seldom it is wrong, and what a million rows cost."""

import numpy as np
import psutil
from scipy.signal import lfilter

from benchside.processing.monitoring.watch import Watch
from benchside.simulators.hr800 import mixture_map

WARM_UP, ONSET, AFTER = 200, 1200, 100
SEEDS = range(20)


def reactor(rows, seed, correlation=0.0, extra=(0, 0, 0, 0)):
    """Spectra of three materials whose amounts vary by 5%, with shot noise on 600 counts.

    `extra` is added to their amounts, and to that of a fourth material, which is otherwise absent.
    """
    rng, pure = np.random.default_rng(seed), mixture_map(4, 8, seed).pure
    gain = np.sqrt(1 - correlation**2)
    wander = lfilter([gain], [1, -correlation], rng.normal(size=(rows + 200, 4)), axis=0)[200:]
    amounts = np.array([1, 1, 1, 0]) * (1 + 0.05 * wander) + extra
    return rng.poisson(200 + 600 * amounts @ pure).astype(np.float32)


def drifting(seed, material, step=0.0, slope=0.0, correlation=0.0, after=AFTER):
    """At row `ONSET` one material's amount jumps by `step`, and then gains `slope` a row."""
    change = np.append(np.zeros(ONSET), step + slope * np.arange(1, after + 1))
    return reactor(ONSET + after, seed, correlation, np.outer(change, np.eye(4)[material]))


DRIFTS = {
    "a new material, 20% at once": {"material": 3, "step": 0.2},
    "a new material, 0.5% a row": {"material": 3, "slope": 0.005},
    "a known one, 30% at once": {"material": 0, "step": 0.3},
    "a known one, 1% a row": {"material": 0, "slope": 0.01},
    "the same, rows correlated by 0.9": {"material": 0, "slope": 0.01, "correlation": 0.9},
    "a known one, 0.02% a row": {"material": 0, "slope": 0.0002, "after": 2000},
}


def detection():
    print(f"{'':36}{'rows to the alarm':>20}{'before the drift':>26}")
    print(f"{'':36}{'median':>10}{'worst':>10}{'over a limit':>14}{'in alarm':>12}")
    for name, drift in DRIFTS.items():
        delays, over, alarmed = [], [], []
        for seed in SEEDS:
            rows = drifting(seed, **drift)
            verdicts = Watch(rows[:WARM_UP]).judge(rows[WARM_UP:])
            before, after = np.split(verdicts["alarm"], [ONSET - WARM_UP])
            delays.append(after.argmax() + 1 if after.any() else np.inf)
            over.append((verdicts["drift"][: len(before)] > 1).mean())
            alarmed.append(before.mean())
        cells = f"{np.median(delays):10.0f}{max(delays):10.0f}"
        print(f"{name:36}{cells}{np.mean(over):14.2%}{np.mean(alarmed):12.2%}")


def endurance():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(3, 64))

    def rows(count):
        return rng.normal(size=(count, 3)) @ mixing + 0.1 * rng.normal(size=(count, 64))

    watch, held, alarms = Watch(rows(WARM_UP), method="ica"), [], 0
    for _ in range(1000):
        alarms += watch.judge(rows(1000))["alarm"].sum()
        held.append(psutil.Process().memory_info().rss / 1e6)
    print(f"\nA million rows of 64 channels: {alarms} in alarm. Process memory after 10,000 rows:")
    print(f"{held[9]:.1f} MB, and at the end: {held[-1]:.1f} MB.")


if __name__ == "__main__":
    detection()
    endurance()
