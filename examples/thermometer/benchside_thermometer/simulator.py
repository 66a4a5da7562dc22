"""A thermometer in a warming bath, on a port of this machine."""

import itertools
import math
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class _Bath(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        with suppress(ConnectionError):
            for sample in itertools.count():
                self.request.sendall(b"%.2f\r\n" % (45 - 8 * math.exp(-sample / 500)))
                time.sleep(0.02)


@contextmanager
def simulated(port: int = 0) -> Iterator[str]:
    """Gives the driver's setting `port`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", port), _Bath) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"socket://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), simulated(5720) as address:
        print(f"A thermometer is at {address}. Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(1)
