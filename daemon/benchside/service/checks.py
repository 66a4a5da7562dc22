"""What `benchside check` looks at, beyond the configuration itself."""

import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from benchside.client import Lab, NoDaemon
from benchside.dashboard.access import bind
from benchside.hub.keys import Keys
from benchside.journal.folders import Folders
from benchside.journal.mounts import refuse_bare_mount_point
from benchside.journal.plan import Part, Plan
from benchside.service import plugins
from benchside.service.hosting import stage_specs
from benchside.streams import BenchsideError
from benchside.streams.driver import Finding
from benchside.streams.errors import explain


def findings(plan: Plan) -> Iterator[tuple[str, Finding]]:
    yield "disk", _disk(plan)
    try:
        with Lab(Folders(plan.recording.folder), timeout_s=0) as lab:
            running = lab.status()["sources"]
        yield "hub", Finding(True, "a daemon is running.")
    except NoDaemon:
        running = {}
        yield "hub", _port("127.0.0.1", plan.hub.port)
        yield "dashboard", _port(plan.dashboard.host, plan.dashboard.port)
        if plan.network:
            yield "network", _port(plan.network.host, plan.network.port)
    if plan.network:
        yield "network", _keys(Keys(plan.network.keys))
    for name, source in plan.drivers.items():
        yield from ((name, finding) for finding in _source(source, running.get(name)))
    yield from prepare_stages(plan)


def prepare_stages(plan: Plan) -> Iterator[tuple[str, Finding]]:
    """Loads each stage's model and compiles its code, which then stays cached on disk."""
    for name, spec in stage_specs(plan).items():
        try:
            spec.type.prepare(spec.settings)
        except Exception as error:
            yield name, Finding(False, explain(error))
        else:
            yield name, Finding(True, "ready")


def _disk(plan: Plan) -> Finding:
    folder = plan.recording.folder
    existing = next((path for path in (folder, *folder.parents) if path.exists()), folder)
    try:
        refuse_bare_mount_point(Folders(folder))
        tempfile.TemporaryFile(dir=existing).close()
    except BenchsideError as error:
        return Finding(False, str(error))
    except OSError as error:
        return Finding(False, f"{folder} cannot be written: {error.strerror}.")
    free_mb, floor_mb = shutil.disk_usage(existing).free / 1e6, plan.recording.min_free_mb
    message = f"{folder} has {free_mb:,.0f} MB free; recording is held up at {floor_mb:,.0f} MB."
    return Finding(free_mb > floor_mb, message)


def _port(host: str, port: int | None) -> Finding:
    try:
        bind(host, port or 0).close()
    except OSError as error:
        return Finding(False, f"port {port or 0} of {host} cannot be used: {error.strerror}.")
    return Finding(True, f"port {port} is free." if port else f"takes a free port of {host}.")


def _keys(keys: Keys) -> Finding:
    try:
        key, guests = keys.public(), ", ".join(keys.guests())
    except BenchsideError as error:
        return Finding(False, str(error))
    return Finding(True, f"its key is {key}. It lets in {guests or 'nobody'}.")


def _source(source: Part, running: dict[str, Any] | None) -> Iterator[Finding]:
    try:
        driver = plugins.create_driver(source)
        if running and not driver.resumes:  # The daemon has the device, so only it can tell.
            message = f"{running['state']} in the daemon. {running['detail']}"
            yield Finding(not running["in_trouble"], message)
        else:
            yield from driver.check()
    except Exception as error:
        yield Finding(False, explain(error))
