import zlib

import numpy as np
import pytest

from benchside.recording.compression import compress

RNG = np.random.default_rng(0)
CHUNKS = {
    "counts": RNG.poisson(700, (50, 1000)).astype("float32"),
    "noise": RNG.normal(size=(50, 1000)),
    "random bytes": RNG.integers(0, 256, 70_001, np.uint8),
    "a band of a picture": RNG.integers(0, 4096, (2, 90, 50, 3), np.uint16)[:1, 10:40],
    "flags": RNG.random(5000) < 0.1,
    "times": 10**18 + np.arange(600) * 5_000_113,
}


@pytest.mark.parametrize("name", CHUNKS)
@pytest.mark.parametrize("hurry", [True, False])
def test_zlib_gets_the_shuffled_bytes_back(name, hurry):
    chunk = CHUNKS[name]
    shuffled = np.frombuffer(chunk.tobytes(), np.uint8).reshape(-1, chunk.itemsize).T.tobytes()
    packed = compress(chunk, hurry=hurry)
    assert zlib.decompress(packed) == shuffled
    assert hurry or len(packed) < 1.02 * len(zlib.compress(shuffled, 4)) + 40
