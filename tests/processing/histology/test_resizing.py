import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchside.processing.histology.resizing import resize


@given(st.integers(40, 200), st.integers(0, 150), st.floats(0.08, 3), st.sampled_from([(), (3,)]))
def test_gives_pillows_pixels(height, wider_by, zoom, colours):
    """Not of a tall image, which some releases of Pillow resize down first."""
    shape = height, height + wider_by
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, *colours), np.uint8)
    size = round(zoom * shape[1]), round(zoom * shape[0])
    expected = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    np.testing.assert_array_equal(resize(pixels, *size[::-1]), expected)
