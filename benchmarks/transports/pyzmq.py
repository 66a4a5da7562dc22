"""Plain PUSH and PULL: the least that any transport over ZeroMQ can take. Nothing is stored."""

import time

import zmq

from benchmarks.transports import LATENCY_HZ, LATENCY_ROWS, beside, paced


def time_arrivals(pipe, port):
    with zmq.Context() as context, context.socket(zmq.PULL) as socket:
        socket.connect(f"tcp://127.0.0.1:{port}")
        pipe.send(None)
        pipe.send([-float(socket.recv()) + time.perf_counter() for _ in range(LATENCY_ROWS)])


def delays_s():
    with (
        zmq.Context() as context,
        context.socket(zmq.PUSH) as socket,
        beside(time_arrivals, socket.bind_to_random_port("tcp://127.0.0.1")) as pipe,
    ):
        for _ in paced(LATENCY_ROWS, LATENCY_HZ):
            socket.send(b"%r" % time.perf_counter())
        return pipe.recv()
