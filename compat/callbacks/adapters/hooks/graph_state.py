"""Eager copies of a graph's variables and learning rate, for callbacks that expect live ones."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat.runtime import Session
from compat.runtime.internals import execution

v1 = tf.compat.v1


class GraphState:
    """Made while the graph is still open. `connect` makes `network` and `optimizer`."""

    def __init__(self, learning_rate: tf.Variable | str | None) -> None:
        self._step = v1.train.get_global_step()
        self._rate = _rate_variable(learning_rate)
        # Putting the best weights back must not turn back the step, nor a rate that was lowered.
        self._variables = [
            v for v in v1.global_variables() if v is not self._step and v is not self._rate
        ]
        self.network: Any = _Copies()
        self.optimizer: Any = None
        self.writes = 0

    def connect(self, session: Session) -> None:
        self._session = session
        if self._rate is not None:
            self._known_rate = np.float32(session.run(self._rate))
            with execution.eager_mode():
                self.optimizer = self.optimizer or keras.optimizers.SGD()
                self.optimizer.learning_rate = self._known_rate

    def read(self) -> None:
        values = self._session.run(self._variables)
        copies = self.network.by_name
        for variable, value in zip(self._variables, values):
            if variable.op.name in copies:
                copies[variable.op.name].assign(value)
            else:
                name = variable.op.name
                copies[name] = tf.Variable(value, trainable=variable.trainable, name=name)

    def write(self) -> None:
        self.writes += 1
        for variable in self._variables:
            self._load(variable, self.network.by_name[variable.op.name].numpy())

    def write_rate(self, step: int) -> None:
        if self.optimizer is not None:
            self.optimizer.iterations.assign(step)
            if (rate := self.optimizer.learning_rate.numpy()) != self._known_rate:
                self._known_rate = rate
                self._load(self._rate, rate)

    def _load(self, variable: tf.Variable, value: np.ndarray) -> None:
        """Feeds the initializer, as the graph can take no new op."""
        with self._session.graph.as_default():
            self._session.run(variable.initializer, {variable.initializer.inputs[1]: value})


_Module: Any = tf.Module


class _Copies(_Module):
    def __init__(self) -> None:
        with execution.eager_mode():
            super().__init__(name="graph")
        self.by_name: dict[str, Any] = {}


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
