import pytest

from benchside.cli import templates
from benchside.service.configuration import load_plan
from benchside.streams import BenchsideError

RAMAN = templates.text("raman")


def load(folder, text, encoding="utf-8"):
    (folder / "benchside.toml").write_text(text, encoding=encoding)
    return load_plan(folder / "benchside.toml")


@pytest.mark.parametrize("name", templates.names())
def test_each_template_is_valid(tmp_path, name):
    assert load(tmp_path, templates.text(name)).stages


def test_paths_are_relative_to_the_file_and_notepad_may_have_saved_it(tmp_path):
    plan = load(tmp_path, RAMAN.replace("\n", "\r\n"), "utf-8-sig")
    assert plan.recording.folder == tmp_path / "runs"
    assert plan.sources["raman"].settings["folder"] == str(tmp_path / "exports")


def test_stages_are_put_after_what_they_read(tmp_path):
    text = '[stages.b]\ntype="ica"\ninput="a"\n[stages.a]\ntype="pca"\ninput="s"\n'
    assert list(load(tmp_path, text + '[sources.s]\ndriver="script"').stages) == ["a", "b"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\ncomponents", "\ncomponets", 'no setting "componets". Did you mean "components"?'),
        ("\ncomponents = 5", "\ncomponents = -1", "[stages.pca] components = -1: Input should be"),
        ('input = "clean"', 'input = "claen"', 'nor a stage. Did you mean "clean"?'),
        ('input = "raman"', 'input = "ica"', "cycle: clean -> ica -> pca -> clean"),
        ('input = "raman"', 'inptu = "raman"', '[stages.clean] needs a line input = "..."'),
        ('type = "ica"', 'type = "ICA"', 'There is no stage "ICA". Did you mean "ica"?'),
        ('"hr800"', '"hr80"', 'There is no driver "hr80". Did you mean "hr800"?'),
        ('folder = "exports"', 'foldr = "exports"', 'no setting "foldr". Did you mean "folder"?'),
        ('folder = "exports"', 'folder = "C:\\Users"', "Put a Windows path in single quotes"),
        ("[recording]", "[recordings]", 'Did you mean "recording"?'),
        ('run_per = "raman"', 'run_per = "ramen"', 'there is no source "ramen"'),
        ("[stages.clusters]", "[stages.Raman]", '"Raman" is in use'),
        ("[stages.clusters]", "[stages.marks]", '"marks" is in use by the daemon'),
        ("[stages.clusters]", '[stages."a/b"]', "cannot name"),
        ("[stages.clusters]", "[[stages.clusters]]", "must be a table"),
    ],
)
def test_a_mistake_is_named_with_its_way_out(tmp_path, old, new, message):
    assert old in RAMAN
    with pytest.raises(BenchsideError, match=r"benchside\.toml") as refusal:
        load(tmp_path, RAMAN.replace(old, new))
    assert message in str(refusal.value)
