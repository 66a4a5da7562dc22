"""The `hr800` driver: one segment for each map, series or single spectrum."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from benchside.drivers.folder import Arrival, FolderDriver, Watcher
from benchside.drivers.hr800.export import Export, is_export, read_export
from benchside.drivers.hr800.growing import CHANGED, Follower, has_spectra_in_rows, starts_with
from benchside.drivers.hr800.parser import Parser
from benchside.drivers.hr800.points import Points
from benchside.drivers.hr800.settings import HR800Settings
from benchside.streams import BenchsideError, Outlet, Status


class HR800(FolderDriver[HR800Settings]):
    """Takes what LabSpec exports as text or XML, Renishaw's files, and CSV tables of spectra.

    A file is remembered only as its segment closes. So one that a stop cut short is stored again at
    the next start, whole, and one that a crash cut short is carried on.
    """

    def accepts(self, path: Path) -> bool:
        return self.settings.selects(self.settings.name_of(path)) and is_export(path)

    def read(self, paths: Iterable[Path], out: Outlet) -> None:
        if self.settings.mode != "points":
            super().read(paths, out)
            return
        points = Points(self.settings, out)
        for arrival in points.in_order(list(self.finished(paths, out))):
            self._take_point(arrival, points, out)
        points.close()

    def run(self, out: Outlet) -> None:
        settings = self.settings
        if settings.mode == "growing":  # The first spectrum may be as long in coming as any other.
            patience_s = max(settings.patience_s, settings.quiet_s)
            settings = settings.model_copy(update={"patience_s": patience_s})
        watcher, points = Watcher(settings, out), Points(settings, out)
        while watcher.poll():
            if watcher.missing:
                continue
            if out.layout is not None and not (settings.mode == "points" and points.open_map):
                self._resume(watcher, out)
            elif settings.mode == "points":
                self._take_points(watcher, points, out)
            elif settings.mode == "growing" and (growing := self._find_growing(watcher, out)):
                self._follow(growing.name, watcher, out)
            else:
                for arrival in watcher.due():
                    self.take(arrival, out)

    def take(self, arrival: Arrival, out: Outlet) -> None:
        def read(path: Path, name: str) -> Export:
            export, earlier = self._export(path, name), arrival.earlier(out)
            if 0 < earlier.size < arrival.stamp.size and starts_with(path, *earlier):
                export.doubt = 'so is a part of it from before it grew. See mode = "growing"'
            return export

        if export := arrival.load(read, out):
            _store(export, arrival, out)

    def _parser(self, name: str) -> Parser:
        return Parser(name, allow_pictures=self.settings.allow_pictures)

    def _export(self, path: Path, name: str) -> Export:
        return read_export(path, self._parser(name))

    def _resume(self, watcher: Watcher, out: Outlet) -> None:
        assert out.layout is not None
        name, sha256 = out.layout.attributes.get("file", ""), out.layout.attributes.get("sha256")
        if not sha256:
            self._follow(name, watcher, out)
            return
        export = None
        if arrival := watcher.find(name):
            try:
                with suppress(BenchsideError):
                    export = self._export(arrival.path, name)
            except OSError as error:  # A lock, or a share that is failing. It is tried again.
                arrival.cannot_read(error, out)
                return
        if arrival and export and export.sha256 == sha256:
            _store(export, arrival, out)
        else:
            out.close(Status.ABANDONED, CHANGED)

    def _find_growing(self, watcher: Watcher, out: Outlet) -> Arrival | None:
        """Any other file is taken whole: one at rest, one only touched, a single spectrum."""
        for arrival in watcher.waiting():
            fresh = not arrival.not_before and arrival.quiet_s < self.settings.quiet_s
            may_grow = fresh and arrival.stamp.size != arrival.earlier(out).size
            if may_grow and has_spectra_in_rows(arrival.path, self._parser(arrival.name)):
                return arrival
        return None

    def _follow(self, name: str, watcher: Watcher, out: Outlet) -> None:
        follower = Follower(name, self._parser(name), out)
        while not watcher.missing:
            arrival = watcher.find(name)
            quiet = [arrival] if arrival and arrival.quiet_s >= self.settings.quiet_s else []
            finished = any(watcher.due(quiet))
            if not (follower.advance(arrival, finished=finished) and watcher.poll()):
                return

    def _take_points(self, watcher: Watcher, points: Points, out: Outlet) -> None:
        points.close_if_full()
        queue: list[Arrival] = []
        others: list[Arrival] = []
        for arrival in points.in_order(watcher.waiting()):
            if self.settings.point_of(arrival.name).map and not arrival.unreadable:
                queue.append(arrival)
            else:
                others.append(arrival)
        if not queue:
            points.close_if_quiet()
        for arrival in watcher.due([] if points.open_map else others):
            self._take_point(arrival, points, out)
        for arrival, next_in_line in zip(watcher.due(queue), queue, strict=False):
            if arrival is not next_in_line:
                break
            self._take_point(arrival, points, out)
            if not arrival.is_done(out):
                break

    def _take_point(self, arrival: Arrival, points: Points, out: Outlet) -> None:
        if (export := arrival.load(self._export, out)) is None:
            return
        is_single = export.layout.attributes["kind"] == "single"
        if is_single and self.settings.point_of(arrival.name).map:
            points.add(arrival, export)
        else:
            points.close()
            _store(export, arrival, out)


def _store(export: Export, arrival: Arrival, out: Outlet) -> None:
    if out.layout is None:
        if export.ends_in_separator and not export.doubt:
            out.event(
                "info", "empty", f"{arrival.name} ends in an empty column, which is left out."
            )
        out.open(export.layout)
    for block in export.blocks(first_row=out.rows):
        out.push(block)
    out.close(remember=arrival.memo(export.sha256))
