"""Reports: runs as one self-contained page, with their figures."""
