"""Reads a stored or live graph, cuts out the wanted part, and turns that into nodes."""
