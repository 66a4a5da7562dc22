"""The watcher that every driver of saved files shares."""

from benchside.drivers.folder.arrival import Arrival, Foreign, Unfinished, natural_order
from benchside.drivers.folder.driver import FolderDriver
from benchside.drivers.folder.settings import FolderSettings
from benchside.drivers.folder.watcher import Watcher

__all__ = [
    "Arrival",
    "FolderDriver",
    "FolderSettings",
    "Foreign",
    "Unfinished",
    "Watcher",
    "natural_order",
]
