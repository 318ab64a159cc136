"""Keeps live variables, which callbacks expect, in line with those of a graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat.callbacks.network.members import Network, weights_of
from compat.runtime import Session
from compat.runtime.internals import distribution, execution
from compat.runtime.internals.patches import interception
from compat.train.native.variables import TWINS, Live

v1 = tf.compat.v1

# A live variable, and the one that holds its state in the graph.
Pair = tuple[Live, tf.Variable]


class _Link:
    """Copies values out of the session, and back into it where a callback has changed them."""

    def __init__(self, pairs: Sequence[Pair] = ()) -> None:
        self.pairs = list(pairs)
        self._known: list[np.ndarray] | None = None

    def read(self, session: Session) -> None:
        if self._known is None and self.pairs:
            values = session.run([variable for _, variable in self.pairs])
            for (live, _), value in zip(self.pairs, values):
                live.assign(value)
            # As the live ones hold them, which may be with less precision.
            self._known = [np.array(live.numpy()) for live, _ in self.pairs]

    def write(self, session: Session) -> bool:
        """Returns whether anything had changed since `read`."""
        known, self._known, changed = self._known, None, False
        for (live, variable), before in zip(self.pairs, known or ()):
            value = live.numpy()
            if not np.array_equal(value, before, equal_nan=variable.dtype.is_floating):
                changed = True
                # The initializers are fed, as the graph can take no new op.
                loads = [part.initializer for part in distribution.components(variable)]
                with session.graph.as_default():
                    session.run(loads, {load.inputs[1]: value for load in loads})
        return changed


class GraphState:
    """Made while the graph is still open, from those arguments of `as_hook`.

    Attributes:
        network: The model, or else copies of the graph's variables.
        optimizer: The optimizer, or else one that carries the rate, or None.
        writes: How often callbacks have changed weights.
    """

    def __init__(
        self,
        model: Network | None,
        optimizer: keras.Optimizer | None,
        learning_rate: tf.Variable | str | None,
        trains: bool,
    ) -> None:
        self._step = v1.train.get_global_step()
        self._rate = _rate_variable(learning_rate)
        self.network: Any = _Copies() if model is None else model
        self.optimizer: Any = optimizer
        self.has_model = model is not None
        self.writes = 0
        # Putting the best weights back must not turn back the step, nor a rate that was lowered.
        others = (v for v in v1.global_variables() if v is not self._step and v is not self._rate)
        self._to_copy = list(others) if model is None else []
        weights = [] if model is None else _pairs(weights_of(model))
        if model is not None and not weights:
            raise ValueError(
                "as_hook was given model=, but this graph trains none of its weights. Pass the "
                "Keras 3 model that an Estimator's model_fn uses, or leave model= out for the "
                "graph's own variables."
            )
        state = [] if optimizer is None else _pairs(optimizer.variables)
        if optimizer is not None and not state and trains and self._rate is None:
            raise ValueError(
                "as_hook was given optimizer=, but this graph does not train with it. Pass the "
                "Keras 3 optimizer that an Estimator's model_fn uses, or else learning_rate=, the "
                "graph's variable that holds the rate."
            )
        self._carries_rate = not state
        self._scalars = _Link([pair for pair in state if not len(pair[0].shape)])
        self._weights = _Link(weights + [pair for pair in state if len(pair[0].shape)])

    def connect(self, session: Session) -> None:
        self._session = session
        if self._rate is not None and self._carries_rate and not self._scalars.pairs:
            with execution.eager_mode():
                if self.optimizer is None:
                    self.optimizer = keras.optimizers.SGD()
                self._scalars.pairs.append((self.optimizer.learning_rate, self._rate))

    def open(self, step: int) -> None:
        """Before callbacks are called. The weights follow when they are asked for, by `read`."""
        self._scalars.read(self._session)
        if self.optimizer is not None and self._carries_rate:
            self.optimizer.iterations.assign(step)

    def read(self) -> None:
        to_copy, self._to_copy = self._to_copy, []
        for variable, value in zip(to_copy, self._session.run(to_copy) if to_copy else ()):
            name = variable.op.name
            copy = tf.Variable(value, trainable=variable.trainable, name=name)
            self.network.by_name[name] = copy
            self._weights.pairs.append((copy, variable))
        self._weights.read(self._session)

    def write(self) -> None:
        """After callbacks have been called."""
        self._scalars.write(self._session)
        self.writes += self._weights.write(self._session)


def _pairs(variables: Sequence[Live]) -> list[Pair]:
    twins = {id(live): twin for live, twin in v1.get_collection(TWINS)}
    held = (
        (v, id(v if isinstance(v, tf.Variable) else interception.held_by(v))) for v in variables
    )
    return [(variable, twins[key]) for variable, key in held if key in twins]


_Module: Any = tf.Module


class _Copies(_Module):
    def __init__(self) -> None:
        with execution.eager_mode():
            super().__init__(name="graph")
        self.by_name: dict[str, tf.Variable] = {}


def _rate_variable(given: tf.Variable | str | None) -> tf.Variable | None:
    if given is None or isinstance(given, tf.Variable):
        return given
    for variable in v1.global_variables() + v1.local_variables():
        if isinstance(given, str) and given in (variable.name, variable.op.name):
            return variable
    raise ValueError(
        f"learning_rate must be a variable of the graph, or its name, but is {given!r}. Build the "
        'optimizer on tf.Variable(0.1, trainable=False, name="learning_rate").'
    )
