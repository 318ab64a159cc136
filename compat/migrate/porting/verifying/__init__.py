"""Runs the old graph and the written code on the same inputs."""
