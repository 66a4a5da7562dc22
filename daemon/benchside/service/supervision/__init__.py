"""Keeping the processes of a daemon running: `supervisor` and `child` outside, `process` inside."""
