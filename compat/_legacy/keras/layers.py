"""Keras 2's layers on the old base class, with the old arguments."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.keras import backend, spellings
from compat._legacy.tables.keras.standalone import LAYER_ALIASES, LAYERS, MERGES
from compat.runtime.internals.keras2 import parts, shapes
from compat.runtime.internals.keras2.layer import (
    Layer,
    Tensors,
    given_output_shape,
    in_tuples,
    layer_of,
    noise_shape,
)
from compat.runtime.internals.keras2.parts import backend as today
from compat.runtime.internals.keras2.parts import generic_utils, v1

_made: dict[type, type[Layer]] = {}


def _old(base: type[v1.layers.Layer]) -> type[Layer]:
    """Returns the old form of one of Keras 2's classes, below the old form of its parent."""
    if base.__name__ in ("Layer", "BaseRandomLayer"):
        return Layer
    if base in _made:
        return _made[base]
    parent = next(x for x in base.__bases__ if issubclass(x, tf.Module))
    parameters = inspect.signature(base.__init__).parameters

    @functools.wraps(base.__init__)
    def init(self: Layer, *args: Any, **kwargs: Any) -> None:
        args, kwargs = spellings.of_layer(base.__name__, parameters, (args, kwargs))
        base.__init__(self, *args, **kwargs)
        if type(cell := getattr(self, "cell", None)) in _made:  # Made by Keras 2's constructor.
            cell.__class__ = _made[type(cell)]

    members = {"__init__": init, "__module__": __name__, "reads_static_shapes": True}
    if "compute_output_shape" in vars(base):
        members["compute_output_shape"] = in_tuples(_on_tensor_shapes(base.compute_output_shape))
    return _made.setdefault(base, type(base.__name__, (base, _old(parent)), members))


def _on_tensor_shapes(method: Callable[..., shapes.Shapes]) -> Callable[..., shapes.Shapes]:
    @functools.wraps(method)
    def converting(self: Layer, input_shape: shapes.Shapes) -> shapes.Shapes:
        return method(self, shapes.as_tensor_shapes(input_shape))

    return converting


class Dropout(_old(v1.layers.Dropout)):  # type: ignore[misc]
    """Drops inputs in training, with a seed from NumPy."""

    def call(self, inputs: tf.Tensor, training: bool | tf.Tensor | None = None) -> tf.Tensor:
        if not 0 < self.rate < 1:
            return inputs
        shape = noise_shape(self, inputs)
        return today.in_train_phase(
            lambda: backend.dropout(inputs, self.rate, shape, self.seed), inputs, training
        )


class BatchNormalization(_old(v1.layers.BatchNormalization)):  # type: ignore[misc]
    """Normalizes by the batch. The moving statistics forget their initial values at once."""

    def call(self, inputs: tf.Tensor, training: bool | tf.Tensor | None = None) -> tf.Tensor:
        if len(self.axis) > 1 or self.renorm or self.virtual_batch_size or self.adjustment:
            return super().call(inputs, training)
        rank, (axis,) = inputs.shape.rank, self.axis
        others = [index for index in range(rank) if index != axis]

        def by_moving_statistics() -> tf.Tensor:
            weights = [self.moving_mean, self.moving_variance, self.beta, self.gamma]
            if axis != rank - 1:
                along = [-1 if index == axis else 1 for index in range(rank)]
                weights = [x if x is None else tf.reshape(x, along) for x in weights]
            return today.batch_normalization(inputs, *weights, axis=axis, epsilon=self.epsilon)

        if training is not None and not tf.is_tensor(training) and not training:
            return by_moving_statistics()
        outputs, mean, variance = today.normalize_batch_in_training(
            inputs, self.gamma, self.beta, others, self.epsilon
        )
        count = tf.cast(tf.reduce_prod(tf.gather(tf.shape(inputs), others)), variance.dtype)
        unbiased = variance * count / (count - 1 - self.epsilon)
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, unbiased)):
            self.add_update(backend.moving_average_update(moving, value, self.momentum))
        return today.in_train_phase(outputs, by_moving_statistics, training)


