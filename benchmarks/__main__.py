"""Times Benchside beside its peers: python -m benchmarks [NAME...]. Prints Markdown tables."""

import importlib
import os
import subprocess
import sys

from benchmarks.figures import HEADINGS

NAMES = (
    "streaming",
    "daemon",
    "maps",
    "components",
    "spectra",
    "images",
    "eye",
    "sealing",
    "export",
    "batch",
    "scaling",
    "folders",
    "dashboard",
    "report",
)


def print_table(name):
    benchmark = importlib.import_module(f"benchmarks.{name}")
    print(f"## {benchmark.__doc__.splitlines()[0].rstrip('.')} (`{name}`)\n")
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    for figure in benchmark.measure():
        print("|", " | ".join(figure.cells()), "|", flush=True)
    print()


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or a process is timed compiling its imports.
    names = sys.argv[1:] or NAMES
    if unknown := set(names) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(NAMES)}.")
    if len(names) == 1:
        print_table(*names)
    else:  # Each in a process of its own, so that none inherits another's memory or threads.
        sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", n]) for n in names))
