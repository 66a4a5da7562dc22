"""Forests against scikit-learn and aeon, and the time from a saved picture to its label.

Needs the images in ../shared/data/histology/ebhi and, for its rows, `pip install aeon`.
"""

import importlib.util
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from benchmarks.histology_features import EBHI, field_of_view
from benchmarks.timing import best_seconds
from benchside.cli import templates
from benchside.cli.terminal import print_table
from benchside.cli.training.images import feature_settings, is_image, read_images
from benchside.cli.training.labels import read_labels
from benchside.cli.training.study import Study
from benchside.client import Lab, connect
from benchside.processing.classification.ensembles import flatten_forest, rotation_forest
from benchside.processing.classification.examples import Examples
from benchside.processing.classification.recipe import Recipe
from benchside.processing.classification.scaling import Scaling
from benchside.processing.classification.store import save_model

Row = tuple[str, str, str, str]


def timed(case: str, ours_s: float, peer_s: float) -> Row:
    return case, f"{ours_s * 1e3:.4g} ms", f"{peer_s * 1e3:.4g} ms", f"{peer_s / ours_s:.1f}x"


def against_scikit_learn(examples: Examples) -> Iterator[Row]:
    vectors, labels = examples.rows()
    peer = RandomForestClassifier(100, random_state=0).fit(vectors, labels)
    ours = flatten_forest(peer)
    np.testing.assert_allclose(ours.predict_proba(vectors), peer.predict_proba(vectors), atol=1e-12)
    for count in (1, len(vectors)):
        seconds = [best_seconds(partial(f.predict_proba, vectors[:count])) for f in (ours, peer)]
        yield timed(f"Random forest, predict {count}; scikit-learn", *seconds)


def against_aeon(examples: Examples) -> Iterator[Row]:
    from aeon.classification.sklearn import RotationForestClassifier

    vectors, labels = examples.rows()
    growers = rotation_forest, RotationForestClassifier(n_estimators=100, random_state=0).fit
    right, fit_s = np.zeros((2, len(labels))), np.zeros(2)
    for fold in examples.folds(5):
        scaled = Scaling.fit(vectors[~fold]).transform(vectors)
        forests = []
        for side, grow in enumerate(growers):
            started = time.perf_counter()
            forests.append(grow(scaled[~fold], labels[~fold]))
            fit_s[side] += time.perf_counter() - started
            predicted = forests[side].predict_proba(scaled[fold]).argmax(axis=1)
            right[side, fold] = predicted == labels[fold]
    ours, peer = right.mean(axis=1)
    assert abs(ours - peer) <= 0.02, (ours, peer)
    yield "Rotation forest, accuracy; aeon", f"{ours:.1%}", f"{peer:.1%}", ""
    yield timed("Rotation forest, fit; aeon", *fit_s / 5)
    seconds = [best_seconds(partial(forest.predict_proba, scaled[:1])) for forest in forests]
    yield timed("Rotation forest, predict 1; aeon", *seconds)


def file_to_label(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Through the real daemon, from the moment that the file is closed."""
    (folder / "benchside.toml").write_text(templates.text("histology"), encoding="utf-8")
    (folder / "images").mkdir()
    command = [sys.executable, "-m", "benchside.cli", "serve"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, **quiet) as daemon:
        try:
            with connect(folder / "benchside.toml", timeout_s=60) as lab:
                while lab.status()["sources"]["camera"]["state"] != "watching":
                    time.sleep(0.1)
                for width, height, repeat in ((775, 522, 10), (5472, 3648, 3)):
                    for suffix in ("tif", "jpg"):
                        path = folder / "images" / f"{width}.{suffix}"
                        delays = list(delays_s(lab, path, (height, width), repeat + 1))[1:]
                        case = f"{width} x {height} {suffix}"
                        yield case, f"{np.median(delays):.2f} s", f"{max(delays):.2f} s"
        finally:
            daemon.terminate()


def delays_s(lab: Lab, path: Path, shape: tuple[int, int], count: int) -> Iterator[float]:
    pixels = field_of_view(*shape)
    with lab.subscribe("prediction", timeout_s=120) as predictions:
        for number in range(count):
            # Pauses of uneven length, so that files fall anywhere between the watcher's looks.
            time.sleep(0.3 + 0.037 * number)
            numbered = path.with_stem(f"{path.stem}-{number}")
            Image.fromarray(np.roll(pixels, number, axis=1)).save(numbered)
            started = time.perf_counter()
            block = next(predictions)
            yield time.perf_counter() - started
            assert (block["file"][0], block["label"][0]) == (numbered.name, "benign"), dict(block)


def main() -> None:
    labels = read_labels(EBHI / "labels.csv", is_image)
    study = Study.plan(labels)
    examples = read_images(labels, feature_settings("wrl+cpa")).examples(study.classes)
    with threadpool_limits(1):
        rows = list(against_scikit_learn(examples))
        if importlib.util.find_spec("aeon"):
            rows += against_aeon(examples)
    print_table(("100 trees on WRL + CPA; peer", "Benchside", "Peer", "Speed-up"), rows)

    with tempfile.TemporaryDirectory() as folder:
        model = study.train(read_images(labels, feature_settings()), Recipe())
        save_model(model, Path(folder, "model.h5"))
        print_table(("File to label", "Median", "Worst"), list(file_to_label(Path(folder))))


if __name__ == "__main__":
    main()
