"""A microscope camera: drawn or real tissue, saved into a folder as camera programs do it."""
