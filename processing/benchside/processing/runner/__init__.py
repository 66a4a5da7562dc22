"""Drives a stage through one run, in the same way live, offline and after a restart."""

from benchside.processing.runner.feeds import Feed, MemoryFeed
from benchside.processing.runner.host import Host, StageSpec
from benchside.processing.runner.runner import run_stage

__all__ = ["Feed", "Host", "MemoryFeed", "StageSpec", "run_stage"]
