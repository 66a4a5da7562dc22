"""What `benchside check` looks at, beyond the configuration itself."""

import shutil
import socket
import tempfile
from collections.abc import Iterator

from benchside.client import Lab, NoDaemon
from benchside.journal.folders import Folders
from benchside.journal.plan import SCRIPT, Plan
from benchside.service import plugins
from benchside.service.hosting import stage_specs
from benchside.streams.driver import Finding
from benchside.streams.errors import explain


def findings(plan: Plan) -> Iterator[tuple[str, Finding]]:
    yield "disk", _disk(plan)
    yield "hub", _hub(plan)
    for name, source in plan.sources.items():
        try:
            if source.type != SCRIPT:
                yield from ((name, finding) for finding in plugins.create_driver(source).check())
        except Exception as error:
            yield name, Finding(False, explain(error))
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
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        return Finding(False, f"{folder} cannot be written: {error.strerror}.")
    free_mb, floor_mb = shutil.disk_usage(existing).free / 1e6, plan.recording.min_free_mb
    message = f"{folder} has {free_mb:,.0f} MB free; recording is held up at {floor_mb:,.0f} MB."
    return Finding(free_mb > floor_mb, message)


def _hub(plan: Plan) -> Finding:
    try:
        with Lab(Folders(plan.recording.folder), timeout_s=0) as lab:
            return Finding(True, f"a daemon is running, on port {lab.connection.address.port}.")
    except NoDaemon:
        port = plan.hub.port
    try:
        socket.create_server(("127.0.0.1", port or 0)).close()
    except OSError as error:
        return Finding(False, f"port {port} cannot be used: {error.strerror}.")
    return Finding(True, f"port {port} is free." if port else "takes a free port on loopback.")
