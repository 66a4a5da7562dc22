"""Benchside installed as users install it, in a clean environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from benchside.recording import open_run

# One after the other, so that the second install finds the compiled code of the first.
pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("install"), pytest.mark.timeout(900)]

PROJECT = Path(__file__).resolve().parents[2]
HERE = "windows" if sys.platform == "win32" else "linux"
WINDOWS_312 = {
    "os_name": "nt",
    "platform_machine": "AMD64",
    "platform_system": "Windows",
    "python_full_version": "3.12.0",
    "python_version": "3.12",
    "sys_platform": "win32",
}


def run(*command, expect=0, **options):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == expect, done.stdout
    return done.stdout


def build_wheels(*arguments, expect=0):
    return run(sys.executable, PROJECT / "deploy" / "wheels.py", *arguments, expect=expect)


class Environment:
    def __init__(self, folder, work):
        self.scripts = folder / "venv" / ("Scripts" if HERE == "windows" else "bin")
        self.python, self.work = self.scripts / "python", work
        self.variables = {
            k: v for k, v in os.environ.items() if not k.startswith(("PIP_", "PYTHON"))
        }
        self.variables |= {"PIP_CONFIG_FILE": os.devnull, "NUMBA_CACHE_DIR": str(folder / "numba")}

    def run(self, program, *arguments):
        return run(self.scripts / program, *arguments, cwd=self.work, env=self.variables)

    def assert_works(self):
        where = self.run("python", "-c", "import benchside; print(*benchside.__path__)")
        assert Path(where.strip()).is_relative_to(self.scripts.parent)

        self.run("benchside", "demo", "--seconds", "5", "--out", "demo")
        with open_run(*(self.work / "demo" / "runs").glob("*.h5")) as recorded:
            assert {"raman", "camera", "eye", "clusters", "prediction"} <= set(recorded)
            assert "failed" not in {s.status for name in recorded for s in recorded[name]}

        self.run("benchside", "simulate", "hr800", "exports", "--points", "100")
        self.run("benchside", "analyze", "exports", "-o", "map.h5")
        with open_run(self.work / "map.h5") as analyzed:
            assert analyzed["clusters"][0]["label"].shape == (100,)


@pytest.fixture(scope="module")
def install_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("install")


@pytest.fixture
def clean(install_folder, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", install_folder / "venv")
    yield Environment(install_folder, tmp_path)
    shutil.rmtree(install_folder / "venv")


def test_the_built_wheel_installs_from_its_folder_with_no_index(clean, tmp_path):
    build_wheels(HERE, tmp_path / "built")
    folder = (tmp_path / "built").rename(tmp_path / "USB stick")
    clean.run("python", "-m", "ensurepip")
    install = ["-m", "pip", "install", "--no-cache-dir", "--no-compile"]
    said = clean.run("python", *install, "-r", "USB stick/requirements.txt")
    assert "Looking in indexes" not in said
    assert "Downloading" not in said
    assert all((folder / file.name).exists() for file in (PROJECT / "deploy" / HERE).iterdir())
    shutil.rmtree(folder)
    clean.assert_works()


def test_a_git_url_installs(clean, missing):
    if not (shutil.which("git") and (PROJECT / ".git").exists()):
        missing("needs git, and a clone")
    install = [sys.executable, "-m", "uv", "pip", "install", "--system-certs"]
    url = f"benchside @ git+{PROJECT.as_uri()}"
    run(*install, "--python", clean.python, "-c", "requirements.lock", url, cwd=PROJECT)
    clean.assert_works()


def test_a_folder_for_windows_holds_what_windows_needs_and_no_more(tmp_path):
    folder = tmp_path / "wheels"
    build_wheels("windows", folder, "--python", "3.12", "--extra", "dask")
    wheels = {}
    for file in folder.glob("*.whl"):
        name, version, _, tags = parse_wheel_filename(file.name)
        assert {tag.platform for tag in tags} <= {"win_amd64", "any"}
        assert any(tag.abi in ("cp312", "abi3", "none") for tag in tags)
        wheels[name] = version, requirements_of(file)

    needed, wanted = set(), [Requirement("benchside[dask]")]
    while wanted:
        requirement = wanted.pop()
        name = canonicalize_name(requirement.name)
        version, requirements = wheels[name]
        assert version in requirement.specifier
        for extra in {"", *requirement.extras} - {e for n, e in needed if n == name}:
            needed.add((name, extra))
            where = WINDOWS_312 | {"extra": extra}
            wanted += [r for r in requirements if not r.marker or r.marker.evaluate(where)]
    assert {name for name, _ in needed} == set(wheels)
    assert (folder / "benchside-service.xml").exists()
    shutil.rmtree(folder)


def requirements_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        [info] = (p for p in zipfile.Path(archive).iterdir() if p.name.endswith(".dist-info"))
        return [Requirement(line) for line in PathDistribution(info).requires or ()]


def test_a_build_with_no_network_leaves_no_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert "No folder was made" in build_wheels("windows", tmp_path / "wheels", expect=1)
    assert not any(tmp_path.iterdir())


def test_a_python_that_is_too_old_is_refused(tmp_path):
    assert "3.11" in build_wheels("windows", tmp_path / "wheels", "--python", "3.8", expect=2)


def test_a_folder_is_never_overwritten(tmp_path):
    assert "exists already" in build_wheels("linux", tmp_path, expect=2)
