"""Tries to break Benchside's promises from outside. See docs/faults.md."""
