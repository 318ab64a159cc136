"""The base class of standalone Keras's layers.

It stands directly above Keras 2's graph-mode `Layer`. A class that derives from one of Keras 2's
layers and from this one therefore has it in the place of its base, and `tf.keras` is left alone.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.autograph.core import ag_ctx
from tf_keras.src import backend, initializers
from tf_keras.src.engine import base_layer_utils, base_layer_v1

from compat.runtime.internals.keras2 import drawing, shapes
from compat.runtime.internals.keras2.shapes import Shapes

Tensors: TypeAlias = tf.Tensor | Sequence[tf.Tensor]


def in_tuples(method: Callable[..., Shapes]) -> Callable[..., Shapes]:
    """Makes a method take and give shapes as tuples. Keras 2's own code gets `TensorShape`s."""

    @functools.wraps(method)
    def converting(self: "Layer", input_shape: Shapes = None, *args: Any, **kwargs: Any) -> Shapes:
        result = shapes.as_tuples(method(self, shapes.as_tuples(input_shape), *args, **kwargs))
        for_keras_2 = sys._getframe(1).f_globals.get("__name__", "").startswith("tf_keras.")
        return shapes.as_tensor_shapes(result) if for_keras_2 and result is not None else result

    converting.in_tuples = True  # type: ignore[attr-defined]
    return converting


@contextlib.contextmanager
def _as_written() -> Iterator[None]:
    """Keeps Keras 2 from rewriting `call`, and from evaluating the inputs of plain ops."""
    before = base_layer_utils._UNSAFE_GRAPH_OP_LAYER_CREATION
    base_layer_utils._UNSAFE_GRAPH_OP_LAYER_CREATION = True
    try:
        with ag_ctx.ControlStatusCtx(ag_ctx.Status.DISABLED):
            yield
    finally:
        base_layer_utils._UNSAFE_GRAPH_OP_LAYER_CREATION = before


