"""Talking to a running daemon: publishing, subscribing, and the operator's controls."""

from benchside.client.connection import NoDaemon
from benchside.client.lab import Lab, connect
from benchside.client.publisher import Publisher
from benchside.client.subscription import FellBehind, Subscription

__all__ = ["FellBehind", "Lab", "NoDaemon", "Publisher", "Subscription", "connect"]
