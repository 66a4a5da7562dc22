"""Deciding which driver reads each of the files given to `analyze`."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchside.cli import templates
from benchside.drivers.folder.arrival import natural_order
from benchside.drivers.folder.settings import is_ignored
from benchside.journal.plan import Plan
from benchside.service.configuration import make_plan, make_source
from benchside.service.plugins import create_driver
from benchside.streams import BenchsideError, Layout, Message, Open, Outlet
from benchside.streams.driver import Driver
from benchside.streams.outlet import Memo


class Inputs:
    """Files that were named must be read or refused. Those found in folders may be passed over."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.named = {path for path in paths if not path.is_dir()}
        found = (beneath(path) if path.is_dir() else [path] for path in paths)
        self.files = [*dict.fromkeys(file for files in found for file in files if file.is_file())]

    def within(self, plan: Plan) -> Plan:
        """Points a folder source at the inputs if they lie elsewhere, to keep subfolders' names."""
        sources = dict(plan.sources)
        for name, files in self.by_source(plan).items():
            parents = {file.parent.resolve() for file in files}
            settings = sources[name].settings
            if "folder" in settings and not all(
                p.is_relative_to(Path(settings["folder"]).resolve()) for p in parents
            ):
                # On different drives they have none in common.
                with contextlib.suppress(ValueError):
                    moved = settings | {"folder": os.path.commonpath(parents)}
                    sources[name] = sources[name].model_copy(update={"settings": moved})
        return plan.model_copy(update={"sources": sources})

    def by_source(self, plan: Plan) -> dict[str, list[Path]]:
        drivers = drivers_of(plan)
        if not drivers:
            raise BenchsideError("The configuration has no source whose driver could read files.")
        files: dict[str, list[Path]] = {}
        for file in self.files:
            source = next((name for name, driver in drivers.items() if driver.accepts(file)), None)
            if source or file in self.named:
                files.setdefault(source or next(iter(drivers)), []).append(file)
        if not files:
            raise BenchsideError(
                f"{self.paths[0]} holds no file that a driver reads. "
                "For earlier runs, name the files or add --each."
            )
        return files

    def layouts(self, plan: Plan, source: str) -> list[Layout]:
        """What the files of `source` hold. It takes reading them."""
        out = _Layouts()
        if files := self.by_source(plan).get(source):
            create_driver(plan.sources[source]).read(files, out)
        return out.layouts

    def template(self) -> str:
        """The one whose drivers accept the most files. In doubt, they are tried as spectra."""
        counts, left = {}, self.files
        for name in template_order():
            tables = templates.tables(name)["sources"].items()
            drivers = [create_driver(make_source(n, table, Path.cwd())) for n, table in tables]
            others = [file for file in left if not any(d.accepts(file) for d in drivers)]
            counts[name], left = len(left) - len(others), others
            if not left:
                break
        return max(counts, key=counts.__getitem__)


class _Layouts(Outlet):
    def __init__(self) -> None:
        super().__init__()
        self.layouts: list[Layout] = []

    def _send(self, message: Message, remember: Memo) -> None:
        if isinstance(message, Open):
            self.layouts.append(message.layout)


def template_order() -> list[str]:
    """Spectra are asked for first, since only their driver looks inside a CSV file."""
    return sorted(templates.names(), key=lambda name: name != "raman")


def template_plan(name: str) -> Plan:
    return make_plan(templates.tables(name), Path.cwd(), templates.text(name))


def drivers_of(plan: Plan) -> dict[str, Driver[Any]]:
    """By source, in the order in which to ask them, which is that of the templates."""
    ordered = sorted(plan.drivers.items(), key=lambda source: source[1].type != "hr800")
    return {name: create_driver(part) for name, part in ordered}


def beneath(folder: Path, also: tuple[str, ...] = ()) -> list[Path]:
    """The files that a watcher would find, and those with a suffix in `also`; "2" before "10".

    A folder that cannot be read is listed itself.
    """
    found: list[Path] = []
    walk = os.walk(folder, onerror=lambda error: found.append(Path(error.filename)))
    for parent, folders, names in walk:
        folders[:] = [name for name in folders if not is_ignored(name)]
        for path in (Path(parent, name) for name in names):
            if not is_ignored(path.stem if path.suffix.lower() in also else path.name):
                found.append(path)
    return sorted(found, key=lambda path: natural_order(path.as_posix()))
