"""Monitoring a stream that never ends: components that forget, and limits that raise an alarm."""
