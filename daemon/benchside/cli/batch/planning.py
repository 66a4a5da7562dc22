"""From the inputs of a batch to its jobs: which files, by which plan, and under which name."""

import functools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchside.cli.batch import summary
from benchside.cli.batch.identity import recipe_of
from benchside.cli.batch.jobs import Job
from benchside.cli.inputs import beneath, drivers_of, template_order, template_plan
from benchside.cli.models import is_for_spectra, require_model, with_model
from benchside.drivers.hr800.settings import HR800Settings
from benchside.journal.plan import Plan
from benchside.processing.store import kind_of
from benchside.recording import open_run
from benchside.service.configuration import load_plan
from benchside.service.earlier import RUN_SUFFIXES, is_run
from benchside.streams import BenchsideError


class _Group(NamedTuple):
    """What the files of one job have in common. An earlier run has no template or source."""

    name: str
    template: str = ""
    source: str = ""


class Planner:
    """`plans` are those of the templates, or that of the given configuration with no name."""

    def __init__(
        self, inputs: Sequence[Path], out: Path, config: Path | None, model: Path | None
    ) -> None:
        if model:
            require_model(model)
        self.out, self.model, self.is_given = out, model and model.absolute(), config is not None
        paths = [p.resolve() if p.is_dir() else p.parent.resolve() / p.name for p in inputs]
        try:
            self.root = Path(os.path.commonpath(p if p.is_dir() else p.parent for p in paths))
        except ValueError:
            raise BenchsideError("Inputs on different drives need a batch each.") from None
        self.asked = set(paths)
        found = (beneath(p, RUN_SUFFIXES) if p.is_dir() else [p] for p in paths)
        self.files = self._without_results([*dict.fromkeys(f for files in found for f in files)])
        self.passed_over: list[Path] = []
        if config:
            plans = {"": self._load(config)}
        else:
            plans = {name: template_plan(name) for name in template_order()}
        self.plans = {name: self._within_root(plan) for name, plan in plans.items()}

    def jobs(self) -> list[Job]:
        groups: dict[_Group, list[Path]] = {}
        for group, file in self._assigned():
            groups.setdefault(group, []).append(file)
        used = {group.template for group in groups} & self.plans.keys()
        plans = {template: self._with_model(template, used) for template in used}
        recipe = functools.cache(lambda template, source: recipe_of(plans[template], source))
        results = _result_names([group.name for group in groups])
        return [
            Job(
                name=name,
                files=files,
                source=source,
                plan=plans.get(template),
                recipe=recipe(template, source) if template in plans else "",
                model=self.model,
                result=self.out / results[name],
            )
            for (name, template, source), files in groups.items()
        ]

    def _assigned(self) -> Iterator[tuple[_Group, Path]]:
        readers = [(t, *pair) for t, p in self.plans.items() for pair in drivers_of(p).items()]
        for file in self.files:
            name = file.relative_to(self.root).as_posix()
            if is_run(file) and (file in self.asked or not (file.is_file() and kind_of(file))):
                yield _Group(name), file
                continue
            reader = next((r for r in readers if file.is_file() and r[2].accepts(file)), None)
            if not reader and readers and (file in self.asked or not file.is_file()):
                reader = readers[0]  # Which says what is wrong with it.
            if not reader:
                self.passed_over.append(file)
                continue
            template, source, driver = reader
            if isinstance(driver.settings, HR800Settings) and driver.settings.mode == "points":
                name = driver.settings.point_of(name).map or name
            yield _Group(name, template, source), file

    def _without_results(self, files: list[Path]) -> list[Path]:
        """What a batch wrote is an input only where its folder was asked for by itself."""
        summaries = {file for file in files if summary.is_summary(file)}
        batches = {file.parent for file in summaries} - self.asked - {self.root}
        if self.out == self.root:
            batches.add(self.out)
        elif self.out.is_relative_to(self.root):
            files = [file for file in files if not file.is_relative_to(self.out)]
        return [
            file
            for file in files
            if file not in summaries and (not is_run(file) or batches.isdisjoint(file.parents))
        ]

    def _load(self, config: Path) -> Plan:
        for path in filter(is_run, self.files):
            try:
                run = open_run(path)
            except (BenchsideError, OSError):
                continue
            with run:
                return load_plan(config, recorded=run.sources)
        return load_plan(config)

    def _within_root(self, plan: Plan) -> Plan:
        """Points folder sources at the inputs, so that results name them as the summary does."""
        for source in plan.sources.values():
            if "folder" in source.settings:
                source.settings["folder"] = str(self.root)
        return plan

    def _with_model(self, template: str, used: set[str]) -> Plan:
        """Among several instruments, the model is for its own."""
        if not self.model:
            return self.plans[template]
        own = "raman" if is_for_spectra(self.model) else "histology"
        if own in used and template != own:
            return self.plans[template]
        return with_model(self.plans[template], self.model, is_given=self.is_given)


def _result_names(names: list[str]) -> dict[str, PurePosixPath]:
    """From map.txt comes map.h5, but map.txt.h5 if there is a map.wdf too."""
    short = {name: PurePosixPath(name).with_suffix(".h5") for name in names}
    claims = Counter(str(path).casefold() for path in short.values())
    results = {}
    for name, path in short.items():
        is_free = claims[str(path).casefold()] == 1 or name == str(path)
        results[name] = path if is_free else PurePosixPath(f"{name}.h5")
    return results
