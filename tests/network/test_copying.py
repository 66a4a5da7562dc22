"""A mirror with no sockets: a real hub and real files, and clocks that the tests turn."""

import collections
import contextlib
import itertools
import shutil

import h5py
import numpy as np
import pytest

from benchside.client.connection import NoDaemon
from benchside.client.mirror import MirrorSettings, copier
from benchside.client.offsets import Reading, RemoteClock
from benchside.hub.hub import Hub
from benchside.hub.protocol import Refused, Reply
from benchside.journal import records
from benchside.journal.folders import Folders
from benchside.journal.plan import Part, Plan, RecordingSettings
from benchside.recording.sealing import seal
from benchside.service.gateway import cursor
from benchside.service.gateway.copying import Originals
from benchside.service.gateway.shelf import shelve
from benchside.streams import TIME, Block, Close, Column, Constant, Event, Layout, Open, Status
from benchside.testing.drivers import Killed, TrialOutlet

SECOND = 10**9
FIELDS = {"n": Column("int64", unit="V"), "time": TIME}
SAMPLES = Layout(FIELDS, attributes={"rate_hz": 1}, continuous=True)
MAP = Layout(FIELDS, {"axis": Constant([1.0, 2.0], "1/cm")}, {"file": "tooth.txt"})
REMOTE = MirrorSettings(host="rig", key="0" * 64, stream="")


class Rig:
    """Stands for the other daemon, and for the connection to it. Row n is taken at second n."""

    anchor_ns = 0

    def __init__(self, folder):
        self.folders = Folders(folder)
        self.plan = Plan(
            recording=RecordingSettings(folder=folder),
            sources={name: Part(type="hr800") for name in ("eye", "raman")},
            stages={},
        )
        self.second, self.session, self.ahead_ns, self.drift = 1000, 0, 5 * SECOND, 0.0
        self.clock, self.is_reachable = RemoteClock(), True
        self.sequences = collections.defaultdict(lambda: itertools.count(1))
        self.restart()

    def now_ns(self):
        return round(self.second * SECOND * (1 + self.drift)) + self.ahead_ns

    def restart(self):
        self.session += 1
        self.folders.state.mkdir(parents=True, exist_ok=True)
        self.hub, self.originals = Hub(self.plan, self, self.session), Originals(self.plan)

    def write(self, stream, *messages):
        """A number stands for so many rows."""
        for message in messages:
            if isinstance(message, int):
                rows = []
                for self.second in range(self.second + 1, self.second + 1 + message):  # noqa: B020
                    rows.append((self.second, self.now_ns()))
                message = Block(dict(zip(FIELDS, np.array(rows, np.int64).T, strict=True)))
            data = records.encode(message, writer=1, sequence=next(self.sequences[stream]))
            reply = self.request("write", data, stream=stream, writer=1, supervised=True)
            assert "reopen" not in reply.header

    def new_run(self, name=""):
        self.request("new_run", name=name, metadata={}, request=next(self.sequences["runs"]))

    def seal(self):
        """Returns the files. Their journals are deleted."""
        files = []
        for number, run in self.hub.runs.all.items():
            if run.state == "ready":
                if path := seal(run.journal, self.folders.runs):
                    shelve(self.folders, run.info, path)
                    files.append(path)
                self.request("sealed", run=number, file=str(path or ""))
        self.hub.runs.retire(at_once=True)
        self.hub.runs.delete_spent()
        return files

    def request(self, op, data=b"", **fields):
        if op != "copy":
            return self.hub.handle({"op": op, **fields}, data)
        if not self.is_reachable:
            raise NoDaemon("The link is cut.")
        now_ns = self.second * SECOND
        self.clock.compare(self.session, Reading.of(now_ns - 9, self.now_ns(), now_ns + 9))
        fields = records.unpack(records.pack(fields))
        header, data = self.originals.copy(self, fields["streams"], fields["start"])
        return Reply(records.unpack(records.pack(header)), data)


class Server:
    anchor_ns = 0

    def __init__(self, rig, *streams, start="oldest"):
        self.rig, self.start, self.runs = rig, start, []
        self.outs = {stream: TrialOutlet() for stream in streams}
        self.restart()

    def now_ns(self):
        return self.rig.second * SECOND

    def restart(self):
        for out in self.outs.values():
            out.clock = self
        self.copier = copier.Copier(REMOTE, list(self.outs.items()), self.start, self.begin)

    def begin(self, run):
        totals = [out.total_rows for out in self.outs.values()]
        self.runs.append((run and run["name"], *totals))

    def catch_up(self):
        assert any(self.copier.step() for _ in range(200))
        return self

    def segments(self, stream):
        out = self.outs[stream]
        if out.layout:
            self.copier.close()
        return out.segments

    def column(self, stream, field):
        return np.concatenate([segment[field] for segment in self.segments(stream)])

    def shape(self, stream):
        return [(segment.rows, segment.status) for segment in self.segments(stream)]

    def time_errors_ns(self, stream):
        return self.column(stream, "time") - self.column(stream, "n") * SECOND


