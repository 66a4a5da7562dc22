"""Features and quality measures of microscope images of stained tissue."""
