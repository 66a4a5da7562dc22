import hashlib
import shutil

import numpy as np
import pytest

from benchmarks.raman_chain import run_chain, spectra
from benchmarks.raman_real import read
from benchmarks.spectra_accuracy import clean, cosines
from benchside.processing.unmixing.unmix_stage import Unmix
from benchside.simulators.hr800 import dentin_map, mixture_map
from benchside.streams import Status
from benchside.testing import StageConformance, run_stage


def unmix(segment, **settings):
    return run_stage(Unmix, settings, segment)[0]


class TestUnmix(StageConformance):
    stage = Unmix

    def example(self):
        tooth = dentin_map(70)
        return clean(tooth.intensity, tooth.axis)


class TestUnmixByReferences(TestUnmix):
    @pytest.fixture(autouse=True)
    def _settings(self, references):
        self.settings = {"references": references}


@pytest.mark.parametrize("method", ["mcr_als", "nmf"])
def test_finds_dentin_and_adhesive(tooth, chain, method):
    found = unmix(chain["clean"], method=method)
    assert len(found["spectra"]) == 2
    assert cosines(tooth.pure, found["spectra"]).min() > 0.99
    assert np.abs(found["abundance"] / 600 - tooth.abundances).mean() < 0.03


@pytest.mark.parametrize("materials", [3, 5])
def test_counts_the_materials(materials):
    grains = mixture_map(materials, seed=100)
    found = unmix(clean(grains.intensity, grains.axis))["spectra"]
    assert len(found) == materials
    assert cosines(grains.pure, found).min() > 0.99


@pytest.mark.parametrize("settings", [{}, {"smooth": 11, "derivative": 1}])
def test_references_are_cleaned_as_the_map_was(tooth, references, settings):
    found = unmix(clean(tooth.intensity, tooth.axis, **settings), references=references)
    assert list(found["reference"]) == ["adhesive", "dentin"]
    assert np.abs(found["abundance"][:, ::-1] / 0.6 - tooth.abundances).mean() < 0.03
    digest = hashlib.sha256((references / "dentin.txt").read_bytes()).hexdigest()
    assert found["reference_sha256"][1] == digest


def test_the_residual_shows_a_material_that_has_no_reference(tooth, chain, references):
    found = unmix(chain["clean"], references=references / "dentin.txt")
    adhesive, dentin = (found["residual"][tooth.abundances[:, i] < 0.01] for i in (0, 1))
    assert adhesive.min() > 1.5 * dentin.max()


def test_a_short_reference_narrows_the_fit_and_a_note_says_so(tooth, chain, references):
    table = np.loadtxt(references / "dentin.txt")
    np.savetxt(references / "dentin.txt", table[table[:, 0] > 700])
    found = unmix(chain["clean"], references=references)
    assert "to 1800 1/cm was fitted, of 350 to 1800" in found.layout.attributes["note"]
    assert np.abs(found["abundance"][:, ::-1] / 0.6 - tooth.abundances).mean() < 0.03


def test_a_reference_off_the_axis_names_both_ranges(chain, references):
    np.savetxt(references / "water.txt", np.c_[np.arange(2800, 3801), np.ones(1001)])
    found = unmix(chain["clean"], references=references)
    assert found.status == Status.FAILED
    assert "water.txt runs from 2800 to 3800, and the spectra from 350 to 1800" in found.reason


def test_what_cannot_be_unmixed_is_refused(tooth, chain, references):
    shutil.copy(references / "dentin.txt", references / "copy.txt")
    assert '"copy" and "dentin"' in unmix(chain["clean"], references=references).reason
    assert "does not exist" in unmix(chain["clean"], references=references / "none").reason
    assert "holds no spectra" in unmix(chain["pca"]).reason
    assert "below zero" in unmix(clean(tooth.intensity[:9], tooth.axis, normalize="snv")).reason
    assert unmix(spectra(tooth.intensity[:1], tooth.axis)).status == Status.SKIPPED


@pytest.mark.parametrize("name", ["map_header_gd2o3_aln", "map_rotated"])
def test_the_real_maps_of_two_ceramics_have_a_component_for_each(shared_data, name):
    found = unmix(run_chain(read(shared_data / "raman" / f"{name}.txt"), ["clean"])["clean"])
    strongest = np.sort(found["spectral_axis"][found["spectra"].argmax(axis=1)])
    np.testing.assert_allclose(strongest, [362, 657], atol=4)
    assert "note" not in found.layout.attributes


def test_ripple_is_not_passed_off_as_a_material(shared_data):
    found = unmix(
        run_chain(read(shared_data / "raman" / "map_large_4x287.txt"), ["clean"])["clean"]
    )
    assert "ripple" in found.layout.attributes["note"]
