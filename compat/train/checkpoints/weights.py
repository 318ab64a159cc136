"""Which variables are weights: those whose turning NaN or infinite means that training diverged.

They are the trainable variables, and what an optimizer keeps for them. Anything else, such as a
metric, a statistic or a mask, may be non-finite by design. Names play no part.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

import tensorflow as tf

from compat.runtime.internals import savers

KeyedVariables = Iterable[tuple[str, tf.Variable]]


def rule_for(
    variables: Callable[[], KeyedVariables], objects: Callable[[], Iterable[object]] = tuple
) -> Callable[[str], bool]:
    """Returns the `is_weight` of `CheckpointStore.save`. Nothing is looked up until it is asked.

    Args:
        variables: Gives the saved variables, each with its key.
        objects: Gives the saved objects, among which are any optimizers.
    """

    @functools.cache
    def keys() -> set[str]:
        saved = list(variables())
        trained = [variable for _, variable in saved if variable.trainable]
        weights = {id(variable) for variable in (*trained, *_optimizer_state(objects()))}
        # A graph's optimizers are not saved, but they place each slot with its variable.
        places = {place for variable in trained for place in _places(variable)}
        return {k for k, v in saved if id(v) in weights or places.intersection(_places(v))}

    return lambda key: key in keys()


def rule_for_objects(checkpoint: tf.train.Checkpoint) -> Callable[[str], bool]:
    """The same, for what an object-based checkpoint writes."""
    return rule_for(
        lambda: savers.variables_of_objects(checkpoint),
        tf.train.TrackableView(checkpoint).descendants,
    )


def _optimizer_state(objects: Iterable[object]) -> Iterable[tf.Variable]:
    for item in objects:
        if hasattr(type(item), "apply_gradients"):
            state = getattr(item, "variables", ())
            yield from state() if callable(state) else state


def _places(variable: tf.Variable) -> list[bytes]:
    op = savers.op_of(variable)
    return [] if op is None else op.colocation_groups()
