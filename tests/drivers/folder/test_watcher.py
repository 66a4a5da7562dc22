import errno
import hashlib
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from benchside.drivers.folder import FolderDriver, FolderSettings, Foreign, Unfinished
from benchside.drivers.folder.scanner import Scanner
from benchside.streams import TEXT, Block, Column, Layout
from benchside.testing.drivers import TrialOutlet, running
from tests.rig import WINE


class Notes(FolderDriver[FolderSettings]):
    """Takes sentences. One is unfinished without its full stop, and doubtful with a "?"."""

    def take(self, arrival, out):
        if note := arrival.load(self._read, out):
            out.open(Layout({"file": Column(TEXT), "text": Column(TEXT)}))
            out.push(Block(file=[arrival.name], text=[note.text]))
            out.close(remember=arrival.memo(note.sha256))

    def _read(self, path, name):
        text = path.read_text()
        if path.suffix == ".doc":
            raise Foreign(f"{name} is foreign.")
        if not text.endswith((".", "?")):
            raise Unfinished(f"{name} is cut short.")
        doubt = "it asks" if text.endswith("?") else ""
        sha256 = hashlib.sha256(text.encode()).hexdigest()
        return SimpleNamespace(text=text, sha256=sha256, doubt=doubt)


class Desk:
    def __init__(self, folder):
        self.folder, self.out, self._probes = folder, TrialOutlet(), 0
        folder.mkdir()

    def save(self, name, text="Done.", *, year_old=False):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if year_old:
            os.utime(path, (1e9, 1e9))

    def watch(self, **settings):
        self.out.report("")
        return running(Notes(FolderSettings(folder=self.folder, **settings)), self.out)

    def taken(self, field="file"):
        return [s[field][0] for s in self.out.segments if not s["file"][0].startswith("probe")]

    def catch_up(self, until):
        """Saves one more file and waits for it, so that whatever was due before has been taken."""
        until(lambda: self.out.state)
        self._probes += 1
        self.save(name := f"probe{self._probes}.txt")
        until(lambda: any(segment["file"][0] == name for segment in self.out.segments))


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.delenv("BENCHSIDE_STARTED_NS", raising=False)
    return Desk(tmp_path / "desk")


def test_old_files_are_passed_over_once_and_those_saved_while_down_are_taken(desk):
    desk.save("old.txt")
    with desk.watch() as until:
        desk.catch_up(until)
    desk.save("day 2/copied.txt", year_old=True)
    with desk.watch() as until:
        desk.catch_up(until)
    assert desk.taken() == ["day 2/copied.txt"]
    [message] = desk.out.messages("watching")
    assert "Passed over 1 file " in message


def test_old_files_can_be_had_later_behind_new_ones(desk):
    desk.save("old.txt")
    with desk.watch() as until:
        desk.catch_up(until)
    desk.save("new.txt")
    with desk.watch(take_existing=True) as until:
        until(lambda: len(desk.taken()) == 2)
    assert desk.taken() == ["new.txt", "old.txt"]


@pytest.mark.skipif(WINE, reason="Wine keeps no date of creation")
def test_a_copy_made_before_the_driver_was_up_is_not_old(desk, monkeypatch):
    monkeypatch.setenv("BENCHSIDE_STARTED_NS", str(time.time_ns()))
    desk.save("quick.txt", year_old=True)
    with desk.watch() as until:
        desk.catch_up(until)
    assert desk.taken() == ["quick.txt"]


def test_a_moved_folder_is_known_and_another_one_is_new(desk, tmp_path):
    with desk.watch() as until:
        desk.catch_up(until)
    desk.folder = desk.folder.rename(tmp_path / "moved")
    desk.save("while down.txt")
    with desk.watch() as until:
        desk.catch_up(until)
    desk.folder = tmp_path / "archive"
    desk.save("years ago.txt")
    with desk.watch() as until:
        desk.catch_up(until)
    assert desk.taken() == ["while down.txt"]
    assert len(desk.out.segments) == 4


def test_a_changed_file_is_a_new_version_and_a_touched_one_is_not(desk):
    with desk.watch(take_existing=True) as until:
        desk.save("note.txt", "One.", year_old=True)
        until(desk.taken)
        os.utime(desk.folder / "note.txt", (2e9, 2e9))
        until(lambda: desk.out.messages("unchanged"))
        desk.save("note.txt", "Two.", year_old=True)
        until(lambda: len(desk.taken()) == 2)
    assert desk.taken("text") == ["One.", "Two."]


def test_a_share_that_comes_back_gives_only_what_is_new(desk, tmp_path):
    with desk.watch(take_existing=True) as until:
        desk.save("before.txt")
        until(desk.taken)
        away = desk.folder.rename(tmp_path / "away")
        until(lambda: desk.out.state == "waiting")
        (away / "meanwhile.txt").write_text("Done.")
        away.rename(desk.folder)
        desk.catch_up(until)
    assert desk.taken() == ["before.txt", "meanwhile.txt"]
    assert [event.kind for event in desk.out.events] == ["watching", "outage", "reconnected"]


def test_summer_time_gives_one_event_and_hides_no_new_content(desk):
    def shift_dates():
        for path in desk.folder.iterdir():
            os.utime(path, ns=(0, path.stat().st_mtime_ns + 3600 * 10**9))

    desk.save("old.txt", year_old=True)
    with desk.watch() as until:
        desk.catch_up(until)
        for name in ("a.txt", "b.txt", "hourly.txt"):
            desk.save(name, "One.", year_old=True)
        until(lambda: len(desk.taken()) == 3)
    desk.save("hourly.txt", "Two.", year_old=True)
    shift_dates()
    for _ in range(2):
        with desk.watch() as until:
            until(lambda: desk.out.messages("unchanged"))
            desk.catch_up(until)
    assert sorted(desk.taken()) == ["a.txt", "b.txt", "hourly.txt", "hourly.txt"]
    assert desk.taken("text")[-1] == "Two."
    [message] = desk.out.messages("unchanged")
    assert message.startswith("3 files have a new date")  # With the first probe.


