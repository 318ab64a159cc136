"""Turns part of a graph into a function of the eager runtime."""
