"""One module for each command. Heavy imports stay inside it, since --help loads them all."""
