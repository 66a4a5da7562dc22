"""The vocabulary that every part shares: blocks, layouts, segments and what frames them."""

from benchside.streams.block import Array, Block
from benchside.streams.errors import BenchsideError
from benchside.streams.layout import TEXT, TIME, Column, Constant, Layout
from benchside.streams.messages import Close, End, Event, Message, Open, Segment, Status
from benchside.streams.outlet import MemoryOutlet, Outlet

__all__ = [
    "TEXT",
    "TIME",
    "Array",
    "BenchsideError",
    "Block",
    "Close",
    "Column",
    "Constant",
    "End",
    "Event",
    "Layout",
    "MemoryOutlet",
    "Message",
    "Open",
    "Outlet",
    "Segment",
    "Status",
]
