from contextlib import contextmanager
from itertools import islice

import numpy as np
import pytest
from pydantic import ValidationError

from benchside.drivers.hr800.driver import HR800
from benchside.drivers.hr800.settings import HR800Settings
from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, grow_map, write_map, write_points
from benchside.streams import Status
from benchside.testing.drivers import (
    FileDriverConformance,
    Killed,
    TrialOutlet,
    assert_same_data,
    running,
)
from tests.rig import Rig, wait_for

SPECTRUM = b"100\t1\n101\t2\n"
MODES = {"whole": {}, "growing": {"mode": "growing", "quiet_s": 0.3}}


def hr800(folder, **settings):
    return HR800(HR800Settings(folder=folder, take_existing=True, **settings))


def read(driver):
    out = TrialOutlet()
    driver.read(sorted(driver.settings.folder.iterdir()), out)
    return out.segments


class TestWholeFiles(FileDriverConformance):
    driver = HR800
    rows = 1100
    mode = "whole"

    @contextmanager
    def instrument(self, folder):
        write_map(dentin_map(self.rows), folder / "tooth.txt")
        yield {"folder": folder, "take_existing": True, **MODES[self.mode]}

    def absent(self, folder):
        return {"folder": folder / "share", **MODES[self.mode]}


class TestGrowingFiles(TestWholeFiles):
    rows = 400
    mode = "growing"


class TestPointFiles(TestWholeFiles):
    rows = 4

    @contextmanager
    def instrument(self, folder):
        for name in ("a.txt", "b.txt"):
            list(write_points(dentin_map(2), folder / name))
        yield {"folder": folder, "take_existing": True, "mode": "points", "count": 2}


def interrupted(driver):
    """An outlet whose driver was killed after the first block of a map."""
    out = TrialOutlet()
    out.messages_left = 3  # The event that says what is watched, the layout, and a block.
    with pytest.raises(Killed), running(driver, out) as until:
        until(lambda: False)
    assert out.layout is not None
    out.messages_left = float("inf")
    return out


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("replaced", [False, True])
def test_a_map_that_changed_or_went_during_a_crash_is_abandoned(tmp_path, mode, replaced):
    path = write_map(dentin_map(1100), tmp_path / "tooth.txt")
    out = interrupted(driver := hr800(tmp_path, **MODES[mode]))
    path.unlink()
    if replaced:
        write_map(dentin_map(1100, seed=1), path)
    with running(driver, out) as until:
        until(lambda: len(out.segments) == 1 + replaced)
    assert out.segments[0].status == Status.ABANDONED
    assert_same_data(out.segments[1:], read(driver))


@pytest.mark.parametrize("mode", MODES)
def test_a_map_cut_short_by_a_stop_is_stored_whole_at_the_next_start(tmp_path, mode):
    write_map(dentin_map(1100), tmp_path / "tooth.txt")
    out = interrupted(driver := hr800(tmp_path, **MODES[mode]))
    out.close(Status.STOPPED, "The daemon was stopped.")
    with running(driver, out) as until:
        until(lambda: len(out.segments) == 2)
    assert_same_data(out.segments[1:], read(driver))


def test_a_crashed_map_waits_for_its_share(tmp_path):
    share = tmp_path / "share"
    share.mkdir()
    write_map(dentin_map(1100), share / "tooth.txt")
    out = interrupted(driver := hr800(share))
    share.rename(tmp_path / "away")
    with running(driver, out) as until:
        until(lambda: out.messages("outage"))
        (tmp_path / "away").rename(share)
        until(lambda: out.segments)
    assert_same_data(out.segments, read(driver))


@pytest.mark.parametrize(
    ("write", "settings"),
    [(grow_map, {"mode": "growing", "quiet_s": 2}), (write_points, {"mode": "points", "count": 5})],
)
def test_each_point_is_stored_as_it_is_measured_across_a_crash(tmp_path, write, settings):
    tooth, out, driver = dentin_map(5), TrialOutlet(), hr800(tmp_path, **settings)
    steps = write(tooth, tmp_path / "tooth.txt")
    for points in ([1, 2], [3, 4, 5]):
        with running(driver, out) as until:
            for point in points:
                next(steps)
                until(lambda point=point: out.total_rows == point)
    steps.close()
    with running(driver, out) as until:
        until(lambda: out.segments)
    [segment] = out.segments
    np.testing.assert_array_equal(segment["intensity"], tooth.intensity)
    np.testing.assert_allclose([segment["x"], segment["y"]], [tooth.x, tooth.y], atol=1e-4)
    assert segment.layout.attributes["file"] == "tooth.txt"
    assert_same_data(out.segments, read(driver))


