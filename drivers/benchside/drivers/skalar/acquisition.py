"""Reading the device for as long as the driver runs, through every unplugging."""

from contextlib import AbstractContextManager, closing, nullcontext

from benchside.drivers.skalar import dataq
from benchside.drivers.skalar.decoder import Decoder, Gap
from benchside.drivers.skalar.notices import Notices
from benchside.drivers.skalar.port import Port
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.drivers.skalar.text import TextDecoder
from benchside.drivers.skalar.writer import SegmentWriter
from benchside.streams import BenchsideError, Outlet, Status

RETRY_S = 0.5
BLOCK_S = 0.04  # Gathering samples into blocks is what keeps the whole rig's load low.
BURST_S = 0.02
BACKLOG_BYTES = 2048
SILENCE_S = 3.0


def acquire(settings: SkalarSettings, out: Outlet) -> None:
    notices = Notices(out)
    out.report("connecting", settings.port or settings.serial_number)
    while True:
        try:
            with closing(Port(settings)) as port, _decoding(port, settings) as decoder:
                Connection(settings, port, decoder, out, notices).record()
        except BenchsideError as error:
            notices.failure(str(error))
        if not out.wait(RETRY_S):
            return


def _decoding(port: Port, settings: SkalarSettings) -> AbstractContextManager[Decoder]:
    if settings.protocol == "dataq":
        return dataq.scanning(port, settings)
    return nullcontext(TextDecoder(settings))


class Connection:
    """One opening of the port: bytes go to the decoder, and its rows to the writer."""

    def __init__(
        self, settings: SkalarSettings, port: Port, decoder: Decoder, out: Outlet, notices: Notices
    ) -> None:
        self._port, self._decoder, self._out = port, decoder, out
        self._writer = SegmentWriter(settings, decoder, port.name, out, notices)
        self._last_rows_ns = out.clock.now_ns()

    def record(self) -> None:
        """Returns when the driver should finish, and raises if the port must be opened again."""
        try:
            while True:
                is_behind = self._read() > BACKLOG_BYTES
                if not self._out.wait(0 if is_behind else BLOCK_S):
                    break
            self._take(self._port.read())
        except BenchsideError as error:
            self._end_stretch(Status.OUTAGE, str(error))
            raise
        self._end_stretch(Status.STOPPED, "Recording was stopped.")

    def _read(self) -> int:
        """Returns how many bytes were waiting."""
        polled_ns = self._out.clock.now_ns()
        if data := self._port.read():
            self._take(data)
            # Those bytes have lain for a while. Only fresh ones show when the device sends.
            self._take(self._port.read(BURST_S))
            self._writer.arrived(self._out.clock.now_ns())
        silent_s = (polled_ns - self._last_rows_ns) / 1e9
        if silent_s > min(SILENCE_S, self._decoder.patience_s):
            message = f"No samples from {self._port.name}: {self._decoder.diagnosis()}"
            if silent_s > self._decoder.patience_s:
                raise BenchsideError(message)
            self._end_stretch(Status.OUTAGE, message)
        return len(data)

    def _take(self, data: bytes) -> None:
        for part in self._decoder.decode(data):
            if isinstance(part, Gap):
                self._writer.end_stretch(Status.OUTAGE, part.reason)
            elif len(part):
                self._writer.add(part)
                self._last_rows_ns = self._out.clock.now_ns()

    def _end_stretch(self, status: Status, reason: str) -> None:
        self._writer.add(self._decoder.flush())
        self._writer.end_stretch(status, reason)