class Lambda(_old(v1.layers.Lambda)):  # type: ignore[misc]
    """Calls a function, which may create variables. They are no weights of the layer."""

    def call(self, inputs: Tensors, mask: Tensors | None = None) -> Tensors:
        masks = {"mask": mask} if generic_utils.has_arg(self.function, "mask") else {}
        outputs = self.function(inputs, **self.arguments, **masks)
        return tf.nest.map_structure(
            lambda x: tf.identity(x) if isinstance(x, tf.Variable) else x, outputs
        )

    def declared_shapes(self, inputs: Tensors) -> shapes.Shapes:
        if given_output_shape(self) is None:
            return (
                self._traced_shapes(inputs)
                if type(self) is Lambda
                else super().declared_shapes(inputs)
            )
        return self.compute_output_shape(shapes.shapes_of(inputs))

    def _traced_shapes(self, inputs: Tensors) -> shapes.Shapes:
        if not any(map(shapes.says_more, tf.nest.flatten(inputs))):
            return None
        blanks = tf.nest.map_structure(
            lambda x: today.placeholder(shapes.shape_of(x), dtype=x.dtype), inputs
        )
        try:
            return shapes.shapes_of(self.call(blanks))
        except ValueError:  # The function cannot take the declared shapes, so they are untrue.
            return None

    def compute_output_shape(self, input_shape: Any) -> shapes.Shapes:
        if callable(given := given_output_shape(self)):
            return given(input_shape)
        several = isinstance(input_shape, list)
        each = input_shape if several else [input_shape]
        if given is not None:
            declared, batch = shapes.as_tuples(given), each[0][0] if each[0] else None
            if isinstance(declared, tuple):
                return (batch, *declared)
            return [(batch, *shape) for shape in declared or ()]
        inputs = [today.placeholder(shape) for shape in each]
        return shapes.shapes_of(self.call(inputs if several else inputs[0]))


class InputLayer(_old(v1.layers.InputLayer)):  # type: ignore[misc]
    """The layer behind `Input`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "input_dtype" in kwargs:
            kwargs["dtype"] = kwargs.pop("input_dtype")
        super().__init__(*args, **kwargs)
        shapes.declare(self.output)


def Input(
    shape: Sequence[int | None] | None = None,
    batch_shape: Sequence[int | None] | None = None,
    name: str | None = None,
    dtype: str | None = None,
    sparse: bool = False,
    tensor: tf.Tensor | None = None,
    **kwargs: Any,
) -> tf.Tensor:
    """Returns a placeholder that starts a model, or makes `tensor` one."""
    sizes = {"shape": shape} if batch_shape is None else {"batch_shape": batch_shape}
    made = v1.Input(name=name, dtype=dtype, sparse=sparse, tensor=tensor, **sizes, **kwargs)
    layer_of(made).__class__ = InputLayer
    return shapes.declare(made, (None, *shape) if shape else tuple(batch_shape or ()) or None)


_made.update({x.__bases__[0].__bases__[0]: x for x in (Dropout, BatchNormalization, InputLayer)})
_made[v1.layers.Lambda] = Lambda
CLASSES = {name: _old(getattr(v1.layers, name)) for name in LAYERS.split()}
CLASSES.update({alias: CLASSES[name] for alias, name in LAYER_ALIASES.items()})
_old(parts.ConvLSTMCell)
_Conv, _Merge = CLASSES["Conv2D"].__bases__[1], CLASSES["Add"].__bases__[1]


def _merging(kind: type[Layer]) -> Callable[..., tf.Tensor]:
    def merge(inputs: Sequence[tf.Tensor], *args: Any, **kwargs: Any) -> tf.Tensor:
        return kind(*args, **kwargs)(inputs)

    merge.__name__ = merge.__qualname__ = kind.__name__.lower()
    return functools.update_wrapper(merge, getattr(v1.layers, merge.__name__), assigned=())


FUNCTIONS: Mapping[str, Callable[..., tf.Tensor]] = {
    name.lower(): _merging(CLASSES[name]) for name in MERGES.split()
}
globals().update(CLASSES, **FUNCTIONS)