@pytest.mark.parametrize(
    ("write", "settings"),
    [(grow_map, 'mode = "growing"\nquiet_s = 600'), (write_points, 'mode = "points"')],
    ids=["growing", "points"],
)
def test_a_real_daemon_killed_in_mid_map_stores_each_point_once(tmp_path, write, settings):
    tooth, rig = dentin_map(30), Rig(tmp_path)
    (tmp_path / "exports").mkdir()
    steps = write(tooth, tmp_path / "exports/tooth.txt")
    try:
        rig.start(f'[sources.raman]\ndriver = "hr800"\nfolder = "exports"\n{settings}')
        for victim in ("source:raman", "hub", "source:raman"):
            assert len(list(islice(steps, 9))) == 9
            wait_for(lambda: rig.status()["sources"]["raman"]["rows"])
            rig.kill(victim)
        # The last points show that the replacement is at work, and so will close the map.
        assert len(list(islice(steps, 3))) == 3
        steps.close()
        wait_for(lambda: rig.status()["sources"]["raman"]["rows"] >= 30)
        [path] = rig.stop()
    finally:
        rig.kill_all()
    with open_run(path) as run:
        [segment] = run["raman"]
        np.testing.assert_array_equal(segment["intensity"], tooth.intensity)


def test_a_whole_file_that_grew_once_is_not_trusted_at_its_next_pause(tmp_path):
    path, out = tmp_path / "map.txt", TrialOutlet()
    path.write_bytes(rows := b"\t\t1\t2\n0\t0\t5\t6\n")
    with running(hr800(tmp_path, patience_s=60), out) as until:
        until(lambda: out.segments)
        path.write_bytes(rows + b"0\t1\t7\t8\n")
        (tmp_path / "silicon.txt").write_bytes(SPECTRUM)
        until(lambda: len(out.segments) > 1)
    with running(hr800(tmp_path, patience_s=0.1), out) as until:
        until(lambda: len(out.segments) > 2)
    names = [segment.layout.attributes["file"] for segment in out.segments]
    assert names == ["map.txt", "silicon.txt", "map.txt"]
    assert 'mode = "growing"' in out.messages("doubtful")[0]


def test_a_growing_file_that_turns_bad_keeps_its_good_rows(tmp_path):
    path, out = tmp_path / "map.txt", TrialOutlet()
    path.write_bytes(b"\t\t1\t2\n0\t0\t5\t6\n")
    with running(hr800(tmp_path, mode="growing"), out) as until:
        until(lambda: out.total_rows)
        with path.open("ab") as file:
            file.write(b"0\t1\tabort\n")
        until(lambda: out.messages("refused"))
    [segment] = out.segments
    assert (segment.rows, segment.status) == (1, Status.FAILED)
    assert segment.reason.startswith("map.txt, line 3")


def test_a_growing_file_that_is_written_anew_starts_again(tmp_path):
    path, out = tmp_path / "map.txt", TrialOutlet()
    path.write_bytes(b"\t\t1\t2\n0\t0\t5\t6\n")
    with running(hr800(tmp_path, mode="growing"), out) as until:
        until(lambda: out.total_rows)
        path.write_bytes(b"\t\t1\t2\n0\t0\t7\t8\n0\t1\t9\t9\n")
        until(lambda: out.total_rows == 3)
    assert [(s.rows, s.status) for s in out.segments] == [(1, Status.ABANDONED)]


@pytest.mark.parametrize("first", [0, 1])
def test_points_are_placed_on_a_grid_by_their_number(tmp_path, first):
    for index in [*range(4), *range(5, 12)]:
        (tmp_path / f"scan_{first + index}.txt").write_bytes(SPECTRUM)
    (tmp_path / "silicon.txt").write_bytes(SPECTRUM)
    silicon, scan = read(hr800(tmp_path, mode="points", grid=(3, 4), step_um=(0.5, 2)))
    assert silicon.layout.attributes["kind"] == "single"
    assert scan["x"].tolist() == [0, 0.5, 1, 0, 1, 0, 0.5, 1, 0, 0.5, 1]
    assert scan["y"].tolist() == [0, 0, 0, 2, 2, 4, 4, 4, 6, 6, 6]
    assert (scan.status, scan.reason) == (Status.STOPPED, "Only 11 of 12 points came.")


def test_points_named_for_their_place_end_with_quiet(tmp_path):
    for name in ("my_map_X-1,5_Y2.txt", "my_map_X0.5_Y2.txt"):
        (tmp_path / name).write_bytes(SPECTRUM)
    driver = hr800(tmp_path, mode="points", point_name="{map}_X{x}_Y{y}.txt", quiet_s=0.5)
    with running(driver, out := TrialOutlet()) as until:
        until(lambda: out.segments)
    [segment] = out.segments
    assert (segment["x"].tolist(), segment["y"].tolist()) == ([-1.5, 0.5], [2, 2])
    assert (segment.layout.attributes["file"], segment.status) == ("my_map.txt", Status.COMPLETE)


def test_a_point_with_another_axis_is_not_mixed_in(tmp_path):
    (tmp_path / "scan_1.txt").write_bytes(SPECTRUM)
    (tmp_path / "scan_2.txt").write_bytes(SPECTRUM.replace(b"101", b"102"))
    segments = read(hr800(tmp_path, mode="points"))
    assert [segment["spectral_axis"][1] for segment in segments] == [101, 102]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": (2, 2)}, 'need mode = "points"'),
        ({"mode": "points", "point_name": "{nr}"}, "may hold"),
        ({"mode": "points", "point_name": "{x}"}, "both"),
        ({"mode": "points", "point_name": "*", "grid": (2, 2)}, "grid needs {index}"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(tmp_path, settings, message):
    with pytest.raises(ValidationError, match=message):
        hr800(tmp_path, **settings)
