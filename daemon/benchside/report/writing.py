"""Writing a report's files."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import matplotlib.style

from benchside.recording import open_run
from benchside.recording.names import plain_name
from benchside.report import comparison, contents
from benchside.report.contents import Options
from benchside.report.document import Document, Montage, Section
from benchside.report.figures import STYLE, Drawable, draw
from benchside.report.page import GENERATOR, page
from benchside.report.plots import fitted
from benchside.report.runs import Run
from benchside.streams import BenchsideError
from benchside.streams.files import whole_file
from benchside.views.embedding import data_url
from benchside.views.panels import Raster

PAGE_DPI, FILE_DPI = 160, 300


def write_report(
    runs: Sequence[Path],
    out: Path,
    *,
    jung: bool = False,
    full: bool = False,
    figures: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Describes one run, or compares several. Only an earlier report's files are replaced.

    `jung` adds the grid of clustering methods, `full` lifts the limits on how much is shown, and
    `figures` is a folder that gets each figure as PNG and SVG.
    """
    _refuse_foreign(out)
    with ExitStack() as files:
        paths = list({path.resolve(): path for path in runs}.values())
        opened = [
            Run(files.enter_context(open_run(path)), name)
            for path, name in zip(paths, _names(paths), strict=True)
        ]
        options = Options(jung, full, progress)
        if len(opened) == 1:
            document = contents.describe(opened[0], options)
        else:
            document = comparison.compare(opened, options)
        write_document(document, out, figures, progress)


def write_document(
    document: Document,
    out: Path,
    figures: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Replaces whatever is at `out`."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        matplotlib.style.context(["default", STYLE]),
        warnings.catch_warnings(),
        whole_file(out, replace=True) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        warnings.filterwarnings("ignore", "Glyph")  # The reader's browser has the fonts.
        file.writelines(page(document, _Artist(figures, progress)))


class _Artist:
    """Draws each figure for the page and, given a folder, saves it there too."""

    def __init__(self, folder: Path | None, progress: Callable[[str], None]) -> None:
        self.folder, self.progress, self.count = folder, progress, 0

    def __call__(self, section: Section, panel: Drawable) -> str:
        self.count += 1
        self.progress(f"Drawing figure {self.count}")
        figure, data = draw(panel), io.BytesIO()
        parts = panel.panels if isinstance(panel, Montage) else [panel]
        # Inside SVG a photograph would be a PNG, ten times the size.
        is_photo = any(isinstance(part, Raster) and part.is_photo for part in parts)
        if is_photo:
            figure.savefig(data, format="jpeg", dpi=PAGE_DPI, pil_kwargs={"quality": 88})
        else:
            figure.savefig(data, format="svg", dpi=PAGE_DPI, metadata={"Date": None})
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            title = fitted(panel.title, int(figure.get_figwidth() * 13), lines=2)
            figure.suptitle(title, y=1, verticalalignment="bottom")
            words = dict.fromkeys(re.findall(r"[^\W_]+", f"{section.title} {panel.title}"))
            stem = f"{self.count:03d}-{plain_name(' '.join(words))}"
            for kind, key in (("png", "Software"), ("svg", "Title")):
                _refuse_foreign(path := self.folder / f"{stem}.{kind}")
                figure.savefig(path, dpi=FILE_DPI, bbox_inches="tight", metadata={key: GENERATOR})
        return data_url("image/jpeg" if is_photo else "image/svg+xml", data.getvalue())


def _names(paths: Sequence[Path]) -> list[str]:
    """The files' names, with their folders if that is what it takes to tell them apart."""
    for names in ([p.stem for p in paths], [f"{p.resolve().parent.name}/{p.stem}" for p in paths]):
        if len(set(names)) == len(paths):
            return names
    return [str(path) for path in paths]


def _refuse_foreign(path: Path) -> None:
    if path.exists():
        with path.open("rb") as file:
            if GENERATOR.encode() not in file.read(1000):
                raise BenchsideError(
                    f"{path} exists and is not from a report, so it is left alone. "
                    "Use another name."
                )
