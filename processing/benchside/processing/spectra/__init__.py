"""Cleaning spectra and measuring their bands."""
