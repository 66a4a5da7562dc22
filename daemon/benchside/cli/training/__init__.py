"""What `train` and `evaluate` share: labels, features of the labelled files, and the report."""
