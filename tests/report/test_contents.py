import numpy as np
import pytest

from benchside.cli.summary import print_run
from benchside.recording import open_run
from benchside.report import contents, histology, jung
from benchside.simulators.hr800.samples import mixture_map
from benchside.streams import Event, Segment, Status
from benchside.views import colours
from benchside.views.stored import stored_run
from tests.report import making
from tests.report.making import START_NS, make_run
from tests.report.reading import Report


def test_a_map_has_its_figures_masked_spectra_and_settings(tmp_path, report):
    scanned = making.raman_map(unmeasured=[3, 4])
    path = make_run(
        tmp_path / "a.h5", {"raman": [scanned]}, "raman", name="Tooth 12", operator="AB"
    )
    written = report(path)

    assert "Tooth 12" in written.text
    assert "operatorAB" in written.text
    with open_run(path) as run:
        sizes = np.bincount(run["clusters"][0]["label"] + 1)[1:]
    drawn = written[f"tooth.txt: clusters, k = {len(sizes)}"].texts
    assert all(f"cluster {i} ({size})" in drawn for i, size in enumerate(sizes))
    titles = [text[:5] for text in written["Each number of clusters"].texts if "k =" in text]
    assert titles == ["k = 2", "k = 3", "k = 4", "k = 5"]
    assert "Raman shift (1/cm)" in written["pca: loadings"].texts
    masked = written["Masked spectra (clean)"].records
    assert [(row["which"].split(", ")[1], row["reason"]) for row in masked] == [
        ("point 4", "unmeasured"),
        ("point 5", "unmeasured"),
    ]
    assert not written.all("Flagged rows (pca)")
    assert written["Versions"].records[0]["numpy"] == np.__version__
    assert "components\xa0=\xa05" in written.text


def test_many_maps_are_all_listed_and_some_shown(tmp_path, report, monkeypatch):
    monkeypatch.setattr(contents, "MOST_SEGMENTS", 2)
    maps = [making.raman_map(f"{i}.txt", 20, i) for i in range(3)]
    path = make_run(tmp_path / "a.h5", {"raman": maps})

    written = report(path)
    assert [row["input"] for row in written["Each input"].records] == ["0.txt", "1.txt", "2.txt"]
    assert "2 of 3 are shown" in written.text
    assert not written.all("1.txt: a band")
    assert report(path, full=True).all("1.txt: a band")


@pytest.mark.parametrize("most_values", [jung.MOST_VALUES, 1])
def test_jungs_grid_finds_the_materials(tmp_path, monkeypatch, most_values):
    monkeypatch.setattr(jung, "MOST_VALUES", most_values)
    scan = mixture_map(materials=2, points=180)
    pure = (scan.pure[scan.labels] * 1000).astype(np.float32)
    pure += np.random.default_rng(0).normal(0, 5, pure.shape)
    path = make_run(
        tmp_path / "a.h5", {"raman": [making.spectra("", scan.axis, pure, scan.x, scan.y)]}
    )
    [part] = stored_run(path).parts("raman")

    grid, times = jung.panels("raman", part, part.table())

    methods = ("whole spectra", "PCA", "ICA")
    expected = [f"{method}, k = {k}" for k in range(2, 6) for method in methods]
    assert [raster.title.split(":")[0] for raster in grid.panels] == expected
    rows, columns = (np.unique(values, return_inverse=True)[1] for values in (scan.y, scan.x))
    largest = scan.labels == np.bincount(scan.labels).argmax()
    for raster in grid.panels[:2]:
        is_first = (raster.pixels[rows, columns] == colours.rgba(colours.colour(0))).all(axis=1)
        assert np.array_equal(is_first, largest)
    assert [item.cells[0] for item in times.items] == list(methods)
    assert ("a sample of 180" in times.caption) == (most_values == 1)


def test_jungs_grid_is_made_on_request_or_declined(tmp_path, report):
    maps = [making.raman_map("map.txt", 40), making.raman_map("few.txt", 4)]
    written = report(make_run(tmp_path / "a.h5", {"raman": maps}), jung=True)
    assert len(written["Time taken (ms)"].records) == 3
    assert "The spectra vary in fewer than 5 ways." in written.text


def test_rejected_trials_follow_the_truth_and_the_operator(tmp_path, report):
    _, session = making.subject(tmp_path / "plain.h5")
    blinked = np.flatnonzero(~session.clean).tolist()
    with open_run(tmp_path / "plain.h5") as run:
        onsets_s = (run["trials"][0]["time"] - START_NS) / 1e9
        clean = int(run["trials"][0]["accepted"].argmax())
    words = making.decisions(
        "trials", (onsets_s[blinked[0]], "accept"), (onsets_s[clean], "reject")
    )
    streams = {"eye": [making.eye(session)], "decisions": words}
    written = report(make_run(tmp_path / "a.h5", streams, "vergence"))

    rejected = {row["which"]: row["reason"] for row in written["Rejected trials"].records}
    assert rejected[f"trial {clean + 1}"] == "by the operator"
    assert f"trial {blinked[0] + 1}" not in rejected
    assert blinked[1:]
    assert all("blink" in rejected[f"trial {trial + 1}"] for trial in blinked[1:])
    assert [(row["which"], row["decision"]) for row in written["Operator's decisions"].records] == [
        (f"trial {blinked[0] + 1}", "accept"),
        (f"trial {clean + 1}", "reject"),
    ]
    assert [row["#"] for row in written["trials: each one"].records[:2]] == ["1", "2"]
    assert {"transient", "sustained"} <= set(written["components of convergence"].texts)
    assert "standard deviation (deg)" in written["Spread of the clean trials"].texts


