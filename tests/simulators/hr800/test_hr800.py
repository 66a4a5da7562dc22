import numpy as np
import pytest
from click.testing import CliRunner

from benchside.cli.simulate.hr800 import command, demo
from benchside.simulators.hr800 import (
    Conditions,
    dentin_map,
    grow_map,
    mixture_map,
    write_map,
    write_points,
)


def data_lines(path):
    return [line for line in path.read_text("latin-1").splitlines() if not line.startswith("#")]


def test_the_tooth_is_laid_out_as_described():
    tooth = dentin_map()
    assert tooth.intensity.shape == (569, 1005)
    assert tooth.axis[tooth.pure[0].argmax()] == pytest.approx(959, abs=1)
    assert (tooth.labels[tooth.x < 0.6 * tooth.x.max()] != 2).all()
    assert (tooth.labels[tooth.x > 0.9 * tooth.x.max()] == 2).all()
    # Y grows downward, so a tubule at 135° goes on one step right and one down.
    label_at = dict(zip(zip(tooth.x, tooth.y, strict=True), tooth.labels, strict=True))
    onward = [label_at.get((x + 1, y + 1), 1) for (x, y), at in label_at.items() if at == 1]
    assert np.mean(np.equal(onward, 1)) > 0.9


def test_counts_have_shot_noise():
    grains = mixture_map(2, 2000, conditions=Conditions(fluorescence=0, focus=0, spike_rate=0))
    inside = grains.abundances.max(axis=1) > 0.999
    band = grains.intensity[inside, grains.pure[grains.abundances[inside][0].argmax()].argmax()]
    assert band.mean() == pytest.approx(600 + 40, rel=0.02)
    assert band.var() == pytest.approx(600 + 4**2, rel=0.25)


def test_spikes_are_where_the_truth_says():
    spiky, calm = dentin_map(1200), dentin_map(1200, conditions=Conditions(spike_rate=0))
    point, channel, counts = spiky.spikes.T
    added = spiky.intensity - calm.intensity
    np.testing.assert_array_equal(added[point, channel], counts)
    assert added.sum() == counts.sum() > 0


def test_a_map_is_written_with_y_first(tmp_path):
    tooth = dentin_map(40)
    axis, *rows = data_lines(write_map(tooth, tmp_path / "tooth.txt"))
    assert axis.startswith("\t\t")
    np.testing.assert_array_equal(np.array(axis.split(), float), tooth.axis)
    np.testing.assert_array_equal(np.loadtxt(rows), np.c_[tooth.y, tooth.x, tooth.intensity])


def test_a_growing_file_gains_one_row_at_each_step(tmp_path):
    steps = grow_map(dentin_map(4), tmp_path / "tooth.txt")
    assert [len(data_lines(path)) for path in steps] == [2, 3, 4, 5]


def test_each_point_can_have_its_own_file(tmp_path):
    tooth = dentin_map(3)
    paths = list(write_points(tooth, tmp_path / "tooth.txt"))
    assert [path.name for path in paths] == [f"tooth_000{n}.txt" for n in (1, 2, 3)]
    np.testing.assert_array_equal(np.loadtxt(data_lines(paths[2]))[:, 1], tooth.intensity[2])


def test_the_command_overwrites_nothing(tmp_path):
    (tmp_path / "tooth-1.txt").write_text("a real measurement")
    result = CliRunner().invoke(command, [str(tmp_path), "--points", "5", "--maps", "2"])
    assert result.exit_code == 0, result.output
    assert (tmp_path / "tooth-1.txt").read_text() == "a real measurement"
    assert [len(data_lines(tmp_path / f"tooth-{n}.txt")) for n in (2, 3)] == [6, 6]


def test_the_demo_saves_a_map_where_its_source_looks(tmp_path):
    with demo(tmp_path) as tables:
        assert tables["sources"]["raman"]["folder"] == str(tmp_path.resolve() / "exports")
    assert len(data_lines(tmp_path / "exports" / "tooth-1.txt")) == 570