@pytest.fixture
def rig(tmp_path, monkeypatch):
    rig = Rig(tmp_path / "runs")
    monkeypatch.setattr(copier, "Connection", lambda *_, **__: rig)
    monkeypatch.setattr(cursor, "REPLY_BYTES", 2000)
    return rig


@pytest.mark.parametrize("sealed_at", [0, 3, 7, 1000])
def test_killed_after_every_message_it_copies_all_once_from_journal_or_file(rig, sealed_at):
    event = Event(rig.now_ns(), "error", "refused", "junk.txt is empty")
    rig.write("raman", event, Open(MAP), 100, 200, Close(attributes={"sha256": "abc"}))
    rig.write("raman", Open(MAP), Close(Status.FAILED, "No rows."))
    rig.write("eye", Open(SAMPLES), 150, Close(Status.OUTAGE, "Unplugged."), Open(SAMPLES), 50)
    rig.new_run()
    server = Server(rig, "raman", "eye")
    for kills in range(100):
        if kills == sealed_at:
            rig.seal()
        for out in server.outs.values():
            out.messages_left = 1
        with contextlib.suppress(Killed):
            server.restart()
            server.catch_up()
            break
    assert server.shape("raman") == [(300, Status.COMPLETE), (0, Status.FAILED)]
    assert server.shape("eye") == [(150, Status.OUTAGE), (50, Status.CONTINUED)]
    numbers = [*server.column("raman", "n"), *server.column("eye", "n")]
    assert numbers == list(range(1001, 1501))
    assert not server.time_errors_ns("eye").any()
    tooth = server.segments("raman")[0].layout
    assert (tooth.fields, tooth.constants, tooth.continuous) == (FIELDS, MAP.constants, False)
    assert tooth.attributes.items() >= {"file": "tooth.txt", "sha256": "abc"}.items()
    assert server.segments("eye")[0].reason == "Unplugged."
    refusals = [event for event in server.outs["raman"].events if event.kind == "refused"]
    assert refusals == [Event(1000 * SECOND, "error", "refused", "junk.txt is empty")]


def test_no_stream_enters_a_run_before_the_others_have_left_the_last(rig):
    server = Server(rig, "eye", "marks").catch_up()
    for name in ("ann", "bob"):
        rig.new_run(name)
        rig.write("eye", Open(SAMPLES), 500)
        rig.request("mark", label=name, writer=1, sequence=next(rig.sequences["marks"]))
        rig.seal()
    rig.request("supervise", processes={}, stop=True)
    assert server.catch_up().runs == [("", 0, 0), ("ann", 0, 0), ("bob", 500, 1), (None, 1000, 2)]


def test_a_map_that_outlasts_its_run_holds_no_other_stream_up(rig):
    server = Server(rig, "raman", "eye")
    rig.write("raman", Open(MAP), 10)
    rig.new_run("next")
    rig.write("eye", Open(SAMPLES), 5)
    assert server.catch_up().outs["eye"].total_rows == 5
    rig.write("raman", 10, Close())
    rig.seal()
    assert server.catch_up().runs == [("", 0, 0), ("next", 10, 0)]
    assert server.shape("raman") == [(20, Status.COMPLETE)]


def test_files_are_found_where_they_were_moved_and_the_gap_of_one_that_is_gone_is_marked(rig):
    rig.write("eye", Open(SAMPLES), 10)
    server = Server(rig, "eye").catch_up()
    rig.write("eye", 7)
    rig.new_run()
    rig.write("eye", Open(SAMPLES), 20)
    rig.new_run()
    deleted, moved = rig.seal()
    deleted.unlink()
    (rig.folders.runs / "done").mkdir()
    moved.rename(rig.folders.runs / "done" / "renamed.h5")
    assert server.catch_up().shape("eye") == [(10, Status.OUTAGE), (20, Status.CONTINUED)]
    reason = f"7 rows could not be copied, because their file {deleted.name} is gone."
    assert server.segments("eye")[0].reason == reason
    first, again = server.outs["eye"].messages("dropped")
    assert (first, again[:31]) == (reason, "7 rows are missing before these")


def test_deleting_a_file_that_was_copied_is_no_gap(rig):
    rig.write("raman", Open(MAP), 10, Close())
    rig.new_run()
    server = Server(rig, "raman").catch_up()
    rig.seal()[0].unlink()
    server.restart()
    assert server.catch_up().shape("raman") == [(10, Status.COMPLETE)]
    assert not server.outs["raman"].messages("dropped")


