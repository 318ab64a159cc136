"""Optional passes and executors. `switches` has the name of each, and no result depends on any."""
