"""What `compat run` does around a program: its child processes, its noise and its failures."""
