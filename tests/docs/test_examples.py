"""Each page's blocks, run as they are written. A page that needs more has a function here."""

import csv
import sys
import time
import webbrowser
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from benchside.cli import templates
from benchside.hub.keys import Keys
from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.simulators.skalar.model import DualMode
from benchside.streams import Block, Segment
from benchside.streams.operator import MARKS_LAYOUT
from benchside.testing import FileDriverConformance
from tests.docs.not_run import passed_over
from tests.docs.pages import PAGES
from tests.docs.reader import Reader
from tests.network.machines import free_port
from tests.recording.making import run_file
from tests.rig import WINDOWS, Rig, assert_same_runs, wait_for

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("manual")]

FOLLOWERS = {}
NEEDS = {
    "analysis.md": ["distributed"],
    "file-format.md": ["xarray"],
    "python.md": ["pandas", "xarray"],
}


def follows(name):
    assert name in PAGES
    return lambda follower: FOLLOWERS.setdefault(name, follower)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if page.blocks()])
def test_the_page_can_be_followed(name, rig, monkeypatch, missing):
    if lacking := [module for module in NEEDS.get(name, ()) if not find_spec(module)]:
        missing(f"needs the extra with {lacking[0]}")
    monkeypatch.chdir(rig.folder)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(rig.folder / ".config"))
    monkeypatch.setattr(webbrowser, "open", lambda address: True)
    with Reader(PAGES[name], rig, passed_over(name)) as reader:
        FOLLOWERS.get(name, Reader.follow)(reader)
        assert not reader.steps


def write_tooth(path, points=144, seed=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_map(tooth := dentin_map(points, seed), Path(path))
    return tooth


def analyze_tooth(reader, name="tooth", seed=0):
    write_tooth(f"{name}.txt", seed=seed)
    reader.run(f"benchside analyze {name}.txt -o {name}.h5")


def write_session(path="session.csv", header="time,left,right,trigger", per_second=1):
    session = DualMode().session(4)
    columns = [session.time_s * per_second, session.left, session.right, session.trigger]
    np.savetxt(path, np.transpose(columns), "%.4f", ",", header=header, comments="")


def assert_results(path, *streams):
    """No stage failed, and these gave rows."""
    with open_run(path) as run:
        assert not [s.reason for name in run for s in run[name] if s.status == "failed"]
        assert all(sum(segment.rows for segment in run[name]) for name in streams)


def assert_stages_work(reader, template, file, *streams):
    """The page's tables, added to a template, give results for `file`."""
    reader.rig.config.write_text(templates.text(template), encoding="utf-8")
    reader.follow()
    reader.run(f"benchside analyze {file} -c benchside.toml -o out.h5")
    assert_results("out.h5", *streams)


@follows("tutorials/raman.md")
def raman_tutorial(reader):
    reader.follow()
    assert "strongest at 959 /cm" in reader.printed
    assert_results("bands.h5", "clusters", "bands")
    assert "mineral_to_matrix" in Path("bands.html").read_text(encoding="utf-8")


@follows("tutorials/histology.md")
def histology_tutorial(reader):
    reader.follow()
    assert "s0-p002-1-malignant.tif malignant" in reader.printed
    assert_results("images.h5", "prediction")


@follows("tutorials/vergence.md")
def vergence_tutorial(reader):
    if WINDOWS:
        reader.stand_ins["skalar.tty"] = "socket://127.0.0.1:7650"
    reader.follow()
    condition, peak_deg, resolved = reader.printed.splitlines()[-1].split()
    assert (condition, resolved) == ("convergence", "True")
    assert float(peak_deg) == pytest.approx(DualMode().ensemble(40).transient.max(), abs=0.4)


@follows("operation.md")
def operation(reader):
    reader.rig.start("")
    reader.follow(until="benchside runs")
    wait_for(reader.rig.files)
    reader.follow()
    assert "_molar.h5" in reader.printed
    assert_results("so-far.h5", "marks")


@follows("camera.md")
def camera(reader):
    reader.run("benchside simulate camera my-slides --count 1 --size 64x48 --interval 0")
    [slide] = Path("my-slides").iterdir()
    Path("slide.tif").write_bytes(slide.read_bytes())
    reader.follow()
    assert "(48, 64, 3)" in reader.printed
    assert Path("pictures", slide.name).read_bytes() == slide.read_bytes()


@follows("hr800.md")
def hr800(reader):
    reader.follow()
    reader.run("benchside simulate hr800 exports --points 4 --mode points")
    reader.run("benchside analyze exports -c benchside.toml -o points.h5")
    with open_run("points.h5") as run:
        assert run["raman"][0]["x"].tolist() == [0, 1, 2, 3]


@contextmanager
def psychopy():
    """Its clock and its window's flip, with the sender importable as it is beside an experiment."""
    core = SimpleNamespace(monotonicClock=SimpleNamespace(getTime=time.perf_counter))
    visual = SimpleNamespace(Window=lambda: SimpleNamespace(flip=time.perf_counter))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "psychopy", SimpleNamespace(core=core, visual=visual))
        patch.syspath_prepend("experiment")
        yield
        del sys.modules["benchside_markers"]


@follows("eye-tracker.md")
def eye_tracker(reader):
    reader.stand_ins["C:/lab/runs"] = "runs"
    reader.rig.start("")
    Path("experiment").mkdir()
    reader.follow(until="psychopy")
    with psychopy():
        reader.follow(until="session.csv")
    reader.names["markers"].close()
    assert_results(*reader.rig.stop(), "marks")

    write_session()
    reader.follow()
    write_session("other.csv", "t,LH,RH,TTL", per_second=1000)
    reader.run("benchside analyze other.csv -c benchside.toml -o other.h5")
    with open_run("session.h5") as usual, open_run("other.h5") as other:
        np.testing.assert_array_equal(usual["eye"][0]["left"], other["eye"][0]["left"])
        assert usual["trials"][0].rows == 4


