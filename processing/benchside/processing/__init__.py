"""Stages, the mathematics behind them, and the runner that drives them."""
