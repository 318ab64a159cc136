"""Generated TF1 programs, whose results here are compared with those of an oracle."""
