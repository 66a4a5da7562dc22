"""From an image to its label, on one thread.

It needs the images in ../shared/data/histology/ebhi, and `pip install aeon` for that peer's rows.
"""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure
from benchmarks.histology_accuracy import EBHI
from benchmarks.peers import image_features as peers
from benchmarks.timing import side_by_side
from benchside.cli import templates
from benchside.cli.training.images import feature_settings, is_image, read_images
from benchside.cli.training.labels import read_labels
from benchside.cli.training.study import Study
from benchside.client import Lab
from benchside.drivers.camera.decoding import decode
from benchside.processing.classification.ensembles import flatten_forest, rotation_forest
from benchside.processing.classification.recipe import Recipe
from benchside.processing.classification.scaling import Scaling
from benchside.processing.classification.store import save_model
from benchside.processing.histology.features import FeatureSettings, extract_features
from benchside.processing.histology.pixels import working_zoom
from tests.rig import Rig

TEXTURES = {
    "scikit-image": peers.texture_on_scikit_image,
    "with OpenCV's blur": partial(peers.texture_on_scikit_image, blur=peers.blur_on_opencv),
}


def field_of_view(height: int, width: int) -> np.ndarray:
    """Real tissue, mirrored out to any size."""
    image = np.asarray(Image.open(EBHI / "images" / "GT1815550-1-400-001.png"))[2:-2, 2:-2]
    return np.pad(image, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()


def to_label(model, examples, methods, peer_name, peer_features, shape):
    """From the bytes of a TIFF file, as one tile."""
    data = cv2.imencode(
        ".tif", field_of_view(*shape)[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    )[1]
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=999))
    classifier.fit(*examples.rows())
    settings, zoom = FeatureSettings(methods=methods), working_zoom(*shape)

    def ours():
        values = extract_features(decode(data.tobytes(), "a.tif")[0].pixels, 255, settings).values
        return model.predict_proba(values).argmax(), values[0]

    def peer():
        rgb = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
        values = peer_features(
            cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        )
        return classifier.predict(values[None])[0], values

    return side_by_side(
        f"Image to label, {' + '.join(methods)}, {shape[1]} × {shape[0]}",
        ours,
        peer_name,
        peer,
        # The two sides shrink a large image in different ways.
        lambda a, b: a[0] == b[0] and np.corrcoef(a[1], b[1])[0, 1] > 0.99,
        target=5,
        repeat=15,
    )


def forests(examples):
    vectors, labels = examples.rows()
    peer = RandomForestClassifier(100, random_state=0).fit(vectors, labels)
    for count in (1, len(vectors)):
        yield side_by_side(
            f"A forest of 100 trees predicts {count} row{'s' * (count > 1)}",
            partial(flatten_forest(peer).predict_proba, vectors[:count]),
            "scikit-learn",
            partial(peer.predict_proba, vectors[:count]),
            np.allclose,
            target=100 if count == 1 else None,
            repeat=30,
        )


def against_aeon(examples):
    from aeon.classification.sklearn import RotationForestClassifier

    vectors, labels = examples.rows()
    growers = rotation_forest, RotationForestClassifier(n_estimators=100, random_state=0).fit
    right, fit_s = np.zeros((2, len(labels))), np.zeros(2)
    for fold in examples.folds(5):
        scaled = Scaling.fit(vectors[~fold]).transform(vectors)
        for side, grow in enumerate(growers):
            started = time.perf_counter()
            forest = grow(scaled[~fold], labels[~fold])
            fit_s[side] += (time.perf_counter() - started) / 5
            right[side, fold] = forest.predict_proba(scaled[fold]).argmax(axis=1) == labels[fold]
    assert np.ptp(right.mean(axis=1)) <= 0.02
    return Figure("Fitting a rotation forest", fit_s[0], "s", "aeon", fit_s[1])


def live(model):
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        save_model(model, rig.folder / "model.h5")
        (rig.folder / "images").mkdir()
        try:
            with rig.start(templates.text("histology")).connect() as lab:
                for width, height, repeat in (775, 522, 10), (5472, 3648, 3):
                    path = rig.folder / "images" / f"{width}.tif"
                    _, *delays = delays_s(lab, path, (height, width), repeat + 1)
                    what = f"The daemon, from a finished {width} × {height} file to its label"
                    yield Figure(what, np.median(delays))
        finally:
            rig.kill_all()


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


def measure():
    labels = read_labels(EBHI / "labels.csv", is_image)
    study = Study.plan(labels)
    textures, structures = (read_images(labels, feature_settings(*n)) for n in ([], ["wrl+cpa"]))
    model, examples = study.train(textures, Recipe()), textures.examples(study.classes)
    paper, paper_examples = study.train(structures, Recipe()), structures.examples(study.classes)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for shape in (224, 224), (522, 775):
            for name, features in TEXTURES.items():
                yield to_label(model, examples, ("texture",), name, features, shape)
        name, features = "OpenCV, fitted to 1 pixel in 16", peers.structure_on_opencv
        yield to_label(paper, paper_examples, ("wrl", "cpa"), name, features, (522, 775))
        yield from forests(paper_examples)
        if find_spec("aeon"):
            yield against_aeon(paper_examples)
    yield from live(model)
