"""`kill -9` in mid-map: the sealed file must equal an undisturbed run's."""

import os
import re
import shutil
import signal

import psutil
import pytest

from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, write_map
from tests.rig import WINDOWS, Rig, assert_same_runs, interrupt, wait_for

pytestmark = pytest.mark.xdist_group("kills")

POINTS = 12_000


@pytest.fixture(scope="module")
def tooth(tmp_path_factory):
    """A map large enough to be caught half-way, and its file from an undisturbed daemon."""
    rig = Rig(tmp_path_factory.mktemp("undisturbed"))
    export = write_map(dentin_map(POINTS), rig.folder / "tooth.txt")
    try:
        save_to(rig, export)
        wait_for(rig.files)
        return export, *rig.stop()
    finally:
        rig.kill_all()


def save_to(rig, export):
    rig.cli("init", "raman")
    shutil.copy(export, rig.start().folder / "exports")


def freeze_when(rig, name, is_midway):
    """Stops the process again and again, until it is caught at the right moment."""
    process = rig.process_of(name)

    def caught():
        process.suspend()
        wait_for(lambda: WINDOWS or process.status() == psutil.STATUS_STOPPED, interval_s=0)
        if not is_midway():
            assert not rig.files(), "the map was done before it could be disturbed"
            process.resume()
            return False
        return True

    wait_for(caught, interval_s=0.002)
    return process


def journal_is_part_written(rig, stream):
    paths = (rig.folder / "runs").glob(f".benchside/journals/1/stream.{stream}.log")
    return any(10**6 < path.stat().st_size < POINTS * 1005 * 4 * 0.75 for path in paths)


MOMENTS = {
    "hub": lambda rig: journal_is_part_written(rig, "raman"),
    "source:raman": lambda rig: journal_is_part_written(rig, "raman"),
    "stages:raman": lambda rig: journal_is_part_written(rig, "clean"),
    "recorder": lambda rig: any((rig.folder / "runs").glob("*.partial")),
}


def assert_sealed_once_and_whole(rig, undisturbed):
    wait_for(rig.files)
    [path] = rig.stop()
    assert_same_runs(path, undisturbed)
    assert not list(path.parent.glob("*.partial"))


@pytest.mark.parametrize("name", MOMENTS)
def test_killing_one_process(rig, tooth, name):
    save_to(rig, tooth[0])
    freeze_when(rig, name, lambda: MOMENTS[name](rig)).kill()
    assert_sealed_once_and_whole(rig, tooth[1])
    how = "exited with code 15" if WINDOWS else "was killed by signal 9"
    assert f"The process {name} {how}" in rig.log()


@pytest.mark.parametrize("name", ["hub", "stages:raman", "recorder"])
def test_killing_the_whole_tree(rig, tooth, name):
    save_to(rig, tooth[0])
    freeze_when(rig, name, lambda: MOMENTS[name](rig))
    rig.kill_all()
    assert not rig.files()
    assert_sealed_once_and_whole(rig.start(), tooth[1])


def test_killing_the_supervisor_takes_its_children_along(rig, tooth):
    save_to(rig, tooth[0])
    wait_for(lambda: journal_is_part_written(rig, "raman"), interval_s=0.002)
    children = rig.children()
    rig.process.kill()
    rig.process.wait()
    wait_for(lambda: not any(map(is_running, children)))
    assert_sealed_once_and_whole(rig.start(), tooth[1])


def test_a_stop_as_soon_as_recovery_begins_does_not_take_the_map_twice(rig, tooth):
    save_to(rig, tooth[0])
    freeze_when(rig, "hub", lambda: MOMENTS["hub"](rig))
    rig.kill_all()
    rig.launch()
    wait_for(lambda: len(rig.children()) > 4, interval_s=0.002)
    rig.stop()
    assert_sealed_once_and_whole(rig.start(), tooth[1])


@pytest.mark.parametrize("name", ["SIGINT"] if WINDOWS else ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("children", [2, 4])
def test_a_stop_signal_to_the_whole_group_spares_processes_that_are_starting(rig, name, children):
    rig.config.write_text("")
    rig.launch()
    wait_for(lambda: len(rig.children()) >= children, interval_s=0.002)
    if WINDOWS:
        interrupt(rig.process)
    else:
        os.killpg(rig.process.pid, signal.Signals[name])
    assert rig.process.wait(60) == 0
    assert not re.search("Traceback|warning|error", rig.log())


def test_analyze_gives_the_same_from_the_map_and_from_the_run(rig, tooth):
    for number, source in enumerate(tooth):
        rig.cli("analyze", source, "-o", f"{number}.h5")
        assert_same_runs(rig.folder / f"{number}.h5", tooth[1])
    with open_run(tooth[1]) as run:
        assert run["clusters"][0].rows == POINTS


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
