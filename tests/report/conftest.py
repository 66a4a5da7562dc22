import pytest

from benchside.report import write_report
from tests.report.reading import Report


@pytest.fixture
def report(tmp_path):
    """Writes the report of some runs, and reads it back."""

    def write(*runs, **options):
        write_report(runs, tmp_path / "report", **options)
        written = Report(tmp_path / "report")
        assert written.is_whole, written.text
        return written

    return write
