"""A daemon on another machine: where it is, and the keys that open the way to it."""

import re
from pathlib import Path

import zmq
from pydantic import Field, field_validator
from zmq.utils import z85

from benchside.hub import protocol
from benchside.hub.keys import Keys, public_key
from benchside.journal.folders import KEYS_FOLDER
from benchside.journal.plan import NETWORK_PORT
from benchside.streams.settings import ConfigPath, Settings


class Remote(Settings):
    host: str = Field(description="The other machine's name or IP address.")
    key: str = Field(description="Its daemon's public key, as `benchside keys` shows it there.")
    port: int = Field(default=NETWORK_PORT, ge=1, le=65535, description="As under [network] there.")
    keys: ConfigPath = Field(
        default=Path(KEYS_FOLDER), description="The folder that `benchside keys` keeps here."
    )

    _is_key = field_validator("key")(public_key)

    @field_validator("host")
    @classmethod
    def _is_host(cls, host: str) -> str:
        if not re.fullmatch(r"\w[\w.-]*|[0-9a-f]*(:[0-9a-f]*){2,}", host, re.ASCII | re.IGNORECASE):
            raise ValueError('Give a name or an IP address alone, such as "rig-1", with no port')
        return host

    def dial(self, socket: zmq.SyncSocket) -> None:
        public, private = Keys(self.keys).pair()
        socket.set(zmq.CURVE_SERVERKEY, z85.encode(bytes.fromhex(self.key)))
        socket.set(zmq.CURVE_PUBLICKEY, public)
        socket.set(zmq.CURVE_SECRETKEY, private)
        socket.set(zmq.CONNECT_TIMEOUT, 2000)
        socket.set(zmq.IPV6, ":" in self.host)
        socket.connect(protocol.endpoint(self.host, self.port))

    def absence(self, event: int) -> str:
        """Why there was no reply, given the last event of the socket's monitor."""
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return (
                f"The daemon on {self.host} does not list this machine's key. There, run: "
                f"benchside keys allow NAME {Keys(self.keys).public()}"
            )
        if event in (zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL, zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL):
            return (
                f"Port {self.port} of {self.host} hangs up. "
                "Is `key` what `benchside keys` shows there, and the port that of [network]?"
            )
        return (
            f"No daemon answers at port {self.port} of {self.host}. "
            "Is it running, with a [network] table, and does the firewall let it be reached?"
        )
