import pytest

from benchside.journal.moving import moved
from benchside.journal.plan import Plan


@pytest.mark.parametrize("lab", ["/srv/lab/", "C:\\Users\\lab\\", "\\\\server\\share\\lab\\"])
def test_a_model_follows_its_runs_from_any_kind_of_system(lab, tmp_path):
    (tmp_path / "model.h5").touch()
    stage = {"type": "classify", "settings": {"model": f"{lab}model.h5", "other": f"{lab}gone"}}
    plan = Plan.model_validate({"recording": {"folder": f"{lab}runs"}, "stages": {"a": stage}})
    settings = moved(plan, tmp_path / "runs").stages["a"].settings
    assert settings == {"model": str(tmp_path / "model.h5"), "other": f"{lab}gone"}
