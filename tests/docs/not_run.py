"""The blocks that the reader of `test_examples.py` passes over, by some of their text, and why."""

import re

from tests.docs.pages import PAGES

MEASUREMENT = re.compile(r"python -m (benchmarks|campaign)\b|pytest ")
"""A block of these takes minutes. `test_pages.py` checks the names in it."""

INSTALLS = "It installs. tests/deploy/test_install.py does the same in an environment of its own."
AS_ROOT = "It changes the system, as root. tests/deploy/test_services.py checks the files."
ON_WINDOWS = "It is for Windows."
PLUG_IN = "tests/examples/test_thermometer_plugin.py compares it with the package, and runs that."
FUNCTION = "tests/processing/test_function.py reads this block, and runs it in a daemon."

NOT_RUN = {
    "README.md": {"benchside demo": INSTALLS, "pytest": ".ci/run runs this very line."},
    "deployment.md": {
        '".[tables,lsl]"': INSTALLS,
        "deploy/wheels.py": INSTALLS,
        "pip install -r wheels/requirements.txt": INSTALLS,
        "useradd": AS_ROOT,
        "RequiresMountsFor": AS_ROOT,
        "systemctl stop": AS_ROOT,
        "icacls": ON_WINDOWS,
    },
    "extending.md": {
        "def peak": FUNCTION,
        "mine.py:peak": FUNCTION,
        "class Thermometer(": PLUG_IN,
        "class ThermalDose(": PLUG_IN,
        "[build-system]": PLUG_IN,
        "[sources.bath]": PLUG_IN,
        "class TestThermometer": PLUG_IN,
        "pip install .": "It installs. tests/examples/test_thermometer_plugin.py takes its steps.",
    },
    "histology-methods.md": {"ebhi/labels.csv": "It is a long measurement, on real data."},
    "monitoring.md": {
        "--config.file": "Its ports are fixed. tests/deploy/test_prometheus.py runs it on others."
    },
    "windows.md": {"py -m venv": ON_WINDOWS},
}


def passed_over(name):
    blocks, listed = PAGES[name].blocks(), NOT_RUN.get(name, {})
    for text in listed:
        assert any(text in block.text for block in blocks), f"{name} has no block with {text}"
    return [
        block
        for block in blocks
        if any(text in block.text for text in listed)
        or (block.language == "sh" and all(map(MEASUREMENT.match, block.commands())))
    ]
