"""The gateway's process, which keeps encryption and strangers away from the hub."""

import threading

from benchside.hub.door import Door
from benchside.service.gateway.requests import Requests
from benchside.service.supervision.process import Brief, Pulse


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    def clock() -> dict[str, int]:
        return {"time_ns": brief.clock.now_ns(), "session": brief.session}

    assert brief.plan.network is not None
    Door(brief.plan.network, Requests(brief.plan).answer, clock).serve(stop)
