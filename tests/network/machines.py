"""Daemons that stand for different machines, and the keys between them."""

import contextlib
import random
import socket

import numpy as np

from benchside.client import connect
from benchside.hub.keys import Guest, Keys
from benchside.recording import open_run
from tests.rig import Rig


def free_port():
    """Below those that the system hands out, one of which could be taken before it is used."""
    for port in random.SystemRandom().sample(range(20_000, 32_000), 20):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("No port is free.")


class Machine(Rig):
    def __init__(self, folder, host="127.0.0.1"):
        folder.mkdir()
        super().__init__(folder)
        self.host, self.port = host, free_port()
        self.keys = Keys(folder / "keys")
        self.keys.create()

    @property
    def network(self):
        return f'[network]\nhost = "{self.host}"\nport = {self.port}\n'

    def allow(self, other, read_only=False):
        guest = Guest(key=other.keys.public(), read_only=read_only)
        self.keys.save(self.keys.guests() | {other.folder.name: guest})

    def call(self, other, timeout_s=60, **changes):
        """Connects to `other` as a script on this machine would."""
        where = {"host": other.host, "port": other.port, "key": other.keys.public()}
        return connect(timeout_s=timeout_s, keys=self.keys.folder, **where | changes)

    def mirrored(self, name, stream=None):
        """The table by which another machine mirrors one of this one's streams."""
        return (
            f'[sources.{name}]\ndriver = "mirror"\nstream = "{stream or name}"\n'
            f'host = "{self.host}"\nport = {self.port}\nkey = "{self.keys.public()}"\n'
        )

    def recorded(self, stream, field):
        """A field over all sealed runs."""
        parts = []
        for path in self.files():
            with open_run(path) as run:
                parts += [segment[field] for segment in run.get(stream, []) if segment.rows]
        return np.concatenate(parts) if parts else np.empty(0)
