"""Feeds of native steps: a variable holds the value for one step, so nothing is traced again."""

from __future__ import annotations

import weakref
from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from compat.train.native.variables import Live, answering_to, name_of, the_one_named

_declared: weakref.WeakValueDictionary[tuple[str, int], tf.Variable] = weakref.WeakValueDictionary()


def feedable(name: str, default: npt.ArrayLike) -> tf.Tensor | tf.Variable:
    """Declares a value that hooks may feed, for one step at a time.

    Call it once, before training and outside the step, as in a layer's `__init__`. While a graph
    is being built, as in a `model_fn`, it makes a placeholder with a default.

    Args:
        name: The key in a `feed_dict`, to which `:0` may be added.
        default: The value in steps that are not fed. It sets the dtype and the shape.

    Returns:
        What to compute with.

    Raises:
        TypeError: `name` is not a string.
        RuntimeError: It is called inside a step.
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"feedable takes a name and then a value, but the name is {name!r}.")
    name = name.removesuffix(":0")
    if tf.inside_function():
        raise RuntimeError(
            f"feedable({name!r}, ...) is called inside a step. Call it once beforehand, as in the "
            "layer's __init__, and use what it returns in the step."
        )
    if tf.executing_eagerly():
        variable = tf.Variable(default, trainable=False, name=name)
        _declared[name, id(variable)] = variable
        return variable
    graph = tf.compat.v1.get_default_graph()
    made = graph.get_collection_ref(("compat", "feedable", name))  # all replicas share the one
    if not made:
        with graph.name_scope(None):
            value = tf.convert_to_tensor(default)
            made.append(tf.compat.v1.placeholder_with_default(value, value.shape, name=name))
    return made[0]


def declared(name: str) -> list[Live]:
    return [variable for (key, _), variable in list(_declared.items()) if key == name]


class Feeding:
    """The variables that hold fed values, and what they held before.

    Args:
        variables: Gives the variables that may be fed by their names.
    """

    def __init__(self, variables: Callable[[], list[Live]]) -> None:
        self._variables = variables
        self._targets: dict[str, list[Live]] = {}
        self._known: dict[str, bool] = {}
        self._fed: list[tuple[Live, np.ndarray, np.ndarray]] = []

    def has_targets(self, name: str) -> bool:
        """Whether the name is that of a variable, or of several, which `targets` refuses."""
        if name not in self._known:
            self._known[name] = bool(declared(name) or answering_to(name, self._variables()))
        return self._known[name]

    def targets(self, name: str) -> list[Live]:
        """The variables that a feed of this name sets."""
        if name not in self._targets:
            found = declared(name)
            known = set(map(id, found))
            own = the_one_named(name, [v for v in self._variables() if id(v) not in known])
            self._targets[name] = found if own is None else [*found, own]
        return self._targets[name]

    def on_offer(self) -> list[str]:
        """The scalars that can be fed, for an error's message."""
        fixed = (v for v in self._variables() if not v.trainable and not len(v.shape))
        return sorted({*(name for name, _ in list(_declared)), *map(name_of, fixed)})

    def feed(self, variable: Live, value: npt.ArrayLike) -> None:
        name = name_of(variable)
        if variable.trainable:
            raise ValueError(
                f"{name} is trainable, so it cannot be fed. Make it with trainable=False, or "
                "change it for good with variable.load(value, session)."
            )
        before = np.array(variable.numpy())
        fed = np.asarray(value, before.dtype)
        if fed.shape != before.shape:
            raise ValueError(
                f"Cannot feed a value of shape {fed.shape} for {name}, of shape {before.shape}."
            )
        variable.assign(fed)
        self._fed.append((variable, before, fed))

    def in_force(self) -> list[Live]:
        return [variable for variable, _, _ in self._fed]

    def undo(self) -> None:
        """Puts back the earlier values, except where something has assigned another since."""
        while self._fed:
            variable, before, fed = self._fed.pop()
            if np.asarray(variable.numpy()).tobytes() == fed.tobytes():
                variable.assign(before)
