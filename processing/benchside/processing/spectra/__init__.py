"""Cleaning spectra: masks, cosmic spikes, baselines and normalization."""
