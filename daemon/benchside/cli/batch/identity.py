"""A result's id is a digest of all that went into it, so the results alone say what is done."""

import hashlib
import json
import uuid
from pathlib import Path

from benchside.cli.batch.jobs import Job
from benchside.cli.inputs import beneath
from benchside.journal.plan import Plan
from benchside.service import plugins
from benchside.service.hosting import stage_specs
from benchside.streams.files import sha256_of


def recipe_of(plan: Plan, source: str) -> str:
    """Covers the settings, the software's versions, and the content of the files that they name.

    Where things lie is left out, so that a batch can be moved or resumed from another folder.
    """
    parts: dict[str, object] = {"": plugins.release("stage", "function")}
    for name, spec in stage_specs(plan).items():
        kind = plan.stages[name].type
        parts[name] = [kind, plugins.release("stage", kind), spec.input, spec.settings.model_dump()]
    if part := plan.drivers.get(source):
        settings = plugins.create_driver(part).settings.model_dump(exclude={"folder"})
        parts[source] = [part.type, plugins.release("driver", part.type), settings]
    return _digest(parts)


def id_of(job: Job, recipe: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, _digest([recipe, job.name, job.files])))


def _digest(what: object) -> str:
    return hashlib.sha256(json.dumps(what, sort_keys=True, default=_content).encode()).hexdigest()


def _content(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value)
    if not isinstance(value, Path):
        return str(value)
    if value.is_dir():
        return {file.relative_to(value).as_posix(): file for file in beneath(value)}
    return sha256_of(value) if value.is_file() else None
