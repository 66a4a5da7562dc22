"""What damaged bytes do to the eye tracker's samples: python -m benchmarks.eye_faults"""

import numpy as np

from benchside.drivers.skalar.driver import Skalar
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.simulators.skalar.adc import Dataq, TextBoard
from benchside.simulators.skalar.device import Device, Faults
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from benchside.streams import MemoryOutlet
from benchside.testing.drivers import running

ADCS = {"text": TextBoard, "dataq": Dataq}


def damaged(protocol, faults):
    """Ten minutes with faults. Every sample must be right, a NaN row, or in a marked outage."""
    signals, out = Signals.of(DualMode().session(110)), MemoryOutlet()
    with Device(ADCS[protocol](signals), SocketLink(), faults, speed=500) as device:
        settings = SkalarSettings(port=device.link.port, protocol=protocol, rate_hz=200)
        with running(Skalar(settings), out) as until:
            until(lambda: device.finished.is_set() and "No samples" in out.detail)
    right = blank = wrong = 0
    for segment, stretch in zip(out.segments, device.stretches, strict=False):
        assert segment.status == "outage"
        samples = slice(stretch.first, stretch.first + segment.rows)
        errors = [np.abs(segment[n] - truth[samples]) for n, truth in signals.channels.items()]
        error = np.max(errors, axis=0)
        right, wrong = right + (error < 2e-4).sum(), wrong + (error >= 2e-4).sum()
        blank += np.isnan(error).sum()
    print(
        f"damaged, {protocol:5} {len(device.damaged)} of {len(signals)} samples harmed: "
        f"{blank} NaN rows, {len(signals) - right - blank - wrong} in "
        f"{len(out.segments) - 1} outages, {wrong} wrong values unnoticed"
    )


if __name__ == "__main__":
    unplugging = {"unplug_every_s": 200, "unplugged_s": 0.2}
    damaged("text", Faults(garbled=0.002, lost_bytes=0.002, **unplugging))
    damaged("dataq", Faults(lost_bytes=0.00005, **unplugging))
