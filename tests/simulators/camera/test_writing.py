import pytest

from benchside.simulators.camera.writing import Habit, write


@pytest.mark.parametrize(
    ("habit", "half_way"),
    [
        (Habit.SLOW, {"a.tif": b"abcd"}),
        (Habit.PREALLOCATED, {"a.tif": b"abcd\0\0\0\0"}),
        (Habit.RENAME, {"a.tif": b"0123456789", "a.tif.tmp": b"abcd"}),
        (Habit.OVERWRITE, {"a.tif": b"abcd456789"}),
    ],
)
def test_what_a_watcher_sees_half_way_and_at_the_end(tmp_path, habit, half_way):
    def look():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    seen = []
    write(tmp_path / "a.tif", b"0123456789")
    write(tmp_path / "a.tif", b"abcdefgh", habit, sleep=lambda seconds: seen.append(look()))
    assert seen[2] == half_way
    assert look() == {"a.tif": b"abcdefgh"}
