"""Runs made by the real stages and recorder, from segments in memory. The benchmark uses it too."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np

from benchside.cli import templates
from benchside.journal.log import StreamLog
from benchside.journal.plan import EVENTS
from benchside.journal.run import Journal, RunInfo
from benchside.recording import write_run
from benchside.service.configuration import make_plan
from benchside.service.hosting import run_stages
from benchside.simulators.camera.tissue import Patient, draw_field
from benchside.simulators.hr800.samples import dentin_map
from benchside.simulators.skalar.model import DualMode
from benchside.streams import TEXT, TIME, Block, Close, Column, Constant, Layout, Open, Segment
from benchside.streams.operator import DECISIONS_LAYOUT

START_NS = 1_700_000_000 * 10**9
SECOND = 10**9


def make_run(path, streams, template="", *, events=(), model=None, name="", **metadata):
    """`streams` maps each source to its segments. The stages are those of `template`."""
    tables = templates.tables(template) if template else {}
    for stage in tables.get("stages", {}).values():
        if model and "model" in stage:
            stage["model"] = str(model)
    plan = make_plan(tables, path.parent, templates.text(template) if template else "")
    info = RunInfo(
        plan=plan,
        name=name,
        metadata=metadata,
        started_ns=START_NS,
        ended_ns=START_NS + 90 * SECOND,
    )
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        journal = Journal(Path(folder), info)
        for stream, segments in streams.items():
            log = StreamLog(journal.path(stream))
            for one in segments:
                log.write(Open(one.layout))
                step = max(1, 2**22 // one.layout.row_bytes)
                for start in range(0, one.rows, step):
                    log.write(one.block.take(slice(start, start + step)))
                log.write(Close(one.status, one.reason))
        for event in events:
            StreamLog(journal.path(EVENTS)).write(event)
        run_stages(journal, lambda *_: contextlib.nullcontext())
        write_run(journal, path)
    return path


def segment(fields, values, start_s=0, step_s=1, **layout):
    """Rows with a time, one each `step_s`."""
    layout = Layout({**fields, "time": TIME}, **layout)
    rows = len(next(iter(values.values())))
    times = START_NS + ((start_s + np.arange(rows) * step_s) * SECOND).round().astype(np.int64)
    return Segment(layout, layout.conform(Block(values, time=times)))


def raman_map(file="tooth.txt", points=150, seed=0, unmeasured=()):
    scan = dentin_map(points, seed)
    intensity = scan.intensity.astype(np.float32)
    intensity[list(unmeasured)] = 0
    return spectra(file, scan.axis, intensity, scan.x, scan.y)


def spectra(file, axis, intensity, x, y):
    place = Column("float64", unit="µm")
    column = Column("float32", (len(axis),), "counts", ("spectral_axis",))
    return segment(
        {"intensity": column, "x": place, "y": place},
        {"intensity": intensity, "x": x, "y": y},
        constants={"spectral_axis": Constant(axis, "1/cm")},
        attributes={"file": file},
    )


def eye(session):
    fields = {"left": Column("float32", unit="deg"), "right": Column("float32", unit="deg")}
    fields["trigger"] = Column("float32")
    values = {name: getattr(session, name) for name in fields}
    attributes = {"rate_hz": session.rate_hz}
    return segment(fields, values, 0, 1 / session.rate_hz, attributes=attributes, continuous=True)


def subject(path, trials=35, seed=0, **model):
    session = DualMode(**model).session(trials, seed=seed, blinks=0.1)
    return make_run(path, {"eye": [eye(session)]}, "vergence", sample=path.stem), session


def tissue(kinds, shape=(120, 160), seed=0):
    random = np.random.default_rng(seed)
    return np.array([draw_field(Patient.draw(kind, random), shape, random) for kind in kinds])


def camera(pictures, files=None, start_s=0, pixel_size_um=np.nan, full_scale=255):
    count = len(pictures)
    number = Column("float64")
    return segment(
        {
            "image": Column(pictures.dtype.name, pictures.shape[1:]),
            "file": Column(TEXT),
            "pixel_size_um": number,
            "full_scale": number,
        },
        {
            "image": pictures,
            "file": files or [f"field-{start_s + i}.tif" for i in range(count)],
            "pixel_size_um": [pixel_size_um] * count,
            "full_scale": [full_scale] * count,
        },
        start_s,
        continuous=True,
    )


def decisions(stream, *made, start_s=0):
    """Each is the second at which a row came, and the operator's word on it."""
    values = {
        "stream": [stream] * len(made),
        "row_time": [START_NS + round(second * SECOND) for second, _ in made],
        "value": [word for _, word in made],
    }
    return [segment(DECISIONS_LAYOUT.replace("time").fields, values, start_s, continuous=True)]