class Layer(base_layer_v1.Layer):
    """A layer as Keras 2.0 to 2.3 defined it."""

    built: bool
    reads_static_shapes = False  # Whether `call` is Keras 2's, which knows no declared shapes.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in ("build", "compute_output_shape"):
            method = vars(cls).get(name)
            if callable(method) and not hasattr(method, "in_tuples"):
                setattr(cls, name, in_tuples(method))

    def __init__(self, *args: Any, input_dtype: str | None = None, **kwargs: Any) -> None:
        if input_dtype is not None:
            kwargs["dtype"] = kwargs.get("dtype") or input_dtype
        super().__init__(*args, **kwargs)

    def _init_set_name(self, name: str | None, zero_based: bool = False) -> None:
        super()._init_set_name(name, zero_based=False)

    def __setattr__(self, name: str, value: object) -> None:
        # A variable became a weight through `add_weight` or the two lists, never by assignment.
        items = value if isinstance(value, list | tuple) else [value]
        if name.endswith("trainable_weights") or any(isinstance(x, tf.Variable) for x in items):
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def dtype(self) -> str | None:
        return super().dtype

    @dtype.setter
    def dtype(self, dtype: str) -> None:
        self._set_dtype_policy(dtype)

    @property
    def batch_input_shape(self) -> shapes.Shape:
        return self._batch_input_shape

    @batch_input_shape.setter
    def batch_input_shape(self, shape: shapes.Shape) -> None:
        self._batch_input_shape = shape

    @property
    def output_shape(self) -> Shapes:
        if len(self._inbound_nodes) != 1:
            return super().output_shape
        outputs = self._inbound_nodes[0].outputs
        return shapes.shapes_of(outputs)

    # Programs append to these two lists, so a layer without sublayers hands out its own.
    @property
    def trainable_weights(self) -> list[tf.Variable]:
        own = self.trainable and not self._self_tracked_trackables
        return self._trainable_weights if own else super().trainable_weights

    @trainable_weights.setter
    def trainable_weights(self, weights: list[tf.Variable]) -> None:
        self._trainable_weights = list(weights)

    @property
    def non_trainable_weights(self) -> list[tf.Variable]:
        own = self.trainable and not self._self_tracked_trackables
        return self._non_trainable_weights if own else super().non_trainable_weights

    @non_trainable_weights.setter
    def non_trainable_weights(self, weights: list[tf.Variable]) -> None:
        self._non_trainable_weights = list(weights)

    def add_weight(self, *args: Any, **kwargs: Any) -> tf.Variable:
        """Creates a weight. The shape may come before the name, as in Keras 1."""
        if args and isinstance(args[0], tuple | list):
            args, kwargs = args[1:], {**kwargs, "shape": args[0]}
        return self._add_weight(*args, **kwargs)

    def _add_weight(
        self,
        name: str | None = None,
        shape: Sequence[int] | None = None,
        dtype: str | None = None,
        initializer: str | Callable[..., object] | None = None,
        regularizer: Callable[[tf.Tensor], tf.Tensor] | None = None,
        trainable: bool = True,
        constraint: Callable[[tf.Tensor], tf.Tensor] | None = None,
        **kwargs: Any,
    ) -> tf.Variable:
        source = initializers.get(initializer)

        def initial(shape: Sequence[int], dtype: tf.DType, **_: object) -> tf.Tensor:
            sizes = tuple(tf.TensorShape(shape).as_list())
            return drawing.initial_value(source, sizes, tf.as_dtype(dtype))

        dtype = dtype or (self.dtype if self.reads_static_shapes else backend.floatx())
        weight = super().add_weight(
            name, shape, dtype, source and initial, regularizer, trainable, constraint, **kwargs
        )
        return shapes.declare(weight)

    def add_metric(self, value: tf.Tensor, name: str | None = None, **_: object) -> None:
        """Has the models that hold this layer report the mean of `value` as `name`."""
        if name is None:
            raise ValueError("add_metric needs a name, as in add_metric(value, name='kl').")
        self.__dict__.setdefault("added_metrics", []).append((name, value))

    def get_config(self) -> dict[str, Any]:
        """Returns the arguments of the base class. Keras 2 would refuse if a subclass has more."""
        return super().get_config()

    @in_tuples
    def compute_output_shape(self, input_shape: Shapes) -> Shapes:
        return input_shape

    def declared_shapes(self, inputs: Tensors) -> Shapes:
        """Returns the shapes that the program says the outputs have, if it says so."""
        method = type(self).compute_output_shape
        if method is Layer.compute_output_shape:
            return None
        is_keras_own = method.__module__.startswith(("compat.", "tf_keras."))
        if is_keras_own and not any(map(shapes.says_more, tf.nest.flatten(inputs))):
            return None  # The static shapes are as good.
        return self.compute_output_shape(shapes.shapes_of(inputs))

    def __call__(self, *args: Any, **kwargs: Any) -> Tensors:
        inputs = args[0] if args else kwargs.get(self._call_spec.arg_names[0])
        given = tf.nest.flatten(inputs)
        with _as_written():
            outputs = super().__call__(*args, **kwargs)
        results = [x for x in tf.nest.flatten(outputs) if isinstance(x, tf.Tensor)]
        known = all(shapes.shape_of(tensor) is not None for tensor in given)
        declared = self.declared_shapes(inputs) if known else None
        is_silent = type(self).compute_output_shape is Layer.compute_output_shape
        if is_silent and len(given) == len(results) == 1:
            shapes.declare_like(results[0], given[0])
        each = declared if isinstance(declared, list) else [declared]
        for index, tensor in enumerate(results):
            shapes.declare(tensor, each[index] if len(each) == len(results) else None)
        return outputs

    def _maybe_build(self, inputs: Tensors) -> None:
        in_tuples = hasattr(self.build, "in_tuples")
        if not self.built and (in_tuples or any(map(shapes.says_more, tf.nest.flatten(inputs)))):
            if self.dtype is None:
                self._set_dtype_policy(backend.floatx())
            declared = shapes.shapes_of(inputs)
            self.build(declared if in_tuples else shapes.as_tensor_shapes(declared))
            self.built = True
        super()._maybe_build(inputs)

    def _maybe_cast_inputs(self, inputs: Tensors) -> Tensors:
        inputs = super()._maybe_cast_inputs(inputs)
        if self.reads_static_shapes and (self.weights or hasattr(self, "layer")):
            return tf.nest.map_structure(shapes.settled, inputs)
        return inputs

    def _handle_activity_regularization(self, inputs: Tensors, outputs: Tensors) -> None:
        # Keras 2 divides this penalty by the batch size.
        if self._activity_regularizer:
            penalties = [self._activity_regularizer(x) for x in tf.nest.flatten(outputs)]
            self.add_loss(penalties, inputs=inputs)


def mask_of(tensor: tf.Tensor) -> tf.Tensor | None:
    """Returns the mask that the layer which made `tensor` gave it."""
    return getattr(tensor, "_keras_mask", None)


def layer_of(tensor: tf.Tensor) -> base_layer_v1.Layer:
    """Returns the layer that made `tensor`."""
    return tensor._keras_history.layer


def given_output_shape(layer: Layer) -> Any:
    """Returns the `output_shape` argument of a `Lambda`: shapes, a function of them, or None."""
    return layer._output_shape


def noise_shape(layer: Layer, inputs: tf.Tensor) -> tf.Tensor | None:
    """Returns the shape of the mask that a `Dropout` draws for `inputs`."""
    return layer._get_noise_shape(inputs)