@follows("reports.md")
def reports(reader):
    analyze_tooth(reader)
    analyze_tooth(reader, "molar", seed=1)
    reader.follow()
    assert all(
        Path(name).exists() for name in ("tooth.html", "both.html", "tooth/pca/loadings.csv")
    )
    assert {path.suffix for path in Path("figures").iterdir()} == {".png", ".svg"}
    assert Path("labels/clusters/label.tif").exists()


@follows("analysis.md")
def analysis(reader):
    write_tooth("archive/monday/tooth.txt", 441)
    write_tooth("archive/tuesday/tooth.txt", 441)
    Path("archive/tuesday/shopping.txt").write_text("milk\neggs\n")
    reader.exit_codes["--each archive -o"] = 1
    reader.stand_ins["8786"] = free_port()
    reader.follow(until="new.toml -o")
    assert_same_runs("clustered/tooth.h5", "results/monday/tooth.h5")
    reader.follow()
    with open_run("again/monday/tooth.h5") as run:
        assert run["pca"][0]["scores"].shape == (441, 3)

    write_session()
    reader.run("benchside analyze session.csv -o session.h5")
    with open_run("session.h5") as run:
        eye = Segment(run["eye"][0].layout, Block.concatenate(list(run["eye"][0].blocks())))
        marks = Block(label=["step"], time=run["onsets"][0]["time"][:1])
    run_file(Path("earlier.h5"), eye=[eye], marks=[Segment(MARKS_LAYOUT, marks)])
    reader.rig.start()
    wait_for(lambda: reader.rig.status()["stages"]["trials"]["rows"])


@follows("spectra.md")
def spectra(reader):
    write_tooth("tooth.txt")
    assert_stages_work(reader, "raman", "tooth.txt", "carbon")


@follows("signals.md")
def signals(reader):
    write_session()
    assert_stages_work(reader, "vergence", "session.csv", "smooth", "epochs")


@follows("across-samples.md")
def across_samples(reader):
    with Path("labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "sample", "points"])
        for n in 1, 2, 3:
            truth = write_tooth(f"tooth{n}.txt", seed=n).labels
            for label in np.unique(truth):
                points = "; ".join(map(str, np.flatnonzero(truth == label) + 1))
                table.writerow([f"tooth{n}.txt", f"material {label}", n, points])
    write_tooth("tooth4.txt", seed=4)
    assert_stages_work(reader, "raman", "tooth4.txt", "clusters")
    assert_results("tooth4.h5", "clusters")
    assert_results("labelled.h5", "prediction")


@follows("histology.md")
def histology(reader):
    simulate = "benchside simulate camera --size 96x96"
    reader.run(f"{simulate} training --count 20 --labels labels.csv")
    reader.run(f"{simulate} images --count 4 --labels new.csv --seed 2")
    reader.follow(until="benchside labels")
    reader.rig.start(
        templates.text("histology").replace('"images"', '"images"\ntake_existing=true')
    )
    with reader.rig.connect() as lab:
        first = next(iter(lab.subscribe("prediction", start="run", timeout_s=120)))
        lab.decide("prediction", first["time"][0], "malignant")
    reader.rig.stop()
    reader.follow()
    assert ",malignant," in Path("corrected/labels.csv").read_text(encoding="utf-8")


@follows("python.md")
def python(reader):
    analyze_tooth(reader)
    reader.rig.start("")
    reader.follow()
    assert "[0.1 0.2 0.3]" in reader.printed


@follows("file-format.md")
def file_format(reader):
    analyze_tooth(reader)
    analyze_tooth(reader, "runs/molar")
    reader.follow()
    assert '"state": "whole"' in reader.printed


@follows("network.md")
def network(reader):
    """The instrument PC is the rig's folder, and the other machine a folder in it."""
    pc, server, port = reader.rig, Rig(Path("server").absolute()), free_port()
    server.folder.mkdir()
    (keys := Keys(server.folder / "keys")).create()
    reader.follow(until="keys allow")
    reader.stand_ins = {
        "9d41c07be2a85f3316d0a7c4e98b52f06c3d1a79e5f2084b7c6a13d9e0f4b258": keys.public(),
        "5be1f3c2a0d94e7786b1c0de42a7f9135d8e6b04c7a2913fe0d5b8467c1a2e39": Keys(
            Path("keys")
        ).public(),
        'host = "0.0.0.0"': f'port = {port}\nhost = "127.0.0.1"',
        'host = "rig-1"': f'port = {port}\nhost = "127.0.0.1"',
        'host="rig-1"': f'port={port}, host="127.0.0.1"',
    }
    pc.config.write_text('sources.eye.driver = "script"')
    reader.follow(until="import connect")
    pc.start()
    reader.rig = server
    reader.follow()
    reader.run("benchside check")
    assert_results(*pc.stop(), "room", "marks")


class TestThePlateReader(FileDriverConformance):
    rows = 3

    @pytest.fixture(autouse=True)
    def _driver(self, rig):
        with Reader(PAGES["extending.md"], rig, passed_over("extending.md")) as reader:
            reader.follow()
        self.driver = reader.names["Plates"]

    @contextmanager
    def instrument(self, folder):
        for n in range(self.rows):
            (folder / f"{n}.plate").write_text(f"{n} " * 96)
        yield {"folder": folder, "take_existing": True, "patience_s": 0.3}

    def absent(self, folder):
        return {"folder": folder / "absent"}