def test_subjects_are_compared(tmp_path, report):
    clear, session = making.subject(tmp_path / "clear.h5")
    none, _ = making.subject(tmp_path / "none.h5", pulse_height_deg=0)
    few, _ = making.subject(tmp_path / "few.h5", trials=6)
    written = report(clear, none, few)

    assert [row["sample"] for row in written["Each run"].records] == ["clear", "none", "few"]
    peaks = {row["run"]: row["transient peak (deg)"] for row in written["Measures"].records}
    true_peak = session.ensemble.transient.max()
    assert float(peaks["clear"].split()[0]) == pytest.approx(true_peak, abs=0.3)
    assert peaks["none"] == "unresolved"
    assert "none: convergence (unresolved)" in written["Components"].texts
    assert "few Too few clean trials" in " ".join(written.text.split())
    assert ["none", "Unresolved components"] in [row[:2] for row in written["In each run"].rows]


def test_maps_of_runs_with_one_name_are_compared(tmp_path, report):
    runs = []
    for folder, points in (("before", 60), ("after", 90)):
        (tmp_path / folder).mkdir()
        streams = {"raman": [making.raman_map(points=points)]}
        runs.append(make_run(tmp_path / folder / "tooth.h5", streams, "raman"))
    written = report(*runs, runs[0])

    rows = [(row["input"], row["points"]) for row in written["Each input"].records]
    assert rows == [("before/tooth", "60"), ("after/tooth", "90")]
    for title in ("Clusters", "Points in each cluster", "Mean of each cluster"):
        assert {"before/tooth", "after/tooth"} <= set(written[title].texts)


def test_images_are_counted_and_the_flagged_ones_shown(tmp_path, report, monkeypatch):
    monkeypatch.setattr(histology, "MOST_THUMBNAILS", 4)
    pictures = making.tissue(["normal"] * 9)
    pictures[4] = 240
    words = making.decisions("camera", (1, "polyp"), (2, "polyp"), (2, ""), (7, "normal"))
    streams = {"camera": [making.camera(pictures)], "decisions": words}
    written = report(make_run(tmp_path / "a.h5", streams, "histology"))

    assert "For research, not diagnosis." in written.text
    [counts] = written["Counts"].records
    assert [counts[n] for n in ("images", "polyp", "normal", "blank", "no label")] == [*"91116"]
    assert [row["which"] for row in written["Flagged images (quality)"].records] == ["field-4.tif"]
    assert len(written["Gallery"].images) == 4
    assert len(written["Each one"].records) == 9
    assert written["White, pink and purple clusters"].images
    assert "There is no model" in written["Not complete"].records[0]["reason"]


def test_outages_and_refused_files_are_flagged(tmp_path, report):
    one = making.eye(making.DualMode().session(2))
    cut = Segment(one.layout, one.block, Status.OUTAGE, "The cable came out.")
    events = [
        Event(START_NS, "error", "refused", "notes.txt is no spectrum."),
        Event(START_NS, "info", "connected", "Reconnected."),
    ]
    written = report(make_run(tmp_path / "a.h5", {"eye": [cut]}, "vergence", events=events))

    outage = written["Not complete"].records[0]
    assert (outage["status"], outage["reason"]) == ("outage", "The cable came out.")
    assert outage["streams"].startswith("eye, onsets")
    assert [row["message"] for row in written["Refused files"].records] == [events[0].message]
    assert [row["message"] for row in written["Events"].records] == ["Reconnected."]


def test_stopping_the_daemon_cuts_a_map_short_but_not_a_tracker(tmp_path, report, capsys):
    def stopped(one):
        return [Segment(one.layout, one.block, Status.STOPPED, "The daemon was stopped.")]

    eye = stopped(making.eye(making.DualMode().session(2)))
    path = make_run(
        tmp_path / "a.h5", {"eye": eye, "raman": stopped(making.raman_map())}, "vergence"
    )

    ends = [row for row in report(path)["Not complete"].records if row["status"] == "stopped"]
    assert [row["streams"] for row in ends] == ["raman"]
    with open_run(path) as run:
        print_run(run)
    lines = [line for line in capsys.readouterr().out.splitlines() if "was stopped" in line]
    assert lines == ["raman stopped: The daemon was stopped."]


def test_every_real_raman_file_has_a_report(shared_data, rig):
    rig.cli("analyze", shared_data / "raman", "-o", "all.h5", expect=1)
    rig.cli("report", "all.h5")
    written = Report(rig.folder / "all.html")

    assert written.is_whole
    listed = {row["input"] for row in written["Each input"].records}
    assert {path.name for path in (shared_data / "raman").glob("[ms]*.txt")} <= listed
    assert "image_video.txt" in str(written["Refused files"].rows)
