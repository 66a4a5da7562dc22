"""Principal and independent components of any stream of vectors."""
