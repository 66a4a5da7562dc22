"""Drivers: each turns one kind of instrument into a stream."""
