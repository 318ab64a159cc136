"""What a session owns: variables, iterators, random streams, functions, and their devices."""
