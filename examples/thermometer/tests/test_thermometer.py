from contextlib import contextmanager

import numpy as np
import pytest
from benchside_thermometer.dose import ThermalDose
from benchside_thermometer.driver import Thermometer
from benchside_thermometer.simulator import simulated

from benchside.streams import TIME, Block, Column, Layout, Segment
from benchside.testing import DriverConformance, StageConformance, run_stage


class TestThermometer(DriverConformance):
    driver = Thermometer
    rows = 10
    waits = False

    @contextmanager
    def instrument(self, folder):
        with simulated() as port:
            yield {"port": port}

    def absent(self, folder):
        return {"port": str(folder / "no-such-port")}


class TestThermalDose(StageConformance):
    stage = ThermalDose

    def example(self):
        layout = Layout({"temperature": Column("float32"), "time": TIME})
        each_minute_ns = np.arange(1, 22) * 60 * 10**9
        return Segment(layout, Block(temperature=[45.0] * 11 + [42.0] * 10, time=each_minute_ns))

    def test_ten_minutes_at_45_and_ten_at_42(self):
        [result] = run_stage(ThermalDose, {}, self.example())
        assert result["dose"][-1] == pytest.approx(10 * 4 + 10 / 4)
