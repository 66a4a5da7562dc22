"""The `hr800` driver: one segment for each map, series or single spectrum."""

from pathlib import Path

from benchside.drivers.folder import Arrival, FolderDriver
from benchside.drivers.hr800.export import OTHER_FORMATS, Export
from benchside.drivers.hr800.settings import HR800Settings
from benchside.streams import Outlet, Status


class HR800(FolderDriver[HR800Settings]):
    """Takes the text files that LabSpec exports."""

    def accepts(self, path: Path) -> bool:
        known = path.suffix.lower() in (".txt", *OTHER_FORMATS)
        return known and self.settings.selects(self.settings.name_of(path))

    def take(self, arrival: Arrival, out: Outlet) -> None:
        if (export := arrival.load(self._export, out)) is None:
            return
        if out.layout is not None and out.layout.attributes.get("sha256") != export.sha256:
            out.close(Status.ABANDONED, "The file changed.")
        if out.layout is None:
            out.open(export.layout)
        for block in export.blocks(out.rows):
            out.push(block)
        out.close(remember=arrival.memo(export.sha256))

    def _export(self, path: Path, name: str) -> Export:
        return Export(path, name, allow_pictures=self.settings.allow_pictures)
