"""Runs as HDF5 files: writing one from a journal, and reading one."""

from benchside.recording.reader import StoredRun, open_run
from benchside.recording.stored import StoredSegment, StoredStream
from benchside.recording.writer import write_run

__all__ = ["StoredRun", "StoredSegment", "StoredStream", "open_run", "write_run"]
