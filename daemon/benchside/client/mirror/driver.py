"""The driver. In a daemon, all mirrors of one machine share a `Copier`, to stay in step."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from benchside.client.connection import Connection
from benchside.client.mirror.copier import Copier, describe_offset, lacks
from benchside.client.remote import Remote
from benchside.streams import BenchsideError, Outlet
from benchside.streams.clock import Clock
from benchside.streams.driver import Driver, Finding


class MirrorSettings(Remote):
    stream: str = Field(description='The source to copy, by its name there, or "marks".')
    start: Literal["oldest", "run"] = Field(
        default="oldest",
        description="Where the very first copy begins: with the oldest run that the other machine "
        "still has, or with its present run.",
    )


class Mirror(Driver[MirrorSettings]):
    """Each row of a stream of another daemon exactly once, with its time on this one's clock."""

    resumes = True

    def run(self, out: Outlet) -> None:
        Copier(self.settings, [(self.settings.stream, out)], self.settings.start).run()

    def check(self) -> Iterator[Finding]:
        host, stream = self.settings.host, self.settings.stream
        with Connection(self.settings, patience_s=0) as connection:
            try:
                reply = connection.request("copy", streams=[[stream, None]], start="run")
            except BenchsideError as error:
                yield Finding(False, str(error))
                return
        streams = reply.header["streams"]
        if stream in streams:
            yield Finding(True, f"{host} has {', '.join(streams)}.")
        else:
            yield Finding(False, lacks(host, stream, streams))
        yield Finding(True, describe_offset(host, Clock().anchor_ns - connection.clock.anchor_ns))
