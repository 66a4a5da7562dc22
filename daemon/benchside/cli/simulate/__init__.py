"""One module for each simulated instrument.

Each has `command`, for `benchside simulate`, and `demo(folder)`, a context manager that keeps the
instrument running in a thread and gives the configuration's tables for it, as a dictionary.
"""
