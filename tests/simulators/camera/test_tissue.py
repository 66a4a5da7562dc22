import io
import itertools

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2hed

from benchside.simulators.camera.shots import FORMATS, drawn_shots, played_shots
from benchside.simulators.camera.tissue import Patient, draw_field
from benchside.streams import BenchsideError


def test_malignant_tissue_has_more_haematoxylin_and_both_are_pink_and_purple():
    random = np.random.default_rng(0)
    normal, malignant = (
        draw_field(Patient(kind, (1, 1), 36), (300, 400), random)
        for kind in ("normal", "malignant")
    )
    assert rgb2hed(malignant)[..., 0].mean() > 1.1 * rgb2hed(normal)[..., 0].mean()
    for field in (normal, malignant):
        red, green, blue = field.mean(axis=(0, 1))
        assert green < min(red, blue) - 30


@pytest.mark.parametrize("suffix", FORMATS)
def test_shots_are_real_files_that_repeat_with_their_seed(suffix):
    shots, again, others = (
        list(itertools.islice(drawn_shots((32, 48), suffix, seed), 4)) for seed in (0, 0, 1)
    )
    assert shots == again
    assert len({shot.data for shot in shots + others}) == 8
    assert [shot.label for shot in shots] == ["normal", "normal", "malignant", "malignant"]
    image = Image.open(io.BytesIO(shots[0].data))
    assert (image.format, image.size, image.mode) == (FORMATS[suffix], (48, 32), "RGB")


def test_a_folder_is_played_unchanged(tmp_path):
    with pytest.raises(BenchsideError, match="holds no TIFF"):
        played_shots(tmp_path)
    (tmp_path / "day 2").mkdir()
    for name in ("b.TIFF", "day 2/a.jpeg", "._b.TIFF", "Thumbs.db"):
        (tmp_path / name).write_bytes(name.encode())
    assert [shot.data for shot in played_shots(tmp_path)] == [b"b.TIFF", b"day 2/a.jpeg"]
