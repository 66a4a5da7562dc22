"""A serial port whose every failure is a message with a way out."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial
from serial.tools.list_ports import comports

from benchside.drivers.skalar.settings import SkalarSettings
from benchside.streams import BenchsideError

if sys.platform == "win32":
    PORT_ERRORS = (OSError,)
else:
    import termios

    PORT_ERRORS = (OSError, termios.error)

BUFFER_BYTES = 2**16
POLL_S = 0.001


class Port:
    """Opens on creation. Reading never blocks, which is the one way that every kind of port has."""

    def __init__(self, settings: SkalarSettings) -> None:
        self.name = _chosen(settings)
        try:
            self._serial = serial.serial_for_url(
                self.name, settings.baud, timeout=0, write_timeout=1, exclusive=True
            )
        except (*PORT_ERRORS, ValueError) as error:
            raise BenchsideError(_why_not(self.name, error)) from None
        if sys.platform == "win32" and isinstance(self._serial, serial.Serial):
            self._serial.set_buffer_size(BUFFER_BYTES)  # The usual 4 kB last under a second.

    def read(self, within_s: float = 0.0) -> bytes:
        """What has arrived, or else the first bytes to arrive in time."""
        deadline = time.perf_counter() + within_s
        with self._plugged():
            while not (data := self._serial.read(BUFFER_BYTES)) and time.perf_counter() < deadline:
                time.sleep(POLL_S)
        return data

    def write(self, data: bytes) -> None:
        with self._plugged():
            self._serial.write(data)

    def close(self) -> None:
        with suppress(*PORT_ERRORS):
            self._serial.close()

    @contextmanager
    def _plugged(self) -> Iterator[None]:
        try:
            yield
        except PORT_ERRORS:
            raise BenchsideError(
                f"{self.name} was disconnected. Check the cable; recording resumes by itself."
            ) from None


def list_ports() -> str:
    """A sentence that names this computer's serial ports."""
    ports = []
    for port in sorted(comports()):
        notes = [port.description] if port.description != "n/a" else []
        notes += [f'serial_number = "{port.serial_number}"'] if port.serial_number else []
        ports.append(f"{port.device} ({', '.join(notes)})" if notes else port.device)
    return f"Serial ports here: {'; '.join(ports) or 'none'}."


def _chosen(settings: SkalarSettings) -> str:
    if settings.port:
        return settings.port
    if not settings.serial_number:
        raise BenchsideError(
            'No port is named. Add a line such as port = "COM3" or port = "/dev/ttyACM0" below '
            f'driver = "skalar", or try `benchside simulate skalar`. {list_ports()}'
        )
    for port in sorted(comports()):
        if (port.serial_number or "").casefold() == settings.serial_number.casefold():
            return str(port.device)
    raise BenchsideError(
        f'No device has the serial number "{settings.serial_number}". Plug it in. {list_ports()}'
    )


def _why_not(name: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    # On Windows pyserial keeps only the text of the error, and "access denied" there means busy.
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in str(error):
        return f"There is no port {name}. Plug the device in, or correct `port`. {list_ports()}"
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return (
            f"{name} is in use by another program. Close it: a serial monitor, WinDaq, "
            "or a `benchside serve` that is running already."
        )
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"This user may not open {name}. Join the group that `ls -lL {name}` shows, "
            "as with `sudo usermod -aG dialout $USER`, and log in again."
        )
    if isinstance(error.__context__, ConnectionRefusedError):
        return f"Nothing is listening at {name}. Start the device or the simulator."
    cause = os.strerror(code) if code else error
    return f"{name} cannot be opened as a serial port: {cause}. {list_ports()}"
