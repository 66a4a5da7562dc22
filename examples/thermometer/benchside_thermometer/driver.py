from collections.abc import Iterator

import serial
from pydantic import Field

from benchside.streams import BenchsideError, Block, Column, Layout, Outlet
from benchside.streams.driver import Driver, Finding
from benchside.streams.settings import Settings


class ThermometerSettings(Settings):
    port: str = Field(description="The serial port, which gives lines such as 37.25.")


class Thermometer(Driver[ThermometerSettings]):
    def run(self, out: Outlet) -> None:
        with serial.serial_for_url(self.settings.port, timeout=2) as port:
            port.readline()  # The first line may lack its start.
            out.open(Layout({"temperature": Column("float32", unit="degC")}, continuous=True))
            out.report("recording", self.settings.port)
            while out.wait(0):
                if not (line := port.readline()).endswith(b"\n"):
                    raise BenchsideError(f"{self.settings.port} has fallen silent.")
                out.push(Block(temperature=[float(line)]))

    def check(self) -> Iterator[Finding]:
        try:
            serial.serial_for_url(self.settings.port).close()
            yield Finding(True, f"{self.settings.port} can be opened.")
        except OSError as error:
            yield Finding(False, str(error))
