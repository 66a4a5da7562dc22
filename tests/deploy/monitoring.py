"""Asking a daemon or a Prometheus of the test's own over HTTP."""

import contextlib
import http.client
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

DEPLOY = Path(__file__).parents[2] / "deploy"


def address_of(rig):
    """The dashboard's HOST:PORT."""
    return urlsplit(rig.cli("open", "--print").strip()).netloc


def get(address, path):
    """The status and the text. No secret is sent."""
    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def samples(text):
    """Values by name, without the prefix, or by name and labels: `["rows_total", "eye"]`."""
    found = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            name = sample.name.removeprefix("benchside_")
            found[(name, *sample.labels.values()) if sample.labels else name] = sample.value
    return found


def scrape(address):
    status, text = get(address, "/metrics")
    assert status == 200, text
    return samples(text)


def program(name, missing):
    return shutil.which(name) or missing(f"needs {name}, as from Debian's package of that name")


def assert_promtool_passes(missing, *arguments, text=None):
    command = [program("promtool", missing), *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
