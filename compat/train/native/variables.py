"""Live variables, of TensorFlow and of Keras 3 on any back end, without importing Keras."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
import tensorflow as tf

from compat.runtime.internals import callbacks as internals
from compat.runtime.internals import execution

if TYPE_CHECKING:
    import keras

Live: TypeAlias = Union[tf.Variable, "keras.Variable"]

# The collection of (live variable, graph variable) for the live ones that a `model_fn` has used.
TWINS = ("compat", "twins")

_UNNAMED_MODEL = re.compile(r"^sequential(_\d+)?/")


def is_variable(value: object) -> bool:
    return isinstance(value, tf.Variable) or (
        hasattr(type(value), "path") and hasattr(value, "assign")
    )


def name_of(variable: Live) -> str:
    return getattr(variable, "path", None) or variable.name.removesuffix(":0")


def short_name_of(variable: Live) -> str:
    """Its name in TF1, where a model that nobody has named opens no scope."""
    return _UNNAMED_MODEL.sub("", name_of(variable))


def answering_to(name: str, variables: Iterable[Live]) -> list[Live]:
    """Those with this path, or else those whose path ends in it."""
    ending = [v for v in variables if f"/{name_of(v)}".endswith(f"/{name}")]
    return [v for v in ending if name in (name_of(v), short_name_of(v))] or ending


def the_one_named(name: str, variables: Iterable[Live]) -> Live | None:
    found = answering_to(name, variables)
    if len(found) > 1:
        paths = ", ".join(map(name_of, found[:5]))
        raise ValueError(f"{name!r} fits several variables: {paths}. Give more of its path.")
    return found[0] if found else None


def variables_of(checkpoint: tf.train.Checkpoint) -> list[Live]:
    """The variables that the checkpoint reaches."""
    objects = tf.train.TrackableView(checkpoint).descendants()
    unused = internals.unused_rates(objects)
    return [item for item in objects if is_variable(item) and id(item) not in unused]


def random_states(checkpoint: tf.train.Checkpoint) -> list[Live]:
    """The state of Keras's random layers, which `tf.train.Checkpoint` does not reach."""
    found = {}
    for item in tf.train.TrackableView(checkpoint).descendants():
        if hasattr(type(item), "compute_output_spec") and hasattr(type(item), "variables"):
            found.update({id(v): v for v in item.variables if v.name == "seed_generator_state"})
    return list(found.values())


def sole_handle(variable: Live) -> tf.Tensor | None:
    """None for a variable with a copy on each replica, or of another back end."""
    held = variable if isinstance(variable, tf.Variable) else variable.value
    plain = isinstance(held, tf.Variable) and not isinstance(held, tf.distribute.DistributedValues)
    return held.handle if plain else None


def plain_variable(value: object, *, trainable: bool = False) -> tf.Variable:
    """A live variable on one device, whatever graph or strategy is in force."""
    with tf.Graph().as_default(), execution.eager_mode():
        return tf.Variable(value, trainable=trainable)


class Copy:
    """A plain variable, `buffer`, in place of one that has no `sole_handle`."""

    def __init__(self, live: Live) -> None:
        self.live = live
        with execution.eager_mode():
            self.buffer = plain_variable(np.asarray(live.numpy()), trainable=bool(live.trainable))

    def pull(self) -> None:
        self.buffer.assign(self.live.numpy())

    def push(self) -> None:
        self.live.assign(self.buffer.numpy())
