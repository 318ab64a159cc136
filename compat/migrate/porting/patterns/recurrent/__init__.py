"""Recurrent layers: the cells, the loops or unrolled steps around them, and their results."""
