"""Names for the types that recur in signatures.

Importing this loads TensorFlow, but not Keras. A module that must load without TensorFlow imports
it under `TYPE_CHECKING`.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import numpy as np
import tensorflow as tf

if TYPE_CHECKING:
    import keras
    import tf_keras

# What `tf.convert_to_tensor` takes.
TensorLike: TypeAlias = tf.Tensor | tf.Variable | np.ndarray | float | Sequence["TensorLike"]
# One number, known now or computed by the graph: a learning rate, a probability.
FloatLike: TypeAlias = float | tf.Tensor | tf.Variable
# One integer, known now or computed by the graph: a batch size, a step.
IntLike: TypeAlias = int | tf.Tensor | tf.Variable
# A tensor, or tuples, lists and dicts of them to any depth, as `tf.nest` walks them.
Nest: TypeAlias = tf.Tensor | Sequence["Nest"] | Mapping[str, "Nest"]
# What `tf.TensorShape` takes. None is an unknown size.
ShapeLike: TypeAlias = tf.TensorShape | Sequence[int | None]
# What `tf.as_dtype` takes.
DTypeLike: TypeAlias = tf.DType | np.dtype | type | str
# A variable scope, or the name of one.
Scope: TypeAlias = str | tf.compat.v1.VariableScope
# The `reuse` of a variable scope, of which the enum is `AUTO_REUSE`. None inherits it.
Reuse: TypeAlias = bool | Enum | None

# Makes a variable's first value from a shape and a dtype.
Initializer: TypeAlias = Callable[..., tf.Tensor]
# An element-wise function such as `tf.nn.relu`.
Activation: TypeAlias = Callable[[tf.Tensor], tf.Tensor]
# Maps a weight to its penalty, or to None for no penalty.
Regularizer: TypeAlias = Callable[[tf.Tensor], tf.Tensor | None]
# Says from a `shape` and a `dtype` into how many parts each axis of a variable is split.
Partitioner: TypeAlias = Callable[..., Sequence[int]]
# The derivative for one variable. None means that the loss does not depend on it.
Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices | None
# An optimizer of TensorFlow 1, Keras 2 or Keras 3.
Optimizer: TypeAlias = Union[
    tf.compat.v1.train.Optimizer, "tf_keras.optimizers.Optimizer", "keras.optimizers.Optimizer"
]
# An optimizer, the name of one, or a function that makes one.
OptimizerLike: TypeAlias = Optimizer | str | Callable[[], Optimizer]

# One thing that a step is asked for: part of a graph, its name, or with native steps a function.
Fetch: TypeAlias = (
    tf.Tensor | tf.SparseTensor | tf.Operation | tf.Variable | str | Callable[..., Any]
)
# A fetch, or tuples, lists and dicts of them to any depth.
Fetches: TypeAlias = Fetch | Sequence["Fetches"] | Mapping[Any, "Fetches"]
# A `feed_dict`: values by tensor, by tensor's name, or by a native step's argument.
Feeds: TypeAlias = Mapping[tf.Tensor | str, Any]

# A file or folder, local or a URL that `tf.io.gfile` reaches.
PathLike: TypeAlias = str | bytes | os.PathLike[str]
# Saves and restores a graph's variables.
Saver: TypeAlias = tf.compat.v1.train.Saver


class SessionLike(Protocol):
    """What hooks are given to run things with: ours, TensorFlow's, or a program's own."""

    @property
    def graph(self) -> tf.Graph: ...

    def run(self, fetches: Any, feed_dict: Any = None, *args: Any, **kwargs: Any) -> Any: ...


# The first of what an `input_fn` yields: usually tensors by name.
Features: TypeAlias = tf.Tensor | Mapping[str, tf.Tensor | tf.SparseTensor]
# The second of what an `input_fn` yields. None when predicting.
Labels: TypeAlias = tf.Tensor | tf.SparseTensor | Mapping[str, tf.Tensor | tf.SparseTensor] | None
# The hyperparameters that an Estimator hands to `model_fn` and `input_fn`.
Params: TypeAlias = dict[str, Any]
# Takes `features` and any of `labels`, `mode`, `params`, `config`. Returns an `EstimatorSpec`.
ModelFn: TypeAlias = Callable[..., Any]
# Takes any of `mode`, `params`, `config`, `input_context`. Returns a dataset, or one batch.
InputFn: TypeAlias = Callable[..., tf.data.Dataset | Features | tuple[Features, Labels]]


class FeatureColumn(Protocol):
    """What the functions of `tf.feature_column` return. Their base class is not public."""

    @property
    def name(self) -> str: ...

    # Each kind of column has members of its own, such as `num_buckets` or `dimension`.
    def __getattr__(self, name: str) -> Any: ...
