"""The journal: a run as checksummed, append-only files, one for each stream."""
