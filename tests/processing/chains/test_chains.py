import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

from benchmarks.raman_chain import spectra
from benchside.cli import templates
from benchside.cli.commands import analyze, save_chain
from benchside.processing.chains.stage import ApplyChain
from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, mixture_map, write_map
from benchside.streams import BenchsideError, Block, MemoryOutlet, Segment, Status
from benchside.testing import StageConformance, run_stage
from tests.rig import assert_same_runs, wait_for

TEETH = [dentin_map(300, seed) for seed in (1, 2, 3)]
AXIS = TEETH[0].axis


def cli(module, *arguments):
    result = CliRunner().invoke(module.command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def write_table(path, tooth, axis):
    """The same light, recorded on another axis."""
    rows = [
        [y, x, *np.interp(axis, AXIS, s)]
        for x, y, s in zip(tooth.x, tooth.y, tooth.intensity, strict=True)
    ]
    np.savetxt(path, rows, "%.2f", ",", header=",".join(["y", "x", *map(str, axis)]), comments="")
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teeth")
    maps = [write_map(tooth, folder / f"tooth{i}.txt") for i, tooth in enumerate(TEETH)]
    cli(analyze, *maps[:2], "--together", "-o", folder / "both.h5")
    cli(save_chain, folder / "both.h5", "-o", folder / "chain.h5")
    return folder


def applied(folder, intensity, axis=AXIS, out=None):
    return run_stage(ApplyChain, {"model": folder / "chain.h5"}, spectra(intensity, axis), out=out)[
        0
    ]


class TestApplyChain(StageConformance):
    stage = ApplyChain

    @pytest.fixture(autouse=True)
    def _model(self, folder):
        self.settings = {"model": folder / "chain.h5"}

    def example(self):
        return spectra(TEETH[2].intensity[:40], AXIS, x=np.arange(40.0))


def test_maps_fitted_together_share_their_clusters(folder):
    with open_run(folder / "both.h5") as run:
        [clusters] = run["clusters"]
        assert clusters["segment"].tolist() == [1] * 300 + [2] * 300
        assert clusters["x"].tolist() == [*TEETH[0].x, *TEETH[1].x]
        truth = np.concatenate([tooth.labels for tooth in TEETH[:2]])
        labels = clusters["label_k3"]
        assert adjusted_rand_score(truth, labels) > 0.9
        cleaned = np.vstack([segment["intensity"] for segment in run["clean"]])
        means = [cleaned[labels == k].mean(axis=0, dtype=float) for k in range(3)]
        np.testing.assert_allclose(clusters["mean_k3"], means, atol=1e-3)


def test_axes_that_differ_are_resampled_to_their_overlap(folder, tmp_path):
    other = write_table(tmp_path / "moved.csv", TEETH[1], np.arange(400.3, 1790, 1.5))
    cli(analyze, folder / "tooth0.txt", other, "-o", tmp_path / "apart.h5")
    cli(analyze, tmp_path / "apart.h5", "--together", "-o", tmp_path / "both.h5")
    cli(save_chain, tmp_path / "both.h5", "-o", tmp_path / "chain.h5")
    with open_run(tmp_path / "both.h5") as run:
        [clusters] = run["clusters"]
        assert 400.3 <= clusters["spectral_axis"].min() < clusters["spectral_axis"].max() <= 1790
        truth = np.concatenate([tooth.labels for tooth in TEETH[:2]])
        assert adjusted_rand_score(truth, clusters["label_k3"]) > 0.9
        again = applied(tmp_path, TEETH[0].intensity)["label_k3"]
        assert again.tolist() == clusters["label_k3"][:300].tolist()
    with pytest.raises(BenchsideError, match="Fit them together first"):
        cli(save_chain, tmp_path / "apart.h5", "-o", tmp_path / "none.h5")


def test_axes_that_do_not_overlap_are_refused_with_both_ranges(folder, tmp_path):
    other = write_table(tmp_path / "high.csv", TEETH[1], np.arange(2700.0, 3101, 4))
    with pytest.raises(
        BenchsideError, match=r"350 to 1800 1/cm, and \S*high.csv from 2700 to 3100"
    ):
        cli(analyze, folder / "tooth0.txt", other, "--together", "-o", tmp_path / "out.h5")


def test_a_chain_reproduces_the_run_that_it_came_from(folder, tmp_path):
    maps = folder / "tooth0.txt", folder / "tooth1.txt"
    cli(analyze, *maps, "--model", folder / "chain.h5", "-o", tmp_path / "again.h5")
    with open_run(tmp_path / "again.h5") as again, open_run(folder / "both.h5") as run:

        def joined(name):
            return np.concatenate([segment[name] for segment in again["clusters"]])

        for name in ("label", "label_k2", "label_k3", "label_k4", "label_k5"):
            assert joined(name).tolist() == run["clusters"][0][name].tolist()
        np.testing.assert_allclose(joined("ica_scores"), run["ica"][0]["scores"], atol=0.01)
        assert not joined("unfamiliar").any()


def test_a_chain_reproduces_each_real_map(shared_data, tmp_path):
    maps = sorted(shared_data.glob("raman/map*.txt"))
    assert len(maps) >= 7
    for path in maps:
        first, chain, again = (tmp_path / f"{path.stem}-{step}.h5" for step in range(3))
        cli(analyze, path, "-o", first)
        cli(save_chain, first, "-o", chain)
        cli(analyze, path, "--model", chain, "-o", again)
        with open_run(first) as run, open_run(again) as other:
            for name in ("label", "label_k2", "label_k3", "label_k4", "label_k5"):
                assert other["clusters"][0][name].tolist() == run["clusters"][0][name].tolist()


def test_a_new_map_is_labelled_and_what_is_foreign_is_flagged(folder):
    intensity = TEETH[2].intensity.copy()
    intensity[100:110], intensity[200] = mixture_map(2, 10).intensity, 0
    result = applied(folder, intensity, out=(out := MemoryOutlet(source=False)))
    assert np.flatnonzero(result["unfamiliar"]).tolist() == list(range(100, 110))
    assert (result["label"][200], result["reason"][200]) == (-1, "unmeasured")
    own = ~result["unfamiliar"] & ~result["masked"]
    assert adjusted_rand_score(TEETH[2].labels[own], result["label_k3"][own]) > 0.9
    assert [event.kind for event in out.events] == ["unfamiliar"]


def test_a_slightly_moved_axis_is_said_and_another_is_refused(folder):
    moved = applied(folder, TEETH[2].intensity, AXIS + 0.5, out := MemoryOutlet(source=False))
    assert adjusted_rand_score(TEETH[2].labels, moved["label_k3"]) > 0.9
    assert "from 350.5 to 1800.5" in out.events[0].message
    other = applied(folder, TEETH[2].intensity, AXIS + 300)
    assert other.status == Status.FAILED
    assert "from 350 to 1800 1/cm, and these spectra run from 650 to 2100" in other.reason


def test_a_daemon_fits_a_run_and_applies_a_chain_as_analyze_does(folder, rig):
    (rig.folder / "exports").mkdir()
    rig.start(f"""
        sources.raman = {{driver = "hr800", folder = "exports"}}
        stages.clean = {{type = "clean_spectra", input = "raman"}}
        stages.pca = {{type = "pca", input = "clean", over = "run"}}
        stages.ica = {{type = "ica", input = "pca"}}
        stages.clusters = {{type = "fuzzy_cmeans", input = "ica"}}
        stages.known = {{type = "apply_chain", input = "clean", model = '{folder / "chain.h5"}'}}
    """)
    for count, tooth in enumerate(TEETH[:2], start=1):
        write_map(tooth, rig.folder / f"exports/tooth{count}.txt")
        wait_for(lambda n=count: rig.status()["sources"]["raman"]["total_rows"] == 300 * n)
    [live] = rig.stop()
    cli(analyze, live, "-o", rig.folder / "offline.h5")
    assert_same_runs(live, rig.folder / "offline.h5")
    with open_run(live) as run, open_run(folder / "both.h5") as both:
        labels = both["clusters"][0]["label_k3"].tolist()
        assert run["clusters"][0]["label_k3"].tolist() == labels
        assert [label for segment in run["known"] for label in segment["label_k3"]] == labels


def test_each_spectrum_is_answered_at_once(folder):
    class Context:
        upstream = ("raman",)

    segment = spectra(TEETH[2].intensity[:3], AXIS)
    stage = ApplyChain(ApplyChain.settings_type(model=folder / "chain.h5"), Context())
    stage.open(segment.layout)
    assert stage.process(segment.block.take(slice(1)))["label"].tolist() != [-1]
    assert stage.process(segment.block.take(slice(1, 3))).rows == 2


def test_a_chain_keeps_the_spectrum_that_it_subtracts(folder, tmp_path):
    glass = 300 * np.exp(-(((AXIS - 800) / 30) ** 2))
    np.savetxt(tmp_path / "glass.txt", np.c_[AXIS, glass])
    config = tmp_path / "lab.toml"
    config.write_text(
        templates.text("raman").replace('# subtract = "substrate', 'subtract = "glass'), "utf-8"
    )
    cli(analyze, folder / "tooth0.txt", "-c", config, "-o", tmp_path / "run.h5")
    cli(save_chain, tmp_path / "run.h5", "-o", tmp_path / "chain.h5")
    (tmp_path / "glass.txt").unlink()

    result = applied(tmp_path, TEETH[0].intensity)
    with open_run(tmp_path / "run.h5") as run:
        assert np.median(np.abs(result["pca_scores"] - run["pca"][0]["scores"])) < 1
        cleaned = Segment(run["clean"][0].layout, Block.concatenate(list(run["clean"][0].blocks())))
    [again] = run_stage(ApplyChain, {"model": tmp_path / "chain.h5"}, cleaned)
    assert (again["label"] == result["label"]).mean() > 0.99
    [other] = run_stage(ApplyChain, {"model": folder / "chain.h5"}, cleaned)
    assert "another `subtract`" in other.reason
