"""Plain PUSH and PULL: the least that any transport over ZeroMQ can take. Nothing is stored."""

import time
from contextlib import ExitStack

import zmq

from benchmarks.transports import LATENCY_HZ, LATENCY_ROWS, beside, paced


def time_arrivals(pipe, port):
    with zmq.Context() as context, context.socket(zmq.PULL) as socket:
        socket.connect(f"tcp://127.0.0.1:{port}")
        pipe.send(None)
        pipe.send([-float(socket.recv()) + time.perf_counter() for _ in range(LATENCY_ROWS)])


def relay(pipe, port):
    with zmq.Context() as context, context.socket(zmq.PULL) as inlet:
        inlet.connect(f"tcp://127.0.0.1:{port}")
        outlet = context.socket(zmq.PUSH)
        pipe.send(None)
        pipe.send(outlet.bind_to_random_port("tcp://127.0.0.1"))
        while True:
            outlet.send(inlet.recv())


def delays_s(*, relayed=False):
    """`relayed` puts a process between the two, as a hub is, but one that does nothing."""
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket, ExitStack() as stack:
        port = socket.bind_to_random_port("tcp://127.0.0.1")
        if relayed:
            port = stack.enter_context(beside(relay, port)).recv()
        pipe = stack.enter_context(beside(time_arrivals, port))
        for _ in paced(LATENCY_ROWS, LATENCY_HZ):
            socket.send(b"%r" % time.perf_counter())
        return pipe.recv()
