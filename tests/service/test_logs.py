"""The log as a terminal, journald and a file get it."""

import logging
import os
import re
import subprocess
import sys

import filelock
import pytest

from benchside.service.logfile import OLD_FILES, SharedLogFile
from tests.rig import COMMAND, ask_to_stop, start_apart, wait_for

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a pty or journald")

DATE, TIME = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d"

SPEAKER = """
import logging
from benchside.service.logs import start_logging
start_logging()
logging.getLogger("benchside.hub").info("Sealed a\\n<0>b.h5.")
logging.getLogger("plug_in").info("Chatter.")
logging.getLogger("plug_in").warning("Too hot.")
logging.getLogger("benchside.hub").error("A fault", exc_info=ValueError("why"))
"""

WRITER = """
import logging, pathlib, sys
from benchside.service import logfile
logfile.LOCK_WAIT_S = 60
handler = logfile.SharedLogFile(pathlib.Path("log"), rotate_bytes=3000)
print(flush=True)
sys.stdin.read()
for number in range(300):
    handler.handle(logging.makeLogRecord({"msg": f"{sys.argv[1]} {number:03} µm"}))
"""


def speak(stderr, **variables):
    env = os.environ | variables
    subprocess.run([sys.executable, "-c", SPEAKER], stderr=stderr, env=env, check=True)


def write(handler, *lines):
    for line in lines:
        handler.handle(logging.makeLogRecord({"msg": line}))


@posix_only
def test_journald_gets_priorities_and_no_times(tmp_path):
    with (tmp_path / "stream").open("w") as stream:
        identity = os.fstat(stream.fileno())
        speak(stream, JOURNAL_STREAM=f"{identity.st_dev}:{identity.st_ino}")
    assert (tmp_path / "stream").read_text().splitlines() == [
        "<6>Sealed a\\n<0>b.h5.",
        "<4>Too hot.",
        "<3>A fault",
        "<3>ValueError: why",
    ]


@posix_only
def test_a_terminal_gets_times_even_on_a_desktop_that_logs_to_journald():
    screen, terminal = os.openpty()
    speak(terminal, JOURNAL_STREAM="8:12345")
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert re.match(rf"{TIME} Sealed .*\n{TIME} warning: Too hot", shown)


def test_redirected_output_gets_dates(tmp_path):
    with (tmp_path / "stream").open("w") as stream:
        speak(stream)
    assert re.match(rf"{DATE} {TIME} Sealed", (tmp_path / "stream").read_text())


def test_processes_that_rotate_one_file_lose_no_line(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name], **pipes) for name in "abcd"]
    for writer in writers:
        writer.stdout.readline()
        writer.stdout.close()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0] * 4

    files = [*sorted(tmp_path.glob("log.[0-9]"), reverse=True), tmp_path / "log"]
    assert len(files) >= 4
    assert all(file.stat().st_size < 3012 for file in files)
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    for name in "abcd":
        assert [s for s in lines if s[0] == name] == [f"{name} {n:03} µm" for n in range(300)]


def test_only_the_newest_files_are_kept(tmp_path):
    write(SharedLogFile(tmp_path / "log", rotate_bytes=1), *map(str, range(20)))
    kept = {file.name: int(file.read_text()) for file in tmp_path.glob("log.[0-9]*")}
    assert kept == {f"log.{age}": 19 - age for age in range(1, OLD_FILES + 1)}


def test_a_viewer_that_holds_the_file_costs_no_line(tmp_path):
    handler = SharedLogFile(tmp_path / "log", rotate_bytes=1)
    write(handler, "a", "b")
    with (tmp_path / "log").open():
        write(handler, "c", "d", "e")
    write(handler, "f")
    assert "".join(sorted("".join(f.read_text() for f in tmp_path.glob("log.[0-9]")).split())) == (
        "abcde"
    )
    assert (tmp_path / "log").read_text() == "f\n"


def test_a_frozen_process_does_not_silence_the_others(tmp_path):
    with filelock.FileLock(tmp_path / "log.lock"):
        write(SharedLogFile(tmp_path / "log"), "heard")
    assert (tmp_path / "log").read_text() == "heard\n"


def test_all_of_the_daemon_logs_to_the_file(rig):
    rig.config.write_text('[sources.raman]\ndriver = "hr800"\nfolder = "."\n')
    file = rig.folder / "logs" / "benchside.log"
    with (rig.folder / "serve.log").open("w") as output:
        command = [*COMMAND, "serve", "--log", "logs/benchside.log"]
        rig.process = start_apart(command, cwd=rig.folder, stdout=output, stderr=output)
    for words in ("Recording to", "raman: Watching"):  # From the supervisor, and from the hub.
        line = re.compile(rf"^{DATE} {TIME} {words}", re.MULTILINE)
        wait_for(lambda line=line: file.exists() and line.search(file.read_text(encoding="utf-8")))
    ask_to_stop(rig.process)
    assert rig.process.wait(60) == 0
    assert "Watching" not in rig.log()


def test_why_the_daemon_cannot_start_is_in_the_file_and_on_standard_error(rig):
    rig.config.write_text('[recording]\nfoldr = "runs"\n')
    assert "Did you mean" in rig.cli("serve", "--log", "log", expect=1)
    assert "Did you mean" in (rig.folder / "log").read_text(encoding="utf-8")


def test_a_log_that_cannot_be_written_is_refused_at_once(rig):
    rig.config.write_text("")
    assert "benchside.toml" in rig.cli("serve", "--log", "benchside.toml/log", expect=1)
