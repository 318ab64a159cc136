"""The functions of `keras.backend` that Keras 2 has dropped or changed."""

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from compat.runtime.internals.keras2 import drawing, parts, shapes
from compat.runtime.internals.keras2.parts import backend as today

__all__ = [
    "Function",
    "batch_dot",
    "batch_get_value",
    "batch_set_value",
    "binary_crossentropy",
    "categorical_crossentropy",
    "dropout",
    "eager",
    "eval",
    "function",
    "get_session",
    "get_value",
    "get_variable_shape",
    "image_dim_ordering",
    "int_shape",
    "moving_average_update",
    "placeholder",
    "random_binomial",
    "random_normal",
    "random_normal_variable",
    "random_uniform",
    "random_uniform_variable",
    "set_image_dim_ordering",
    "set_value",
    "size",
    "slice",
    "sparse_categorical_crossentropy",
    "symbolic",
    "transpose_shape",
    "truncated_normal",
    "variable",
]

_Result = TypeVar("_Result")
_FORMATS = {"tf": "channels_last", "th": "channels_first"}
_variables_seen: weakref.WeakKeyDictionary[tf.Graph, int] = weakref.WeakKeyDictionary()


def _initializing(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Has Keras's session initialize every global variable, and not only Keras's own."""

    @functools.wraps(function)
    def tracking(*args: Any, **kwargs: Any) -> _Result:
        graph = tf.compat.v1.get_default_graph()
        variables = graph.get_collection(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES)
        for new in variables[_variables_seen.get(graph, 0) :]:
            today.track_variable(new)
        _variables_seen[graph] = len(variables)
        return function(*args, **kwargs)

    return tracking


def _seeded(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def seeding(*args: Any, **kwargs: Any) -> tf.Tensor:
        given = signature.bind(*args, **kwargs).arguments
        return function(**{**given, "seed": drawing.seed_or_next(given.get("seed"))})

    return seeding


def _declaring(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    @functools.wraps(function)
    def declaring(*args: Any, **kwargs: Any) -> tf.Tensor:
        return shapes.declare(function(*args, **kwargs))

    return declaring


get_session = _initializing(today.get_session)
get_value = _initializing(today.get_value)
set_value = _initializing(today.set_value)
batch_get_value = _initializing(today.batch_get_value)
batch_set_value = _initializing(today.batch_set_value)
eval = _initializing(today.eval)
dropout = _seeded(today.dropout)
random_binomial = _seeded(today.random_bernoulli)
random_normal = _seeded(today.random_normal)
random_normal_variable = _seeded(today.random_normal_variable)
random_uniform = _seeded(today.random_uniform)
random_uniform_variable = _seeded(today.random_uniform_variable)
truncated_normal = _seeded(today.truncated_normal)
placeholder = _declaring(today.placeholder)
variable = _declaring(today.variable)


class Function(today.GraphExecutionFunction):
    """Computes `outputs` from values for `inputs`, and applies `updates`."""

    def __init__(
        self,
        inputs: Sequence[tf.Tensor],
        outputs: Sequence[tf.Tensor],
        updates: Sequence[object] | None = None,
        name: str | None = None,
        **session_kwargs: Any,
    ) -> None:
        self._only_updates = not tf.nest.flatten(outputs)  # Keras 2 needs an output.
        fetched = [tf.constant(0)] if self._only_updates else outputs
        super().__init__(inputs, fetched, updates, name, **session_kwargs)

    @_initializing
    def __call__(self, inputs: Sequence[object]) -> list[Any]:
        results = super().__call__(inputs)
        return [] if self._only_updates else results


def function(
    inputs: Sequence[tf.Tensor],
    outputs: Sequence[tf.Tensor],
    updates: Sequence[object] | None = None,
    **kwargs: Any,
) -> Function:
    """Returns a `Function`. A learning phase that has been fixed is no input."""
    fed = [x for x in tf.nest.flatten(inputs) if not isinstance(x, int)]
    return Function(fed, outputs, updates=updates, **kwargs)


def int_shape(x: tf.Tensor) -> shapes.Shape | None:
    """Returns the shape that the layer which made `x` declared, or else the static one."""
    return shapes.shape_of(x)


get_variable_shape = int_shape


def symbolic(func: Callable[..., _Result]) -> Callable[..., _Result]:
    """Returns `func`: in graph mode everything is symbolic."""
    return func


eager = symbolic


def image_dim_ordering() -> str:
    return "tf" if today.image_data_format() == _FORMATS["tf"] else "th"


def set_image_dim_ordering(dim_ordering: str) -> None:
    if dim_ordering not in _FORMATS:
        raise ValueError(f"dim_ordering must be 'tf' or 'th', not {dim_ordering!r}.")
    today.set_image_data_format(_FORMATS[dim_ordering])


def transpose_shape(
    shape: Sequence[int | None], target_format: str, spatial_axes: Sequence[int]
) -> Sequence[int | None]:
    """Returns a channels-last `shape` in `target_format`."""
    if target_format not in _FORMATS.values():
        raise ValueError(f"target_format must be a data format, not {target_format!r}.")
    if target_format == "channels_last":
        return shape
    sizes = [*shape[: spatial_axes[0]], shape[-1], *(shape[axis] for axis in spatial_axes)]
    return sizes if isinstance(shape, list) else tuple(sizes)


def slice(x: tf.Tensor, start: Sequence[int], size: Sequence[int]) -> tf.Tensor:
    return tf.slice(x, start, size)


def size(x: tf.Tensor, name: str | None = None) -> tf.Tensor:
    return tf.size(x, name=name)


def moving_average_update(x: tf.Variable, value: tf.Tensor, momentum: float) -> tf.Tensor:
    """Moves `x` towards `value`, corrected so that its initial value has no weight."""
    return parts.assign_moving_average(x, value, momentum, zero_debias=True)


def batch_dot(x: tf.Tensor, y: tf.Tensor, axes: int | Sequence[int] | None = None) -> tf.Tensor:
    """Multiplies matrices over all leading axes, where Keras 2 takes only the first as a batch."""
    ranks = today.ndim(x), today.ndim(y)
    if axes is None:
        axes = ranks[0] - 1, ranks[1] - 2
    first, second = (axes, axes) if isinstance(axes, int) else axes
    first, second = first % ranks[0], second % ranks[1]
    if ranks == (2, 2):
        products = (x if first == second else tf.transpose(x)) * y
        return tf.reduce_sum(products, second)[:, None]
    rank, gap = max(ranks), abs(ranks[0] - ranks[1])
    x, y = (z[(..., *[None] * (rank - own))] for z, own in zip((x, y), ranks))
    product = tf.matmul(x, y, transpose_a=first != rank - 1, transpose_b=second == rank - 1)
    start = sum(ranks) - 3 if ranks[0] > ranks[1] else ranks[0] - 1
    return tf.squeeze(product, list(range(start, start + gap))) if gap else product


# Keras 2 goes back to the logits behind a softmax or sigmoid. These clip the probabilities, which
# caps the loss near 16 and leaves a saturated unit without a gradient.
def _clipped(probabilities: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(probabilities, today.epsilon(), 1 - today.epsilon())


def categorical_crossentropy(
    target: tf.Tensor, output: tf.Tensor, from_logits: bool = False, axis: int = -1
) -> tf.Tensor:
    output = tf.convert_to_tensor(output)
    if from_logits:
        return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(target), output, axis)
    shares = _clipped(output / tf.reduce_sum(output, axis, keepdims=True))
    return -tf.reduce_sum(target * tf.math.log(shares), axis)


def sparse_categorical_crossentropy(
    target: tf.Tensor, output: tf.Tensor, from_logits: bool = False, axis: int = -1
) -> tf.Tensor:
    logits = tf.identity(output) if from_logits else tf.math.log(_clipped(output))
    return today.sparse_categorical_crossentropy(target, logits, from_logits=True, axis=axis)


def binary_crossentropy(
    target: tf.Tensor, output: tf.Tensor, from_logits: bool = False
) -> tf.Tensor:
    if not from_logits:
        chance = _clipped(output)
        output = tf.math.log(chance / (1 - chance))
    return tf.nn.sigmoid_cross_entropy_with_logits(labels=target, logits=output)
