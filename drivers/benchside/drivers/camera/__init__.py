"""A microscope camera, through the pictures that its software saves."""
