"""What only Windows has: console events, jobs, access lists, and files that are held open."""

import contextlib
import ctypes
import os
import re
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import psutil
import pytest

from benchside.recording import open_run
from benchside.streams import BenchsideError
from benchside.streams.files import make_private, whole_file
from tests.rig import COMMAND, WINE, start_apart
from tests.windows import console


def record_three_rows(rig):
    with rig.connect() as lab, lab.publish("probe", {"volts": "float64"}) as probe:
        probe.push_many(volts=[1, 2, 3])


def assert_sealed(rig):
    [path] = rig.files()
    with open_run(path) as run:
        assert run["probe"][0]["volts"].tolist() == [1, 2, 3]
    assert not re.search("Traceback|warning|error", rig.log())


def assert_page_answers(rig):
    page = re.search(r"Dashboard: (\S+)", rig.log())[1]
    with urllib.request.urlopen(f"{page}healthz", timeout=60) as answer:
        assert answer.read() == b"ok\n"


def newest_first(rig):
    processes = rig.status()["processes"].values()
    pids = [process["pid"] for process in processes]
    return sorted(pids, key=lambda pid: psutil.Process(pid).create_time(), reverse=True)


@pytest.fixture
def told(rig):
    """A daemon with three rows, whose workers all get the console's events."""
    if WINE:  # It keeps every event from a process that ignores Ctrl-C. Windows keeps only that.
        heed = "import ctypes; ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)"
        (rig.folder / "sitecustomize.py").write_text(heed)
        rig.env["PYTHONPATH"] = str(rig.folder)
    record_three_rows(rig.start(""))
    assert_page_answers(rig)
    return rig


@pytest.mark.parametrize("event", [console.CTRL_BREAK, console.CLOSE])
def test_ctrl_break_and_closing_the_window_seal_the_run(told, event):
    console.tell(newest_first(told), event)
    told.process.wait(60)
    assert_sealed(told)


def test_a_service_goes_on_when_a_user_logs_off(told):
    console.tell(newest_first(told), console.LOGOFF)
    told.cli("mark", "still here")
    assert "Stopping" not in told.log()
    told.stop()
    assert_sealed(told)


def test_winsws_stop_seals_through_the_launcher_of_a_virtual_environment(rig):
    rig.config.write_text("")
    with (rig.folder / "serve.log").open("w") as log:
        rig.process = subprocess.Popen(
            [*COMMAND, "serve"],
            cwd=rig.folder,
            stdout=log,
            stderr=log,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
    record_three_rows(rig)
    rig.stop()
    assert_sealed(rig)


def test_workers_that_cannot_run_still_die_with_the_supervisor(rig):
    workers = [rig.start("").process_of("hub"), rig.process_of("recorder")]
    for worker in workers:
        worker.suspend()
    rig.process.kill()
    assert not psutil.wait_procs(workers, 30)[1]


def test_the_page_is_back_on_its_port_after_its_worker_dies(rig):
    rig.start("")
    for _ in range(2):
        assert_page_answers(rig)
        rig.kill("web")


def test_a_click_in_the_window_cannot_halt_the_daemon():
    code = """
import ctypes
from benchside.service.supervision.spawning import when_window_closes
kernel, mode = ctypes.windll.kernel32, ctypes.c_ulong()
assert kernel.SetConsoleMode(kernel.GetStdHandle(-10), 0xC7)
when_window_closes(print)
assert kernel.GetConsoleMode(kernel.GetStdHandle(-10), ctypes.byref(mode))
assert mode.value == 0x87
"""
    assert start_apart([sys.executable, "-c", code]).wait(60) == 0


def access_list(path):
    """As text, such as D:P(A;OICI;FA;;;SY), which allows the system all, here and below."""
    security, text = ctypes.windll.advapi32, ctypes.c_wchar_p()
    descriptor = ctypes.create_string_buffer(4096)
    assert security.GetFileSecurityW(str(path), 4, descriptor, 4096, ctypes.byref(ctypes.c_ulong()))
    convert = security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    assert convert(descriptor, 1, 4, ctypes.byref(text), None)
    return text.value


def test_the_secret_is_closed_to_other_users_unless_they_are_named(rig):
    def others(path):
        return set(re.findall(r";;;(WD|BU|AU)\)", access_list(path)))

    (rig.folder / "runs").mkdir(mode=0o700)  # Wine cannot stop a folder from inheriting.
    (state := rig.folder / "runs" / ".benchside").mkdir()
    make_private(state, "Everyone")
    assert others(state) == {"WD"}
    rig.start("")
    assert not others(state)
    assert WINE or not others(state / "hub.json")  # Nor do its files inherit.
    with pytest.raises(LookupError):
        make_private(state, "nobody at all")


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path):
    (path := tmp_path / "run.json").write_text("before")
    with path.open() as reader, whole_file(path, replace=True) as partial:
        partial.write_text("after")
        with pytest.raises(PermissionError):
            partial.replace(path)
        threading.Timer(0.2, reader.close).start()
    assert path.read_text() == "after"


def hold(path, seconds):
    """As a backup program does, which lets others only read meanwhile."""
    import _winapi

    with contextlib.suppress(OSError):
        handle = _winapi.CreateFile(
            str(path), _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        time.sleep(seconds)
        _winapi.CloseHandle(handle)


def test_the_daemon_outlasts_a_program_that_holds_each_of_its_files_in_turn(rig):
    def scan():
        while not done.wait(0.001):
            for path in [Path(f, n) for f, _, names in os.walk(rig.folder / "runs") for n in names]:
                hold(path, seconds=0.02)

    done = threading.Event()
    scanner = threading.Thread(target=scan)
    rig.start("")
    scanner.start()
    try:
        with rig.connect() as lab, lab.publish("probe", {"volts": "float64"}) as probe:
            for number in range(100):
                probe.push(volts=number)
                probe.flush()
                if number % 10 == 9:
                    lab.new_run(f"run {number}")
        files = rig.stop()
    finally:
        done.set()
        scanner.join()
    stored = []
    for path in files:
        with open_run(path) as run:
            stored += [volts for segment in run["probe"] for volts in segment["volts"]]
    assert sorted(stored) == list(range(100))
    assert not re.search("Traceback|warning|error", rig.log())


@pytest.mark.parametrize("name", ["aux.h5", "NUL", "com1.tooth.h5", "12:30.h5", "what?.h5"])
def test_a_name_that_would_be_no_file_is_refused(tmp_path, name):
    with pytest.raises(BenchsideError, match="Windows allows no file"), whole_file(tmp_path / name):
        pass


def test_any_run_name_gives_a_path_that_every_program_can_open(rig):
    deep = "d" * (180 - len(str(rig.folder)))
    rig.start(f'[recording]\nfolder = "{deep}"\n')
    for name in ("CON", 'a<b>:"c"|?* .', "\u6b6f" * 40, "x" * 150):
        with rig.connect() as lab:
            lab.new_run(name)
        record_three_rows(rig)
        rig.cli("status")  # Through a pipe, whose encoding lacks most characters.
    rig.stop()
    files = list((rig.folder / deep).glob("*.h5"))
    assert len(files) == 4
    assert max(len(f"{path}.partial") for path in files) < 260


def test_a_label_is_not_taken_for_a_pattern_or_a_variable(rig):
    rig.start("")
    labels = ["*", "%PATH%", "~", "[b]enchside.toml"]
    for label in labels:
        rig.cli("mark", label)
    with open_run(rig.stop()[0]) as run:
        assert [label for segment in run["marks"] for label in segment["label"]] == labels
    assert "marks" in rig.cli("show", "runs\\*.h5")
