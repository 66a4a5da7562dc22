"""The process of all the sources that mirror one other daemon."""

import hashlib
import threading
from collections.abc import Sequence

from benchside.client.connection import Connection
from benchside.client.mirror import MirrorSettings
from benchside.client.mirror.copier import Copier, Run
from benchside.client.writer import Writer
from benchside.service.supervision.process import Brief, Pulse

NAMED_ON = "named_on"


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    sources, names = brief.plan.sources, brief.plan.copied_with(brief.stream)
    settings = [MirrorSettings.model_validate(sources[name].settings) for name in names]
    outs = [Writer(brief.folders, name, supervised=True, stop=stop) for name in names]
    # Another instrument's rows must not be filed under the name of that daemon's run.
    follows = all(name in names for name in brief.plan.drivers)

    def begin(theirs: Run | None) -> None:
        if follows:
            _follow(brief, outs, settings[0].host, theirs)

    streams = [(each.stream, out) for each, out in zip(settings, outs, strict=True)]
    start = "run" if any(each.start == "run" for each in settings) else "oldest"
    Copier(settings[0], streams, start, begin).run()
    for out in outs:
        out.report("finished")
        out.flush()


def _follow(brief: Brief, outs: Sequence[Writer], host: str, theirs: Run | None) -> None:
    """Begins a run here for each of theirs, so that the same rows are analyzed together."""
    for out in outs:
        out.flush()
    with Connection(brief.folders) as hub:
        ours = hub.request("status").header["run"]
        name, metadata = (
            ("", {}) if NAMED_ON in ours["metadata"] else (ours["name"], ours["metadata"])
        )
        if theirs and (theirs["name"] or theirs["metadata"]):
            name, metadata = theirs["name"], theirs["metadata"] | {NAMED_ON: host}
        # The same number after a restart of this process, so that the hub drops the repeat.
        occasion = f"{brief.session} {theirs['id'] if theirs else ours['number']}"
        request = int.from_bytes(hashlib.sha256(occasion.encode()).digest()[:7]) + 1
        hub.request("new_run", name=name, metadata=metadata, request=request)
