"""The `lsl` driver. pylsl is imported late, so that its runs can be analyzed without it."""

import time
from collections.abc import Iterator

from benchside.drivers.lsl.description import Fields
from benchside.drivers.lsl.settings import LSLSettings
from benchside.streams import Outlet
from benchside.streams.driver import Driver, Finding


class LSL(Driver[LSLSettings]):
    """One stream of Lab Streaming Layer: samples of any format and rate, or markers."""

    def run(self, out: Outlet) -> None:
        from benchside.drivers.lsl.following import Follower

        Follower(self.settings, out).run()

    def check(self) -> Iterator[Finding]:
        from benchside.drivers.lsl.following import SURVEY_S, mismatch
        from benchside.drivers.lsl.network import Lookout, Lost

        lookout, wanted = Lookout(), self.settings.wanted
        time.sleep(SURVEY_S)
        streams = lookout.streams()
        yield from (Finding(True, f"sees {stream}") for stream in streams)
        if len(matches := [stream for stream in streams if stream.has(wanted)]) != 1:
            yield Finding(False, mismatch(wanted, matches, streams))
            return
        try:
            stream = lookout.connect(matches[0]).stream
        except Lost:
            yield Finding(False, f'"{matches[0].name}" does not answer. Is a firewall in the way?')
            return
        labels = ", ".join(channel.label for channel in stream.channels)
        yield Finding(True, f'takes "{stream.name}", whose channels are {labels}.')
        fields = Fields(stream, self.settings.channels).layout().fields
        yield Finding(True, f"gives the fields {', '.join(fields)}.")
