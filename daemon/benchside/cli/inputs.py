"""Deciding which driver reads each of the files given to `analyze`."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchside.cli import templates
from benchside.drivers.folder.arrival import natural_order
from benchside.drivers.folder.settings import is_ignored
from benchside.journal.plan import SCRIPT, Part, Plan
from benchside.service.configuration import make_source
from benchside.service.plugins import create_driver
from benchside.streams import BenchsideError, Layout, Message, Open, Outlet
from benchside.streams.outlet import Memo


class Inputs:
    """Files that were named must be read or refused. Those found in folders may be passed over."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.named = {path for path in paths if not path.is_dir()}
        found = (_beneath(path) if path.is_dir() else [path] for path in paths)
        self.files = [*dict.fromkeys(file for files in found for file in files if file.is_file())]

    def within(self, plan: Plan) -> Plan:
        """Points a folder source at the inputs if they lie elsewhere, to keep subfolders' names."""
        sources = dict(plan.sources)
        for name, files in self.by_source(plan.sources).items():
            parents = {file.parent.resolve() for file in files}
            settings = sources[name].settings
            if "folder" in settings and not all(
                p.is_relative_to(Path(settings["folder"]).resolve()) for p in parents
            ):
                with contextlib.suppress(
                    ValueError
                ):  # On different drives they have none in common.
                    moved = settings | {"folder": os.path.commonpath(parents)}
                    sources[name] = sources[name].model_copy(update={"settings": moved})
        return plan.model_copy(update={"sources": sources})

    def by_source(self, sources: Mapping[str, Part]) -> dict[str, list[Path]]:
        ordered = sorted(sources.items(), key=lambda source: source[1].type != "hr800")
        drivers = {name: create_driver(part) for name, part in ordered if part.type != SCRIPT}
        if not drivers:
            raise BenchsideError("The configuration has no source whose driver could read files.")
        files: dict[str, list[Path]] = {}
        for file in self.files:
            source = next((name for name, driver in drivers.items() if driver.accepts(file)), None)
            if source or file in self.named:
                files.setdefault(source or next(iter(drivers)), []).append(file)
        if not files:
            raise BenchsideError(f"{self.paths[0]} holds no file that a driver reads.")
        return files

    def layouts(self, plan: Plan, source: str) -> list[Layout]:
        """What the files of `source` hold. It takes reading them."""
        out = _Layouts()
        if files := self.by_source(plan.sources).get(source):
            create_driver(plan.sources[source]).read(files, out)
        return out.layouts

    def template(self) -> str:
        """The one whose drivers accept the most files. In doubt, they are tried as spectra.

        Spectra are asked for first, since only their driver looks inside a CSV file.
        """
        counts, left = {}, self.files
        for name in sorted(templates.names(), key=lambda name: name != "raman"):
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


def _beneath(folder: Path) -> list[Path]:
    """As a watcher would find them: no hidden or temporary ones, and "2" before "10"."""
    names = (path.relative_to(folder) for path in folder.rglob("*"))
    kept = (name for name in names if not any(map(is_ignored, name.parts)))
    return [folder / name for name in sorted(kept, key=lambda name: natural_order(name.as_posix()))]
