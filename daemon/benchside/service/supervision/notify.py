"""Messages to systemd, as in sd_notify(3). Outside a service they go nowhere."""

import contextlib
import math
import os
import socket
import sys
import time

PINGS_PER_TIMEOUT = 4

_address = ""
_ping_every_s = _ping_due_s = math.inf


def claim() -> bool:
    """Takes systemd's socket out of the environment, so that no child can speak for the daemon.

    Returns whether there was one.
    """
    global _address, _ping_every_s, _ping_due_s
    _address = os.environ.pop("NOTIFY_SOCKET", "")
    timeout_us = os.environ.pop("WATCHDOG_USEC", "")
    watched_pid = int(os.environ.pop("WATCHDOG_PID", os.getpid()))
    if timeout_us and watched_pid == os.getpid():
        _ping_every_s, _ping_due_s = int(timeout_us) / 1e6 / PINGS_PER_TIMEOUT, -math.inf
    return bool(_address)


def alive() -> None:
    """Keeps the watchdog from restarting the service. It may be called as often as one likes."""
    global _ping_due_s
    if time.monotonic() >= _ping_due_s and send("WATCHDOG=1"):
        _ping_due_s = time.monotonic() + _ping_every_s


def send(*lines: str) -> bool:
    """Never waits. Returns whether the message was taken, as a busy systemd may not."""
    if sys.platform != "win32" and _address:
        target = f"\0{_address[1:]}" if _address.startswith("@") else _address
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out:
            out.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, target)
            return True
    return False
