"""Runs as HDF5 files.

Writing goes from `sealing` through `writer` and `segments` to `datasets`. Reading goes from
`reader` to `stored`, whose other forms are `lazy`, `frames` and `maps`. `verification`, `export`
and `replay` build on reading.
"""

from benchside.recording.reader import StoredRun, open_run
from benchside.recording.stored import StoredSegment, StoredStream
from benchside.recording.writer import write_run

__all__ = ["StoredRun", "StoredSegment", "StoredStream", "open_run", "write_run"]
