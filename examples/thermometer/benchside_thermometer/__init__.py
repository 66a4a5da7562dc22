"""A Benchside plug-in: a serial thermometer, and the thermal dose that it measures."""
