"""What a sample is made of: its pure spectra, how much of each, and what they match."""
