"""Vergence eye movements: calibration, trials, and the transient and sustained components."""
