"""The global step of native steps."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime.internals import execution
from compat.train.native.shadow import ShadowGraph
from compat.train.native.variables import plain_variable

_KEYS = tf.compat.v1.GraphKeys


class GlobalStep:
    """A count of steps kept in Python, or else the value of a variable that the steps advance."""

    def __init__(self, graph: ShadowGraph, source: Any = None, *, counts: bool = True) -> None:
        self._source = source
        self._counts = counts and source is None
        self._count = 0
        self._variable = plain_variable(np.int64(0))
        keys = [_KEYS.GLOBAL_VARIABLES, _KEYS.GLOBAL_STEP]
        self.stand_in = graph.mirror(self._variable, "global_step", keys)
        self.stand_in.numpy = lambda: self.value

    @property
    def value(self) -> np.int64:
        return np.int64(self.read())

    def read(self) -> int:
        if self._source is None:
            return self._count
        with execution.eager_mode():
            return int(self._source.numpy())

    def set(self, value: int) -> None:
        self._count = int(value)
        if self._source is not None:
            self._source.assign(self._count)

    def advance(self, steps: int = 1) -> None:
        self._count += self._counts * steps

    @contextlib.contextmanager
    def in_variable(self) -> Iterator[None]:
        """Lets ops of the shadow graph read and change the step."""
        with execution.eager_mode():
            before, handle = self.value, self._variable.handle
            tf.raw_ops.AssignVariableOp(resource=handle, value=before)
            yield
            after = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.int64).numpy()
            if after != before:
                self.set(after)
