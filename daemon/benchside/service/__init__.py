"""Putting the parts together: the configuration, the processes, and analysis without them."""
