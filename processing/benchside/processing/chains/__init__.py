"""Cleaning, components and clusters that are saved from a run and applied to later maps."""
