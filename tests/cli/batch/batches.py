"""Small batches, with a stage that misbehaves on request."""

import csv

GATED = """
[sources.raman]
driver = "hr800"
folder = "in"
[stages.level]
type = "function"
input = "raman"
function = "level.py"
"""
LEVEL = """import os, pathlib, time
HERE = pathlib.Path({folder!r})
def level(intensity, gain=1):
    print("What a function prints must not disturb the batch.")
    if intensity[0] == 13:
        os._exit(70)
    if intensity[0] == 99:
        (HERE / f"waiting-{{os.getpid()}}").touch()
        while not (HERE / "go").exists():
            time.sleep(0.01)
    if intensity[0] == 404:
        (HERE / "share").stat()
    return gain * intensity[0]
"""


def write_spectra(rig, levels):
    """13 kills its process, 99 waits for a file "go", and 404 fails without a file "share"."""
    rig.config.write_text(GATED)
    (rig.folder / "level.py").write_text(LEVEL.format(folder=str(rig.folder)), encoding="utf-8")
    (rig.folder / "in").mkdir()
    paths = [rig.folder / "in" / f"{level}.txt" for level in levels]
    for path in paths:
        path.write_text("".join(f"{shift}\t{path.stem}\n" for shift in range(100, 200)))
    return paths


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["input"]: row for row in csv.DictReader(file)}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def contents(folder, pattern="*"):
    return {path: path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}
