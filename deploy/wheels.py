"""Builds a folder from which Benchside installs with no network. Needs only Python and pip."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
LOCK = PROJECT / "requirements.lock"
ABOUT = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PYTHONS = [line.split()[-1] for line in ABOUT["classifiers"] if ":: Python :: 3." in line]
GLIBC_MINOR = 28  # The oldest for which every dependency has a wheel: Debian 10, RHEL 8.


class Target(NamedTuple):
    uv_platform: str
    wheel_tags: list[str]
    service_files: str


def _linux(machine: str) -> Target:
    # pip takes a tag to mean that version of glibc alone, and not the older ones too.
    older = [f"manylinux_2_{minor}_{machine}" for minor in range(GLIBC_MINOR, 4, -1)]
    tags = [*older, f"manylinux2014_{machine}"]
    return Target(f"{machine}-manylinux_2_{GLIBC_MINOR}", tags, "linux")


TARGETS = {
    "linux": _linux("x86_64"),
    "linux-arm": _linux("aarch64"),
    "windows": Target("x86_64-pc-windows-msvc", ["win_amd64"], "windows"),
}


def build(folder: Path, target: Target, python: str, extras: list[str]) -> None:
    """Fills `folder` with wheels, a requirements.txt that names them, and the service's files."""
    pins = _resolve(target, python, extras)
    requirements = folder / "requirements.txt"
    requirements.write_text(pins, encoding="utf-8")
    tags = [f"--platform={tag}" for tag in target.wheel_tags]
    wanted = ["--no-deps", "--only-binary=:all:", f"--python-version={python}", *tags]
    print(f"Downloading {len(pins.splitlines())} wheels.", flush=True)
    _run("pip", "download", "--quiet", *wanted, "--requirement", requirements, "--dest", folder)
    _run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, PROJECT)
    own = f"benchside=={ABOUT['version']}"
    note = f"# For Python {python} on {target.uv_platform}."
    requirements.write_text(f"{note}\n--no-index\n--find-links .\n{own}\n{pins}", encoding="utf-8")
    shutil.copytree(PROJECT / "deploy" / target.service_files, folder, dirs_exist_ok=True)


def _resolve(target: Target, python: str, extras: list[str]) -> str:
    """By uv, because pip judges markers such as `sys_platform` by the machine that it runs on."""
    with tempfile.TemporaryDirectory() as tools:
        _run("pip", "install", "--quiet", "--target", tools, "--constraint", LOCK.name, "uv")
        return _run(
            *("uv", "pip", "compile", "pyproject.toml", "--constraint", LOCK.name),
            *("--python", sys.executable, "--python-version", python),
            *("--python-platform", target.uv_platform, "--only-binary=:all:"),
            *("--quiet", "--no-header", "--no-annotate", "--system-certs"),
            *(f"--extra={extra}" for extra in extras),
            PYTHONPATH=tools,
        )


def _run(module: str, *arguments: str | Path, **variables: str) -> str:
    command = [sys.executable, "-m", module, *arguments]
    environment = os.environ | {"PIP_ROOT_USER_ACTION": "ignore"} | variables
    done = subprocess.run(command, cwd=PROJECT, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"No folder was made: {module} failed, for the reason above.")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS, help="the offline PC's system")
    parser.add_argument("folder", type=Path, help="a new folder")
    parser.add_argument(
        "--python",
        choices=PYTHONS,
        default=".".join(platform.python_version_tuple()[:2]),
        help="the offline PC's version of Python (default: %(default)s)",
    )
    parser.add_argument(
        "--extra",
        action="append",
        default=[],
        choices=ABOUT["optional-dependencies"],
        help="an extra to include; may be given several times",
    )
    given = parser.parse_args()
    folder = given.folder.absolute()
    if folder.exists():
        parser.error(f"{folder} exists already. Name a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A folder that lacks a wheel would be found out only at the offline PC.
    unfinished = folder.with_name(f"{folder.name}.partial-{os.getpid()}")
    unfinished.mkdir()
    try:
        build(unfinished, TARGETS[given.target], given.python, given.extra)
        unfinished.rename(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    print(f"Copy {folder} to the PC. There, in a virtual environment of Python {given.python}:")
    print(f"pip install -r {folder.name}/requirements.txt")


if __name__ == "__main__":
    main()
