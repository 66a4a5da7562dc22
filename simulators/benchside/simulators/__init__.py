"""Simulated instruments. They write real files or bytes, and know their ground truth."""
