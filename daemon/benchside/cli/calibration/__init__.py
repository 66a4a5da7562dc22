"""What `benchside calibrate` does."""
