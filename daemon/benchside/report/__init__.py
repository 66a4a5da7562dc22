"""A run, or several compared, as one HTML file."""

from benchside.report.writing import write_report

__all__ = ["write_report"]
