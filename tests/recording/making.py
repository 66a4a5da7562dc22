"""Run files with exactly the content that a test wants."""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from benchside.cli.main import benchside
from benchside.journal.log import LogOutlet
from benchside.journal.plan import Plan
from benchside.journal.run import Journal, RunInfo
from benchside.recording import write_run
from benchside.streams import Block, Column, Constant, Layout, Segment

NOON_NS = 1_800_014_400 * 10**9
MOLAR = "runs/2027-01-02_molar.h5"


def run_file(path, **streams):
    """Each stream is a list of `Segment`s."""
    with tempfile.TemporaryDirectory() as folder:
        info = RunInfo(plan=Plan(), started_ns=NOON_NS, ended_ns=NOON_NS)
        journal = Journal(Path(folder), info)
        for name, segments in streams.items():
            out = LogOutlet(journal.path(name), source=True)
            for segment in segments:
                out.open(segment.layout)
                out.push(segment.block)
                out.close(segment.status, segment.reason)
        write_run(journal, path)
    return path


def scan(channels=3, **coordinates):
    """A map in which channel c of the n-th point holds 1000 n + c + 1."""
    rows = len(next(iter(coordinates.values())))
    layout = Layout(
        {"intensity": Column("float32", (channels,), "counts", ("shift",))}
        | {name: Column("float64", unit="µm") for name in coordinates},
        {"shift": Constant(400.5 + np.arange(channels), "1/cm")},
    )
    intensity = 1000 * np.arange(rows)[:, None] + np.arange(channels) + 1
    return Segment(layout, Block(intensity=intensity, **coordinates))


def format_1(folder):
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "format-1.zip") as archive:
        archive.extractall(folder)
    return folder


def command(*arguments):
    """Runs `benchside ...` in this process."""
    return CliRunner().invoke(benchside, list(map(str, arguments)), catch_exceptions=False)
