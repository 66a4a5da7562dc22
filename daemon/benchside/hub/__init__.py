"""The hub: sole writer of the journal, and the only state in the system."""
