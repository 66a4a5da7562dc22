import numpy as np
import pytest
from scipy.ndimage import gaussian_filter


@pytest.fixture(scope="session")
def tissue():
    """Draws patches of white, pink and purple with `grain` pixels of detail, in uint8 RGB."""

    def draw(height=96, width=128, grain=2.0, seed=0):
        rng = np.random.default_rng(seed)
        field = gaussian_filter(rng.normal(size=(height, width)), grain)
        colours = np.array([[240, 235, 240], [225, 140, 190], [90, 50, 140]])
        rgb = colours[np.digitize(field / field.std(), [-0.5, 0.6])]
        return (rgb + rng.normal(0, 3, rgb.shape)).round().astype(np.uint8)

    return draw
