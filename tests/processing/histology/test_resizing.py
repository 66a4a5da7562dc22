import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchside.processing.histology.resizing import resize


@settings(max_examples=300)
@given(st.integers(40, 300), st.integers(40, 300), st.floats(0.08, 3), st.sampled_from([(), (3,)]))
def test_gives_pillows_pixels(height, width, zoom, colours):
    shape = height, width
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, *colours), np.uint8)
    size = round(zoom * shape[1]), round(zoom * shape[0])
    expected = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    np.testing.assert_array_equal(resize(pixels, *size[::-1]), expected)
