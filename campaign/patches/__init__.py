"""Changes made to the daemon from outside its source. Each of its processes imports these."""
