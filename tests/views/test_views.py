import re

import numpy as np
import pytest

from benchside.cli import templates
from benchside.dashboard import wire
from benchside.journal.log import LogOutlet
from benchside.journal.plan import Plan
from benchside.journal.run import Journal, RunInfo
from benchside.processing.signals.trials_stage import CutTrials
from benchside.recording import open_run, write_run
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import TIME, Block, Column, Constant, Layout, Segment
from benchside.streams.operator import MARKS_LAYOUT
from benchside.testing import run_stage
from benchside.views import colours, grid, stored_run, view
from benchside.views.panels import Gallery, Lines, Raster, Table


def stored(folder, layout, block):
    journal = Journal(folder, RunInfo(plan=Plan(), started_ns=10**18, ended_ns=10**18))
    out = LogOutlet(journal.path("data"), source=True)
    out.open(layout)
    out.push(block)
    out.close()
    write_run(journal, folder / "run.h5")
    return stored_run(folder / "run.h5")


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_points_land_on_their_own_cells_at_true_coordinates(jitter):
    y, x = np.divmod(np.arange(569), 30)
    noise = np.random.default_rng(0).uniform(-jitter, jitter, (2, 569))
    pixels, extent = grid.paint(10 - 0.5 * x + noise[0], 2.0 * y + noise[1], np.full((569, 4), 255))
    assert pixels.shape == (19, 30, 4)
    assert np.flatnonzero(pixels[..., 3] == 0).tolist() == [18 * 30]  # The one that is missing.
    assert extent == pytest.approx((-4.75, 10.25, -1, 37), abs=0.05)


def test_two_patches_far_apart_keep_their_points_apart():
    assert len(set(grid.Cells.along(np.r_[0:10, 200:210].astype(float)).indices)) == 20


@pytest.mark.parametrize("fill", [1, 0, np.nan])
@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize(
    "shape", [(), (3,), (40,), (500,), (3, 3), (32, 32), (32, 32, 3), (9, 9, 9)]
)
def test_any_layout_gets_a_view(tmp_path, shape, continuous, rows, fill):
    values = fill * np.random.default_rng(0).random((rows, *shape))
    layout = Layout({"value": Column("float32", shape)}, continuous=continuous)
    panels = view(
        stored(tmp_path, layout, Block(value=values)), "data", {"point": "nan,x", "image": "-1"}
    )
    expected = {
        (): Lines,
        (3,): Lines,
        (40,): Lines,
        (500,): Lines,
        (32, 32): Gallery,
        (32, 32, 3): Gallery,
    }
    assert expected.get(shape, Table) in map(type, panels)
    assert wire.dumps("data", "data", 1, panels)


def test_a_long_trace_keeps_its_one_spike(tmp_path):
    values = np.zeros(300_000)
    values[123_457] = 9
    block = Block(volts=values, time=np.arange(300_000) * 10**6)
    [lines] = view(
        stored(tmp_path, Layout({"volts": Column("float32")}, continuous=True), block), "data", {}
    )
    assert len(lines.x) < 3000
    assert lines.x[np.nanargmax(lines.series[0].y)] == pytest.approx(123.457, abs=0.3)


def test_named_channels_are_drawn_under_their_names_and_a_second_clock_is_not(tmp_path):
    names = [f"E{number}" for number in range(20)]
    fields = {
        "eeg": Column("float32", (20,), "uV", ("channel",)),
        "sent": Column("int64", (), "ns"),
    }
    layout = Layout(fields, {"channel": Constant(names)}, continuous=True)
    block = Block(eeg=np.ones((50, 20)), sent=np.arange(50))
    [lines] = view(stored(tmp_path, layout, block), "data", {})
    assert [series.name for series in lines.series] == names[:16]
    assert "4 more channels" in lines.caption


@pytest.mark.parametrize("channels", [2, 20])
def test_trials_cut_from_several_channels_are_curves_and_not_pictures(tmp_path, channels):
    names = [f"E{number}" for number in range(channels)]
    fields = {"eeg": Column("float32", (channels,), "uV", ("channel",)), "time": TIME}
    eeg = np.random.default_rng(0).random((500, channels), np.float32)
    recorded = Segment(
        Layout(fields, {"channel": Constant(names)}, {"rate_hz": 100}, continuous=True),
        Block(eeg=eeg, time=np.arange(500) * 10**7),
    )
    marks = Segment(MARKS_LAYOUT, Block(label=["a", "b"], time=[10**9, 3 * 10**9]))
    [trials] = run_stage(CutTrials, {"stream": "eeg", "after_s": 0.5}, marks, {"eeg": recorded})

    panels = view(stored(tmp_path, trials.layout, trials.block), "data", {})
    assert set(map(type, panels)) == {Lines}
    latest = panels[0]
    assert (latest.x_label, latest.y_label) == ("time (s)", "eeg (uV)")
    assert [series.name for series in latest.series] == names[:16]
    np.testing.assert_array_equal(latest.series[1].y, eeg[300:350, 1])


def test_a_real_stopped_scan_shows_its_measured_points_and_the_one_clicked(rig, shared_data):
    rig.cli("analyze", shared_data / "raman" / "map_unmeasured_bad_coords.txt", "-o", "map.h5")
    with open_run(rig.folder / "map.h5") as run:
        raman, labels = dict(run["raman"][0]), run["clusters"][0]["label_k3"]
    row = np.flatnonzero(labels >= 0)[17]
    selection = {"k": "3", "point": f"{raman['x'][row] + 0.1},{raman['y'][row]}"}
    painted, raw, _ = view(stored_run(rig.folder / "map.h5"), "raman", selection)
    assert isinstance(painted, Raster)
    for label in range(3):
        is_colour = (painted.pixels == colours.rgba(colours.colour(label))).all(axis=2)
        assert is_colour.sum() == (labels == label).sum()
    np.testing.assert_array_equal(raw.series[0].y, raman["intensity"][row])


def test_bands_unmixing_and_matches_colour_a_map_and_are_listed_for_one_spectrum(rig):
    tooth = dentin_map(150)
    write_map(tooth, rig.folder / "tooth.txt")
    (rig.folder / "references").mkdir()
    for name, spectrum in zip(tooth.materials, tooth.pure, strict=True):
        np.savetxt(
            rig.folder / "references" / f"{name}.txt", np.c_[tooth.axis, spectrum], "%g", "\t"
        )
    usual, heading, examples = templates.text("raman").partition("# [stages.bands]")
    rig.config.write_text(usual + re.sub(r"^# (?=[a-z\[])", "", heading + examples, flags=re.M))
    rig.cli("analyze", "tooth.txt", "references/dentin.txt", "-c", rig.config, "-o", "run.h5")
    run = stored_run(rig.folder / "run.h5")

    painted = view(run, "raman", {"segment": "0"})[0]
    offered = next(choice for choice in painted.choices if choice.key == "colour").options
    assert {"mineral to matrix", "unmix dentin", "unmix adhesive"} <= set(offered.values())
    for key in offered:
        assert wire.dumps("raman", "raman", 1, view(run, "raman", {"segment": "0", "colour": key}))
    matches = view(run, "match", {"segment": "0"})[0]
    assert {"dentin", "adhesive"} <= {item.cells[1] for item in matches.items}
    assert "mineral to matrix" in [item.cells[0] for item in view(run, "raman", {})[-1].items]
