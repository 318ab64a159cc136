"""Live variables, of TensorFlow and of Keras 3, without importing Keras."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def is_variable(value: Any) -> bool:
    return isinstance(value, tf.Variable) or (
        hasattr(type(value), "path") and hasattr(value, "assign")
    )


def name_of(variable: Any) -> str:
    return getattr(variable, "path", None) or variable.name.removesuffix(":0")


def variables_of(checkpoint: tf.train.Checkpoint) -> list[Any]:
    """The variables that the checkpoint reaches."""
    objects = tf.train.TrackableView(checkpoint).descendants()
    return [item for item in objects if is_variable(item)]


def random_states(checkpoint: tf.train.Checkpoint) -> list[Any]:
    """The state of Keras's random layers, which `tf.train.Checkpoint` does not reach."""
    found = {}
    for item in tf.train.TrackableView(checkpoint).descendants():
        if hasattr(type(item), "compute_output_spec") and hasattr(type(item), "variables"):
            found.update({id(v): v for v in item.variables if v.name == "seed_generator_state"})
    return list(found.values())
