"""Exporting a map of 5,000 × 1,005 as CSV, and verifying its file. Peers read it with h5py."""

import hashlib
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import polars as pl

from benchmarks.sealing import SEGMENT, journal_of, ours, spectra
from benchmarks.timing import side_by_side
from benchside.recording import open_run
from benchside.recording.export import export_run
from benchside.recording.verification import verify


def export(path):
    shutil.rmtree(folder := path.with_suffix(""), ignore_errors=True)
    with open_run(path) as run:
        return export_run(run, folder, formats=["csv"]).files[0]


def with_polars(path):
    with h5py.File(path) as file:
        pl.from_numpy(file[SEGMENT]["intensity"][()]).write_csv(out := path.with_suffix(".csv"))
    with out.open("r+b") as written:
        os.fsync(written.fileno())
    return out


def same_spectra(*paths):
    mine, theirs = (pl.read_csv(path)[:, -1005:].to_numpy().astype(np.float32) for path in paths)
    return np.array_equal(mine, theirs)


def sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256")


def measure():
    with tempfile.TemporaryDirectory() as name:
        block = spectra(5000)
        block = block.replace(intensity=block["intensity"] / np.float32(7))  # As if cleaned.
        path = ours(journal_of(Path(name), block, 100)[0], Path(name, "run.h5"))
        exporters = partial(export, path), "polars", partial(with_polars, path)
        yield side_by_side("Map to CSV", *exporters, same_spectra, repeat=3)
        yield side_by_side(
            "Verifying",
            lambda: list(verify([path])),
            "SHA-256 of the file",
            partial(sha256, path),
            lambda verdicts, _: verdicts[0].state == "whole",
        )
