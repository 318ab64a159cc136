"""Each public package imports this first, so that a missing TensorFlow is explained."""

from compat._environment import packages

packages.require()
