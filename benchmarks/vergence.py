"""How long an ensemble update takes, beside scikit-learn, and an hour's recording as a process."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import FastICA

from benchmarks.timing import best_seconds
from benchside.processing.vergence.components import DualModeComponents
from benchside.recording import open_run
from benchside.simulators.skalar.model import DualMode


def with_scikit_learn(responses):
    """The paper's method as a script would have it. Returns the transient."""
    responses = responses - responses[:, :20].mean(axis=1, keepdims=True)
    ica = FastICA(2, w_init=np.eye(2), tol=1e-10)
    sources = ica.fit_transform(np.hstack([responses, -responses]).T)[: responses.shape[1]]
    components = sources * np.linalg.lstsq(sources, responses.mean(axis=0))[0]
    return components[:, np.abs(components[-1]).argmin()]


def updates(trials):
    responses = DualMode(delay_s=0.05).ensemble(trials).responses
    default = DualModeComponents(200)
    paper = DualModeComponents(200, "fastica", early_rotation=False)
    np.testing.assert_allclose(
        paper.fit(responses).transient_, with_scikit_learn(responses), atol=0.01
    )
    return {
        "default": partial(default.fit, responses),
        "default, with bands": lambda: default.fit(responses).bands(),
        "fastica": partial(paper.fit, responses),
        "scikit-learn's FastICA": partial(with_scikit_learn, responses),
    }


def analyze_an_hour(folder):
    session = DualMode().session(655, blinks=0.1, saccades=0.1, trigger_on_return=True)
    recording, result = folder / "hour.csv", folder / "hour.h5"
    table = np.column_stack([session.time_s, session.left, session.right, session.trigger])
    np.savetxt(recording, table, "%.4f", ",", header="time,left,right,trigger", comments="")

    def analyze():
        result.unlink(missing_ok=True)
        command = [sys.executable, "-m", "benchside.cli", "analyze", recording, "-o", result]
        subprocess.run(command, check=True, capture_output=True)

    seconds = best_seconds(analyze, repeat=3)
    with open_run(result) as run:
        error = run["components"][0]["transient"][0] - session.ensemble.transient
        assert np.sqrt(np.mean(error**2)) < 0.3
        trials = run["trials"][0].rows
    print(f"\nanalyze, {session.time_s[-1] / 60:.0f} minutes and {trials} trials: {seconds:.2f} s")


def main():
    for trials in (40, 100):
        print(f"One update of {trials} trials")
        for name, update in updates(trials).items():
            print(f"  {name:24}{best_seconds(update, repeat=20) * 1e3:7.2f} ms")
    with tempfile.TemporaryDirectory() as folder:
        analyze_an_hour(Path(folder))


if __name__ == "__main__":
    main()