def test_a_file_that_gives_errors_is_reported_and_holds_up_no_other(desk, monkeypatch):
    def failing(path, stat=os.stat, **options):
        if str(path).endswith("bad.txt"):
            raise OSError(errno.EIO, "Input/output error")
        return stat(path, **options)

    with desk.watch() as until:
        desk.catch_up(until)
        with monkeypatch.context() as patch:
            patch.setattr(os, "stat", failing)
            desk.save("bad.txt")
            desk.catch_up(until)
            assert "bad.txt cannot be read: Input/output error" in desk.out.detail
        until(desk.taken)
    assert desk.taken() == ["bad.txt"]
    assert len(desk.out.messages("unreadable")) == 1


def test_patterns_mean_what_was_typed(tmp_path):
    assert FolderSettings(folder=tmp_path, patterns="\u00e9*").selects("e\u0301mail.txt")
    with pytest.raises(ValidationError, match="single quotes"):
        FolderSettings(folder=tmp_path, patterns="raw\tooth*.txt")


def test_a_path_of_over_260_characters_is_taken(desk):
    name = f"{'a' * 150}/{'b' * 150}.txt"
    path = Path(Scanner(FolderSettings(folder=desk.folder)).path(name))
    path.parent.mkdir()
    path.write_text("Done.")
    with desk.watch(take_existing=True) as until:
        until(desk.taken)
    assert desk.taken() == [name]


def test_litter_and_other_names_are_left_alone(desk):
    for name in ("Thumbs.db", "._a.txt", "a.txt.tmp", "~$a.txt", ".hidden/a.txt", "a.log", "A.TXT"):
        desk.save(name)
    desk.save("deeper/a.txt")
    with desk.watch(take_existing=True, patterns=["*.txt*", "*.db"], subfolders=False) as until:
        until(desk.taken)
        desk.catch_up(until)
    assert desk.taken() == ["A.TXT"]


def test_a_writer_that_pauses_is_waited_for(desk):
    with desk.watch(patience_s=60) as until:
        desk.catch_up(until)
        desk.save("cut.txt", "Hal")
        desk.save("doubtful.txt", "Half?")
        desk.catch_up(until)
        assert not desk.taken()
    desk.save("cut.txt", "Half and half.")
    desk.save("doubtful.txt", "Half? Whole.")
    with desk.watch() as until:
        desk.catch_up(until)
    assert sorted(desk.taken("text")) == ["Half and half.", "Half? Whole."]
    assert not desk.out.messages("refused")


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who writes a file")
def test_a_file_that_looks_whole_is_left_while_its_writer_holds_it(desk):
    with desk.watch() as until:
        desk.catch_up(until)
        with (desk.folder / "note.txt").open("w") as file:
            print("One.", end="", file=file, flush=True)
            desk.catch_up(until)
            file.write(" Two.")
        until(desk.taken)
    assert desk.taken("text") == ["One. Two."]


def test_patience_ends_in_one_message_and_a_mended_file_is_taken(desk):
    desk.save("cut.txt", "Hal")
    desk.save("doubtful.txt", "Half?")
    desk.save("letter.doc")
    with desk.watch(take_existing=True, patience_s=0.3) as until:
        until(lambda: len(desk.out.messages("refused")) == 2 and desk.taken())
    desk.save("letter.doc", "Longer.")
    with desk.watch(take_existing=True, patience_s=0.1) as until:
        desk.catch_up(until)
        desk.save("cut.txt", "Half and half.")
        until(lambda: len(desk.taken()) == 2)
    assert sorted(desk.out.messages("refused")) == [
        "cut.txt is cut short.",
        "letter.doc is foreign.",
    ]
    assert desk.out.messages("doubtful") == ["doubtful.txt is stored, but it asks."]


def test_a_locked_file_is_reported_and_taken_when_it_is_free(desk, monkeypatch):
    def locked(path):
        raise PermissionError(13, "Permission denied")

    desk.save("note.txt")
    monkeypatch.setattr(Path, "read_text", locked)
    with desk.watch(take_existing=True, patience_s=0.3) as until:
        until(lambda: desk.out.messages("unreadable"))
        monkeypatch.undo()
        until(desk.taken)
    assert not desk.out.messages("refused")


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names of any bytes")
def test_odd_entries_do_no_harm(desk):
    (desk.folder / "loop").symlink_to(desk.folder)
    os.mkfifo(desk.folder / "pipe.txt")
    desk.save(os.fsdecode(b"5 \xb5m.txt"))
    with desk.watch(take_existing=True) as until:
        until(desk.taken)
        desk.catch_up(until)
    assert desk.taken() == ["5 \\xb5m.txt"]


def test_among_many_files_a_scan_looks_at_few_yet_finds_every_change(desk, monkeypatch):
    for number in range(2000):
        desk.save(f"{number % 4}/{number}.txt")
    scanner = Scanner(FolderSettings(folder=desk.folder))
    assert len(scanner.scan()) == 2000
    looks, stat = [], os.stat
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda path: looks.append(path) or stat(path))
        assert not scanner.scan()
    assert len(looks) < 50
    desk.save("1/1001.txt", "Written over.")
    assert next(filter(None, (scanner.scan() for _ in range(2000)))) == {"1/1001.txt"}
