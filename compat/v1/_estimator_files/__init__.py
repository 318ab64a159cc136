"""The private names of Estimator's own files that frameworks import, call and derive from."""
