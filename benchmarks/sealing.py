"""Sealing: from a journal to a compressed, checksummed file that is flushed to the disk.

The peer is h5py with shuffle and gzip at its default level, given the arrays in memory and the same
chunks. It flushes its file too, and computes no checksum.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from benchmarks.figures import Figure
from benchmarks.timing import side_by_side
from benchside.journal.log import LogOutlet
from benchside.journal.plan import Plan
from benchside.journal.run import Journal, RunInfo
from benchside.recording import write_run
from benchside.simulators.camera.tissue import Patient, draw_field
from benchside.simulators.hr800 import dentin_map
from benchside.streams import Block, Column, Layout

SEGMENT = "entry/data/segment_0001"


def spectra(points):
    tooth = dentin_map(points)
    return Block(intensity=tooth.intensity.astype(np.float32), x=tooth.x, y=tooth.y)


def eye_samples(count):
    rng = np.random.default_rng(0)
    trigger = (np.arange(count) // 550 % 2).astype(np.float32)
    left, right = (2 * trigger + rng.normal(0, 0.02, (2, count))).round(4).astype(np.float32)
    return Block(left=left, right=-right, trigger=trigger)


def images(count):
    rng = np.random.default_rng(0)
    fields = [draw_field(Patient.draw("normal", rng), (522, 775), rng) for _ in range(count)]
    return Block(image=np.stack(fields))


def journal_of(folder, block, rows_per_record):
    """Returns it with what it holds, since rows are given times."""
    journal = Journal(folder, RunInfo(plan=Plan(), started_ns=10**18, ended_ns=10**18))
    out = LogOutlet(journal.path("data"), source=True)
    out.open(Layout({name: Column(v.dtype.name, v.shape[1:]) for name, v in block.items()}))
    block = block.replace(time=10**18 + np.arange(block.rows) * 5_000_113)
    for start in range(0, block.rows, rows_per_record):
        out.push(block.take(slice(start, start + rows_per_record)))
    out.close()
    return journal, block


def ours(journal, path):
    path.unlink(missing_ok=True)
    write_run(journal, path)
    return path


def peer(block, chunks, path):
    with h5py.File(path, "w") as file:
        for name, values in block.items():
            options = {"chunks": chunks[name], "shuffle": True, "compression": "gzip"}
            file.create_dataset(f"{SEGMENT}/{name}", data=values, **options)
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return path


def agree(path, other):
    with h5py.File(path) as one, h5py.File(other) as two:
        return all(np.array_equal(one[SEGMENT][n], values) for n, values in two[SEGMENT].items())


def compare(what, block, rows_per_record, repeat=3):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        journal, block = journal_of(folder, block, rows_per_record)
        seal = partial(ours, journal, folder / "ours.h5")
        with h5py.File(seal()) as file:
            chunks = {name: file[SEGMENT][name].chunks for name in block}
        plain = partial(peer, block, chunks, folder / "peer.h5")
        yield side_by_side(what, seal, "h5py", plain, agree, target=2, repeat=repeat)
        mine, theirs = ((folder / n).stat().st_size / 1e6 for n in ("ours.h5", "peer.h5"))
        yield Figure("Its size", mine, "MB", "h5py", theirs, target=1)


def measure():
    yield from compare("10,000 spectra", spectra(10_000), 100)
    yield from compare("An hour of eye samples, 200 to a record", eye_samples(720_000), 200)
    yield from compare("Ten minutes of them, 1 to a record", eye_samples(120_000), 1)
    yield from compare("20 colour images", images(20), 1)
