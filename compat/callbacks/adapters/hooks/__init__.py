"""Sessions as hosts, and hooks as guests."""
