"""The parts of `tf.contrib.eager` that have no successor of the same shape."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._types import IntLike, Nest, TensorLike
from compat.runtime.internals.patches import legacy

v1 = tf.compat.v1


def defun(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[tf.TensorSpec] | None = None,
    autograph: bool = True,
    experimental_autograph_options: tf.autograph.experimental.Feature
    | tuple[Any, ...]
    | None = None,
    experimental_relax_shapes: bool = False,
) -> Callable[..., Any]:
    """Compiles `func` as `tf.function` does."""
    return tf.function(
        func,
        input_signature,
        autograph,
        experimental_autograph_options=experimental_autograph_options,
        reduce_retracing=experimental_relax_shapes,
    )


def Iterator(dataset: tf.data.Dataset) -> tf.data.Iterator:
    """Returns a Python iterator over the dataset."""
    if not tf.executing_eagerly():
        raise RuntimeError("Iterator needs eager execution. Use make_one_shot_iterator in a graph.")
    return iter(dataset)


class Saver:
    """`tf.train.Saver` without a session."""

    def __init__(self, var_list: Sequence[tf.Variable] | Mapping[str, tf.Variable]) -> None:
        if not tf.executing_eagerly():
            raise RuntimeError("This Saver needs eager execution. Use tf.train.Saver in a graph.")
        saver = v1.train.Saver(var_list)
        self._save = functools.partial(saver.save, None, write_meta_graph=False)
        self._restore = functools.partial(saver.restore, None)

    def save(self, file_prefix: str, global_step: IntLike | None = None) -> str:
        return self._save(file_prefix, global_step)

    def restore(self, file_prefix: str) -> None:
        self._restore(file_prefix)


def get_optimizer_variables(optimizer: tf.compat.v1.train.Optimizer) -> list[tf.Variable]:
    return optimizer.variables()


def run(
    main: Callable[[list[str]], object] | None = None, argv: Sequence[str] | None = None
) -> None:
    """`tf.app.run` with eager execution on."""
    legacy.enable_eager_execution()
    v1.app.run(main, argv)


class Mean:
    """A weighted running mean, in double precision. Call it with values, then ask for `result`."""

    def __init__(
        self,
        name: str | None = None,
        dtype: tf.DType = tf.float64,
        use_global_variables: bool = False,
    ) -> None:
        self.name, self.dtype = name or type(self).__name__, dtype
        keys = v1.GraphKeys
        where = [keys.GLOBAL_VARIABLES if use_global_variables else keys.LOCAL_VARIABLES]
        with tf.init_scope(), v1.name_scope(self.name):
            self.variables = self.numer, self.denom = [
                v1.Variable(0, False, where, name=part, dtype=dtype, use_resource=True)
                for part in ("numer", "denom")
            ]

    def __call__(self, values: TensorLike, weights: TensorLike | None = None) -> Nest:
        return self._add(values, weights, values if weights is None else (values, weights))

    def _add(self, values: TensorLike, weights: TensorLike | None, passed_on: Nest) -> Nest:
        values = tf.cast(values, self.dtype)
        counts = tf.ones_like(values) * (1 if weights is None else tf.cast(weights, self.dtype))
        updates = [
            self.numer.assign_add(tf.reduce_sum(values * counts)),
            self.denom.assign_add(tf.reduce_sum(counts)),
        ]
        with tf.control_dependencies(updates):
            return tf.nest.map_structure(tf.identity, passed_on)

    def init_variables(self) -> tf.Operation | None:
        return tf.group([variable.assign(0) for variable in self.variables])

    def value(self) -> tf.Tensor:
        return self.numer / self.denom

    def result(self, write_summary: bool = True) -> tf.Tensor:
        mean = self.value()
        if write_summary:
            legacy.summary_ops_v2.scalar(self.name, mean)
        return mean


class Accuracy(Mean):
    """How often predictions equal labels."""

    def __call__(  # type: ignore[override]
        self, labels: TensorLike, predictions: TensorLike, weights: TensorLike | None = None
    ) -> Nest:
        given = (labels, predictions) if weights is None else (labels, predictions, weights)
        v1.assert_equal(tf.shape(labels), tf.shape(predictions), message="The shapes differ.")
        return self._add(tf.equal(labels, predictions), weights, given)
