"""What the cells share: their sizes, their weights and the LSTM update."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from compat._types import Activation, Initializer, ShapeLike
from compat.runtime.internals.sequence import LSTMStateTuple, RNNCell

# The `state_size` or `output_size` of a cell: a width or a shape for each tensor.
Size: TypeAlias = int | tf.TensorShape | Sequence["Size"]
# A cell's state: a tensor, or a tuple of states, often a named one.
State: TypeAlias = tf.Tensor | Sequence["State"]
Step = tuple[Any, Any]
"""A cell's output and its next state."""

v1 = tf.compat.v1


def width(shape: ShapeLike, axis: int = -1) -> int:
    """Returns the length of `axis`, on which the shape of some weight depends."""
    shape = tf.TensorShape(shape)
    size = shape.as_list()[axis] if shape.rank else None
    if size is None:
        raise ValueError(
            f"Axis {axis} must have a known length, but the shape is {shape}. "
            "Give it one with set_shape."
        )
    return size


@contextlib.contextmanager
def unpartitioned() -> Iterator[None]:
    """Keeps new variables in one piece, whatever the scope's partitioner."""
    scope = v1.get_variable_scope()
    partitioner = scope.partitioner
    scope.set_partitioner(None)
    try:
        yield
    finally:
        scope.set_partitioner(partitioner)


def kept(owner: object, key: str, get_variable: Callable[[], Any]) -> tf.Variable:
    """Returns `get_variable()`. An eager scope remembers no variables, so there `owner` does."""
    if not tf.executing_eagerly():
        return get_variable()
    known = vars(owner).setdefault("_eager_weights", {})
    if key not in known:
        known[key] = get_variable()
    return known[key]


def blend(share: tf.Tensor, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return share * first + (1 - share) * second


def lstm_update(
    gates: tf.Tensor, memory: tf.Tensor, forget_bias: float, activation: Activation = tf.tanh
) -> Step:
    """Advances an LSTM, given its input, candidate, forget and output gates side by side."""
    admit, candidate, forget, emit = tf.split(gates, 4, axis=-1)
    memory = memory * tf.sigmoid(forget + forget_bias) + tf.sigmoid(admit) * activation(candidate)
    output = activation(memory) * tf.sigmoid(emit)
    return output, LSTMStateTuple(memory, output)


class SingleState:
    """The sizes of a cell whose state is one vector, as long as its output."""

    _num_units: int

    @property
    def state_size(self) -> int:
        return self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units


class PairedState:
    """The sizes of a cell whose state is its memory and its output, which may be projected."""

    _num_units: int
    _num_proj: int | None = None

    @property
    def state_size(self) -> LSTMStateTuple:
        return LSTMStateTuple(self._num_units, self.output_size)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units


class ScopedCell(RNNCell):
    """A cell that takes its weights from the variable scope as it runs."""

    def _weight(
        self,
        name: str,
        shape: ShapeLike,
        dtype: tf.DType,
        init: Initializer | None = None,
        **options: Any,
    ) -> tf.Variable:
        key = f"{v1.get_variable_scope().name}/{name}"
        return kept(self, key, lambda: v1.get_variable(name, shape, dtype, init, **options))

    def _dense(
        self,
        prefix: str,
        inputs: tf.Tensor | Sequence[tf.Tensor],
        size: int,
        *,
        bias: bool = True,
        init: Initializer | None = None,
    ) -> tf.Tensor:
        """Joins `inputs` and maps them through `{prefix}kernel` and `{prefix}bias`."""
        joined = tf.concat(tf.nest.flatten(inputs), 1)
        kernel = self._weight(f"{prefix}kernel", [width(joined.shape), size], joined.dtype, init)
        product = tf.matmul(joined, kernel)
        if not bias:
            return product
        with unpartitioned():
            offset = self._weight(f"{prefix}bias", [size], joined.dtype, v1.zeros_initializer())
        return tf.nn.bias_add(product, offset)

    def _sharded(
        self, name: str, shape: list[int], dtype: tf.DType, shards: int, init: Initializer | None
    ) -> tf.Tensor | tf.Variable:
        """Returns a matrix whose rows are spread over the variables `NAME_0`, `NAME_1`, ..."""
        rows, columns = shape
        if not 0 < shards <= rows:
            raise ValueError(f"{name} has {rows} rows, so it cannot be cut into {shards} shards.")
        heights = [len(range(shard, rows, shards)) for shard in range(shards)]
        parts = [
            self._weight(f"{name}_{shard}", [height, columns], dtype, init)
            for shard, height in enumerate(heights)
        ]
        return tf.concat(parts, 0)