def test_where_a_first_copy_begins(rig):
    for rows in (1, 2, 4):
        rig.new_run()
        rig.write("eye", Open(SAMPLES), rows)
        rig.write("raman", Open(MAP), rows, Close())
    rig.seal()[0].unlink()
    assert Server(rig, "eye", start="run").catch_up().outs["eye"].total_rows == 4
    server = Server(rig, "eye").catch_up()
    assert server.outs["eye"].total_rows == 6
    assert not server.outs["eye"].messages("dropped")
    server.outs["raman"] = TrialOutlet()  # It joins later, and must not bring rows of closed runs.
    server.restart()
    assert server.catch_up().outs["raman"].total_rows == 4


def test_a_mirror_that_has_had_no_rows_yet_still_knows_where_it_began(rig):
    server = Server(rig, "eye", start="run").catch_up()
    rig.write("eye", Open(SAMPLES), 3)
    rig.new_run()
    server.restart()
    assert server.catch_up().outs["eye"].total_rows == 3


def test_a_file_that_cannot_be_opened_just_now_is_waited_for(rig):
    rig.write("eye", Open(SAMPLES), 3)
    rig.new_run()
    (path,), server = rig.seal(), Server(rig, "eye")
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert f"waits for {path.name}" in server.catch_up().outs["eye"].detail
    path.write_bytes(whole)
    assert server.catch_up().outs["eye"].total_rows == 3


def test_a_damaged_file_is_not_copied(rig):
    rig.write("eye", Open(SAMPLES), 3)
    rig.new_run()
    (path,), server = rig.seal(), Server(rig, "eye")
    with h5py.File(path) as file:
        at = file["entry/eye/segment_0001/time"].id.get_offset()
    damaged = bytearray(path.read_bytes())
    damaged[at] ^= 1
    path.write_bytes(damaged)
    copy = server.catch_up().outs["eye"]
    assert f"{path.name} is damaged" in copy.detail
    assert copy.total_rows == 0


def test_a_new_recording_folder_is_copied_from_its_start(rig):
    rig.write("eye", Open(SAMPLES), 10)
    server = Server(rig, "eye").catch_up()
    shutil.rmtree(rig.folders.runs)
    rig.sequences.clear()
    rig.restart()
    rig.write("eye", Open(SAMPLES), 3)
    assert server.catch_up().shape("eye") == [(10, Status.ABANDONED), (3, Status.STOPPED)]


def test_drift_is_followed_through_an_outage_and_the_offsets_are_stored(rig):
    rig.drift = 50e-6
    rig.write("eye", Open(SAMPLES), 1)
    server = Server(rig, "eye").catch_up()
    rig.is_reachable = False
    rig.write("eye", 3600)
    assert server.catch_up().outs["eye"].state == "connecting"
    rig.is_reachable = True
    server.restart()
    assert np.abs(server.catch_up().time_errors_ns("eye")).max() <= 2
    offsets = server.segments("eye")[0].layout.attributes["clock_offsets"]
    their_ns, offset_ns, error_ns = np.array(offsets).T
    np.testing.assert_allclose(-offset_ns, 5 * SECOND + 50e-6 * (their_ns + offset_ns), atol=2)
    assert (their_ns + offset_ns)[[0, -1]].tolist() == [1001 * SECOND, 4601 * SECOND]
    assert error_ns[0] < 100 < 10**6 < error_ns.max()


@pytest.mark.parametrize("set_by_s", [-3600, 3600])
def test_rows_keep_the_offset_of_their_own_session_when_the_clock_was_set(rig, set_by_s):
    rig.write("eye", Open(SAMPLES), 10)
    server = Server(rig, "eye").catch_up()
    rig.write("eye", 10)
    rig.ahead_ns += set_by_s * SECOND
    rig.restart()
    rig.write("eye", Open(SAMPLES), 10)
    assert not server.catch_up().time_errors_ns("eye").any()
    assert len(server.column("eye", "n")) == 30


@pytest.mark.parametrize("set_by_s", [-3600, 3600])
@pytest.mark.parametrize("set_at", [0, 1])
def test_a_session_that_came_and_went_unseen_disturbs_no_other(rig, set_by_s, set_at):
    rig.write("eye", Open(SAMPLES), 10)
    server = Server(rig, "eye").catch_up()
    for start in range(2):
        rig.ahead_ns += set_by_s * SECOND * (start == set_at)
        rig.restart()
        rig.write("eye", Open(SAMPLES), 10)
    assert not server.catch_up().time_errors_ns("eye").any()
    unseen = server.segments("eye")[1].layout.attributes["clock_offsets"]
    assert all(error_ns >= 3600 * SECOND for *_, error_ns in unseen)


def test_a_misspelt_stream_a_stage_and_a_path_are_told_apart(rig):
    assert 'Did you mean "raman"?' in Server(rig, "ramen").catch_up().outs["ramen"].detail
    assert "cannot name a stream" in Server(rig, "../../x").catch_up().outs["../../x"].detail
    staged = rig.plan.model_copy(update={"stages": {"pca": Part(type="pca", input="raman")}})
    with pytest.raises(Refused, match="Mirror its source"):
        Originals(staged).copy(rig, [["pca", None]], "run")
