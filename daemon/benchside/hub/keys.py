"""A machine's CURVE key pair, and the public keys that it lets in."""

import os
import re
from pathlib import Path

import tomli_w
import zmq
from pydantic import RootModel, field_validator
from zmq.utils import z85

from benchside.streams import BenchsideError
from benchside.streams.files import make_private, whole_file, write_private
from benchside.streams.settings import Settings
from benchside.streams.text import read_toml
from benchside.streams.validation import checked


def public_key(text: str) -> str:
    """Public keys are hexadecimal, since a shell would mangle ZeroMQ's own Z85."""
    if not re.fullmatch("[0-9a-f]{64}", key := text.strip().lower()):
        raise ValueError("A public key is the 64 digits and letters that `benchside keys` shows")
    return key


class Guest(Settings):
    key: str
    read_only: bool = False

    _is_key = field_validator("key")(public_key)


_OWN_FILES = {".gitignore", "allowed.toml", "private.key.partial"}
_Guests = RootModel[dict[str, Guest]]


class Keys:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._private = folder / "private.key"
        self._allowed = folder / "allowed.toml"

    def create(self) -> None:
        """Makes the key pair, unless there is one."""
        if not self._private.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            if {path.name for path in self.folder.iterdir()} - _OWN_FILES:
                raise BenchsideError(
                    f"{self.folder} holds other files. Keys need their own folder."
                )
            make_private(self.folder)
            with (self.folder / ".gitignore").open("a", encoding="utf-8") as ignored:
                ignored.write("private.key\n")
            write_private(self._private, zmq.curve_keypair()[1].decode() + "\n")

    def pair(self) -> tuple[bytes, bytes]:
        """The public and the private key, in Z85."""
        if not self._private.exists():
            raise BenchsideError(
                f"There is no key in {self.folder.absolute()}. `benchside keys` makes one."
            )
        if os.name == "posix" and self._private.stat().st_mode & 0o077:
            raise BenchsideError(
                f"Others may read {self._private}, so it is not used. Run `chmod 600` on it."
            )
        private = self._private.read_bytes().strip()
        try:
            return zmq.curve_public(private), private
        except (ValueError, zmq.ZMQError):
            raise BenchsideError(
                f"{self._private} is damaged. Delete it, and `benchside keys` makes a new one."
            ) from None

    def public(self) -> str:
        return z85.decode(self.pair()[0]).hex()

    def guests(self) -> dict[str, Guest]:
        """Those who may connect, by name."""
        try:
            if not self._allowed.exists():
                return {}
            return checked(_Guests, f"{self._allowed}:", read_toml(self._allowed)[1]).root
        except (BenchsideError, OSError) as error:
            raise BenchsideError(
                f"The list of keys cannot be read, so nobody is let in. {error}"
            ) from None

    def save(self, guests: dict[str, Guest]) -> None:
        with whole_file(self._allowed, replace=True) as partial:
            partial.write_text(tomli_w.dumps(_Guests(guests).model_dump()), encoding="utf-8")
