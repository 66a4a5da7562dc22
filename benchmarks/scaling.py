"""Reading an export, and the CPU time and memory that ten times the input costs."""

import os
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import tifffile
from click.testing import CliRunner

from benchmarks.figures import Figure
from benchmarks.timing import side_by_side
from benchside.cli.main import benchside
from benchside.drivers.camera.driver import Camera
from benchside.drivers.hr800.driver import HR800
from benchside.drivers.skalar.driver import Skalar
from benchside.simulators.camera.tissue import Patient, draw_field
from benchside.simulators.hr800 import dentin_map
from benchside.simulators.skalar.model import DualMode
from benchside.streams import Event, MemoryOutlet, Outlet

MOST_TIMES = 13  # "About ten", with room for the processor's caches.


class Drain(Outlet):
    def _send(self, message, remember):
        assert not (isinstance(message, Event) and message.level == "error"), message


def save(path, header, table, separator=",", repeat=1):
    rows = "".join(separator.join(f"{v:g}" for v in row) + "\n" for row in table.tolist())
    with path.open("w") as file:
        file.writelines([separator.join(map(str, header)) + "\n", *[rows] * repeat])
    return path


def export(folder, spectra=200, channels=1005, name="map.txt", scale=1):
    """Its first 200 spectra come again and again."""
    tooth, axis = dentin_map(200), np.linspace(350, 1800, channels).round(3)
    counts = np.random.default_rng(0).poisson(
        [np.interp(axis, tooth.axis, s) for s in tooth.intensity]
    )
    table, separator = np.c_[tooth.y, tooth.x, counts * scale], "," if ".csv" in name else "\t"
    return save(folder / name, ["", "", *axis], table[:spectra], separator, max(1, spectra // 200))


def columns(folder, spectra):
    tooth = dentin_map(100)
    table = np.c_[tooth.axis, np.tile(tooth.intensity.T, spectra // 100)]
    return save(folder / "columns.csv", ["Raman shift", *(f"s{n}" for n in range(spectra))], table)


def exports(folder, count):
    data = export(folder, 20).read_bytes()
    for number in range(1, count):
        (folder / f"{number}.txt").write_bytes(data)
    return folder


def eye(folder, trials):
    session = DualMode().session(trials)
    table = np.c_[np.arange(len(session.left)) * 5, session.left, session.right, session.trigger]
    path = folder / "eye.csv"
    np.savetxt(path, table, "%.10g", ",", header="time (ms),left,right,trigger", comments="")
    return path


def slides(folder, count):
    random = np.random.default_rng()
    for number in range(count):
        kind = ("normal", "malignant")[number % 2]
        (folder / kind).mkdir(exist_ok=True)
        pixels = draw_field(Patient.draw(kind, random), (160, 160), random)
        tifffile.imwrite(folder / kind / f"{number}.tif", pixels)
    return folder


def stack(folder, pages):
    pixels = np.random.default_rng(0).integers(1, 4096, (pages, 128, 128), np.uint16)
    tifffile.imwrite(folder / "stack.tif", pixels)
    return folder / "stack.tif"


def read(driver, path, out=None):
    folder = {} if driver is Skalar else {"folder": path.parent}
    driver(driver.settings_type(**folder)).read([path], out := out or Drain())
    return out


def command(name, path, *options):
    with tempfile.TemporaryDirectory() as folder:
        arguments = [name, path, *options, "-o", Path(folder, "out.h5")]
        done = CliRunner().invoke(benchside, list(map(str, arguments)), catch_exceptions=False)
    assert not done.exit_code, done.output


def in_stages(folder, count):
    stages = (f'[stages.s{n + 1}]\ntype = "clean_spectra"\ninput = "s{n}"\n' for n in range(count))
    (folder / "benchside.toml").write_text(
        '[sources.s0]\ndriver = "hr800"\nfolder = "."\n' + "".join(stages)
    )
    return export(folder)


def analyze_configured(path):
    command("analyze", path, "-c", path.with_name("benchside.toml"))


analyze, train = partial(command, "analyze"), partial(command, "train")
# What is done, the usual size, what makes an input of a size, and what takes it.
CASES = [
    ("Reading an export of {} spectra", 5000, export, partial(read, HR800)),
    (
        "Reading a CSV of {} spectra in rows",
        600,
        partial(export, name="map.csv"),
        partial(read, HR800),
    ),
    ("Reading a CSV of {} spectra in columns", 300, columns, partial(read, HR800)),
    ("Reading an eye CSV of {} trials", 30, eye, partial(read, Skalar)),
    ("Reading a TIFF of {} pages", 300, stack, partial(read, Camera)),
    ("`analyze`, {} spectra", 2000, export, analyze),
    ("`analyze`, {} channels", 1000, lambda folder, size: export(folder, 200, size), analyze),
    ("`analyze`, {} maps", 10, exports, analyze),
    ("`analyze`, {} stages", 5, in_stages, analyze_configured),
    ("`analyze`, {} eye trials", 30, eye, analyze),
    ("`train`, {} images", 20, slides, train),
]


def cost(take, usual, larger):
    """The CPU seconds for each, after a turn that loads all code, and this process's peak in MB."""
    spent = []
    for path in (usual, usual, larger):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["XDG_CACHE_HOME"] = cache  # Or `train` would remember the features.
            started = time.process_time()
            take(path)
            spent.append(time.process_time() - started)
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return *spent[1:], int(peak_kb) / 1000


def growth(what, size, make, take):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as ten:
        inputs = make(Path(one), size), make(Path(ten), 10 * size)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            usual_s, larger_s, peak_mb = process.submit(cost, take, *inputs).result()
    what = what.format(f"{10 * size:,}")
    yield Figure(f"{what}: CPU beside a tenth", larger_s / usual_s, "times", target=MOST_TIMES)
    yield Figure(f"{what}: peak memory", peak_mb, "MB")


def beside_polars(what, spectra, scale):
    import polars

    with tempfile.TemporaryDirectory() as folder:
        path = export(Path(folder), spectra, scale=scale)
        options = {"separator": "\t", "has_header": False, "skip_rows": 1}
        schema = dict.fromkeys(map(str, range(1007)), polars.Float32)
        return side_by_side(
            f"Reading and hashing {spectra:,} × 1,005 {what}",
            lambda: read(HR800, path, MemoryOutlet()).segments[0]["intensity"],
            "polars.read_csv",
            lambda: polars.read_csv(path, schema=schema, **options).to_numpy()[:, 2:],
            np.array_equal,
            repeat=3,
        )


def measure():
    for spectra in (600, 20_000):
        yield beside_polars("counts", spectra, 1)
        yield beside_polars("decimals", spectra, 1.0371)
    for case in CASES:
        yield from growth(*case)
