"""A run as files for other programs: tables as CSV, and maps and images as TIFF."""

from benchside.recording.export.files import FORMATS, Export, export_run

__all__ = ["FORMATS", "Export", "export_run"]
