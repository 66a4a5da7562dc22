import hashlib
import io
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import tifffile
from PIL import Image

from benchside.drivers.camera.driver import Camera, CameraSettings
from benchside.drivers.camera.picture import MAX_BYTES
from benchside.recording import open_run
from benchside.simulators.camera.writing import Habit, write
from benchside.testing.drivers import FileDriverConformance, TrialOutlet
from tests.rig import Rig, wait_for

SUFFIXES = {".tif": "tiff", ".bmp": "bmp", ".png": "png", ".jpg": "jpeg"}


def pixels(seed, shape=(24, 32, 3)):
    return np.random.default_rng(seed).integers(1, 256, shape, np.uint8)


def encoded(seed, suffix):
    Image.fromarray(pixels(seed)).save(file := io.BytesIO(), SUFFIXES[suffix])
    return file.getvalue()


def read(path, **settings):
    Camera(CameraSettings(folder=path.parent, **settings)).read([path], out := TrialOutlet())
    return out


class TestCamera(FileDriverConformance):
    driver = Camera
    rows = 5

    @contextmanager
    def instrument(self, folder):
        (folder / "a.png").write_bytes(encoded(0, ".png"))
        with tifffile.TiffWriter(folder / "b.tif") as writer:
            for page in (pixels(1), pixels(2, (9, 9)), pixels(3, (9, 9))):
                writer.write(page)
        (folder / "case 7").mkdir()
        (folder / "case 7/c.jpg").write_bytes(encoded(4, ".jpg"))
        yield {"folder": folder, "take_existing": True}

    def absent(self, folder):
        return {"folder": folder / "share"}

    def test_a_segment_holds_pictures_of_one_size(self, tmp_path):
        with self.instrument(tmp_path) as settings:
            segments = self.read(settings, self.files(tmp_path)).segments
        assert [list(zip(s["file"], s["page"], strict=True)) for s in segments] == [
            [("a.png", 0), ("b.tif", 0)],
            [("b.tif", 1), ("b.tif", 2)],
            [("case 7/c.jpg", 0)],
        ]
        np.testing.assert_array_equal(segments[0]["image"], [pixels(0), pixels(1)])
        assert segments[0]["sha256"][0] == hashlib.sha256(encoded(0, ".png")).hexdigest()


def test_a_thumbnail_keeps_the_look_and_the_scale(tmp_path):
    path = tmp_path / "slide.tif"
    large = pixels(0, (16, 20, 3)).repeat(4, axis=0).repeat(4, axis=1)
    tifffile.imwrite(path, large, resolution=(20_000, 20_000), resolutionunit="centimeter")
    [segment] = read(path, thumbnail_px=20).segments
    np.testing.assert_array_equal(segment["image"][0], pixels(0, (16, 20, 3)))
    assert segment["pixel_size_um"][0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("scan.tif", MAX_BYTES + 1, "the limit is 1 GB"), ("scan.czi", 10, "Save it as TIFF")],
)
def test_a_file_is_refused_unread(tmp_path, name, size, message):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size)
    [refusal] = read(tmp_path / name).messages("refused")
    assert refusal.startswith(name)
    assert message in refusal


def test_under_every_habit_and_with_kills_each_file_is_stored_once_and_whole(tmp_path):
    """1,000 files for each habit, through a real daemon, which is killed four times meanwhile."""
    rig, folder = Rig(tmp_path), tmp_path / "pictures"
    files = {}
    for number in range(1000):
        suffix = list(SUFFIXES)[number % len(SUFFIXES)]
        data = encoded(number, suffix)
        files |= {f"{habit}/{number}{suffix}": (data, habit) for habit in Habit}
    for name, (data, habit) in files.items():
        (folder / habit).mkdir(parents=True, exist_ok=True)
        if habit == Habit.OVERWRITE:
            (folder / name).write_bytes(encoded(len(data), (folder / name).suffix))

    # Files saved in the very moment of the first start are taken, and these must count as old.
    saved = time.time()
    wait_for(lambda: time.time() > saved + 0.1)

    def stored_rows():
        return rig.status()["sources"]["camera"]["rows"]

    try:
        rig.start('[sources.camera]\ndriver = "camera"\nfolder = "pictures"\n')
        names = iter(files)
        with ThreadPoolExecutor(100) as writers:
            for victim in ("source:camera", "hub", "all", "source:camera", None):
                before = stored_rows()
                for _, name in zip(range(len(files) // 5), names, strict=False):
                    seconds = 1.2 if name.split("/")[1].startswith("7") else 0.1
                    writers.submit(write, folder / name, *files[name], seconds)
                wait_for(lambda before=before: stored_rows() > before + 100)
                if victim == "all":
                    rig.kill_all()
                    rig.start()
                elif victim:
                    rig.kill(victim)
        with open_run(wait_for(rig.files)[0]) as recovered:
            left = len(files) - sum(segment.rows for segment in recovered["camera"])
        wait_for(lambda: stored_rows() >= left)
        wait_for(lambda: "to take" not in rig.status()["sources"]["camera"]["detail"])
        rig.stop()
    finally:
        rig.kill_all()

    stored = []
    for path in rig.files():
        with open_run(path) as run:
            assert not [event for _, event in run.events if event.kind in ("refused", "doubtful")]
            for segment in run["camera"]:
                stored += zip(segment["file"], segment["sha256"], strict=True)
    expected = [(name, hashlib.sha256(data).hexdigest()) for name, (data, _) in files.items()]
    assert sorted(stored) == sorted(expected)
