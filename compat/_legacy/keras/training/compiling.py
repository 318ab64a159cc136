"""Turns `compile`'s arguments into the tensors that a model trains on and reports."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from compat._legacy.keras import backend, objectives
from compat._legacy.keras.objectives import Objective
from compat.runtime.internals.keras2.layer import mask_of
from compat.runtime.internals.keras2.network import Network
from compat.runtime.internals.keras2.parts import backend as today
from compat.runtime.internals.keras2.parts import generic_utils, v1
from compat.runtime.internals.keras2.shapes import Shape, shape_of


@dataclass
class Output:
    """One output that has a loss, with what is fed for it."""

    name: str
    value: tf.Tensor
    loss: Objective
    target: tf.Tensor
    is_fed: bool
    weights: tf.Tensor
    weight_mode: str | None

    @property
    def target_shape(self) -> Shape | None:
        """The shape that targets must have, which is known only for Keras's own losses."""
        shape = shape_of(self.value)
        if self.loss is objectives.sparse_categorical_crossentropy:
            return None  # The op checks them.
        own = getattr(self.loss, "__module__", "").startswith(("tf_keras.", "compat."))
        return shape if own and not isinstance(self.loss, v1.losses.Loss) else None


@dataclass
class Compiled:
    """The result. `names` has one entry more than `tensors`: the total loss comes first."""

    total_loss: tf.Tensor = 0.0
    losses: list[Objective | None] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    names: list[str] = field(default_factory=lambda: ["loss"])
    tensors: list[tf.Tensor] = field(default_factory=list)
    stateful: dict[str, Any] = field(default_factory=dict)
    updates: list[tf.Operation] = field(default_factory=list)

    def report(self, name: str, tensor: tf.Tensor) -> str:
        numbered = (f"{name}_{number}" if number else name for number in itertools.count())
        self.names.append(next(unique for unique in numbered if unique not in self.names))
        self.tensors.append(tensor)
        return self.names[-1]


def _per_output(
    what: str, given: object, names: Sequence[str], default: object = None
) -> list[Any]:
    if isinstance(given, Mapping):
        if unknown := [key for key in given if key not in names]:
            raise ValueError(f"{what} names {unknown}, but the model's outputs are {list(names)}.")
        return [given.get(name, default) for name in names]
    if isinstance(given, list | tuple) and given:
        if len(given) != len(names):
            raise ValueError(f"{what} has {len(given)} entries for the outputs {list(names)}.")
        return list(given)
    return [default if given is None or isinstance(given, list | tuple) else given] * len(names)


def _metrics_per_output(given: object, names: Sequence[str]) -> list[list[object]]:
    if isinstance(given, Mapping):
        return [generic_utils.to_list(given.get(name, [])) for name in names]
    if given is not None and not isinstance(given, list | tuple):
        raise TypeError(f"metrics must be a list or a dictionary, not {given!r}.")
    if given and any(isinstance(entry, list) for entry in given):
        return [generic_utils.to_list(entry) for entry in _per_output("metrics", given, names)]
    return [list(given or ())] * len(names)


def weighted_masked_objective(fn: Objective | None) -> Callable[..., tf.Tensor] | None:
    """Returns a function for the mean of `fn` over what is neither masked nor of weight zero."""
    return None if fn is None else lambda *args, **kwargs: _mean(fn, *args, **kwargs)


def _mean(
    fn: Objective,
    y_true: tf.Tensor,
    y_pred: tf.Tensor,
    weights: tf.Tensor | None,
    mask: tf.Tensor | None = None,
) -> tf.Tensor:
    scores = tf.convert_to_tensor(fn(y_true, y_pred))
    if not scores.dtype.is_floating:
        scores = tf.cast(scores, today.floatx())
    if mask is not None:
        kept = tf.cast(mask, scores.dtype)
        scores = scores * kept / tf.reduce_mean(kept)
    if weights is not None:
        weights = tf.cast(weights, scores.dtype)
        if (scores.shape.rank or 0) > weights.shape.rank:
            scores = tf.reduce_mean(scores, list(range(weights.shape.rank, scores.shape.rank)))
        elif scores.shape.rank is None:
            scores = tf.reduce_mean(scores, tf.range(tf.rank(scores))[weights.shape.rank :])
        scores = scores * weights / tf.reduce_mean(tf.cast(tf.not_equal(weights, 0), scores.dtype))
    return tf.reduce_mean(scores)


def _masked(weights: tf.Tensor | None, mask: tf.Tensor | None) -> tf.Tensor | None:
    """Returns the one weight tensor that Keras 2.3's loss and metric objects take."""
    if mask is None:
        return weights
    kept = tf.cast(mask, today.floatx())
    if weights is None:
        return kept
    return kept * weights[(..., *[None] * (kept.shape.rank - weights.shape.rank))]


def _loss_of(output: Output) -> tf.Tensor:
    mask = mask_of(output.value)
    if isinstance(output.loss, v1.losses.Loss):
        return output.loss(output.target, output.value, _masked(output.weights, mask))
    return _mean(output.loss, output.target, output.value, output.weights, mask)


def _metric_for(metric: object, output: Output) -> tuple[str, Objective]:
    if metric not in ("accuracy", "acc", "crossentropy", "ce"):
        found = objectives.get_metric(metric)
        return getattr(found, "name", None) or getattr(
            found, "__name__", type(found).__name__
        ), found
    loss = getattr(output.loss, "fn", output.loss)
    kind = getattr(loss, "__name__", "").removesuffix("_crossentropy")
    if (shape_of(output.value) or (None,))[-1] == 1:
        kind = "binary"
    elif kind not in ("binary", "sparse_categorical"):
        kind = "categorical"
    name, measure = ("acc", "accuracy") if metric in ("accuracy", "acc") else ("ce", "crossentropy")
    return name, objectives.get_metric(f"{kind}_{measure}")


def _add_metric(
    compiled: Compiled, prefix: str, metric: object, output: Output, weights: tf.Tensor | None
) -> None:
    name, function = _metric_for(metric, output)
    mask = mask_of(output.value)
    if isinstance(function, v1.metrics.Metric):
        if function in compiled.stateful.values():  # Each output needs totals of its own.
            function = type(function).from_config(function.get_config())
        value = function(output.target, output.value, sample_weight=_masked(weights, mask))
        compiled.stateful[compiled.report(prefix + name, value)] = function
        return
    name = compiled.report(
        prefix + name, _mean(function, output.target, output.value, weights, mask)
    )
    if isinstance(function, v1.layers.Layer) and function.stateful:
        compiled.stateful[name] = function
        compiled.updates += function.updates


def _output(
    name: str, value: tf.Tensor, loss: Objective, target: tf.Tensor | None, mode: str | None
) -> Output:
    if mode not in (None, "temporal"):
        raise ValueError(f"sample_weight_mode must be None or 'temporal', not {mode!r}.")
    if target is None:
        shape = shape_of(value)
        unknown = None if shape is None else (None,) * len(shape)
        target = backend.placeholder(unknown, dtype=value.dtype, name=f"{name}_target")
    weights = backend.placeholder(ndim=2 if mode else 1, name=f"{name}_sample_weights")
    return Output(name, value, loss, target, today.is_placeholder(target), weights, mode)


def build(model: Network, settings: Mapping[str, Any]) -> Compiled:
    """Adds to the graph the losses and metrics that `settings`, `compile`'s arguments, ask for."""
    names, compiled, terms = model.output_names, Compiled(), []
    compiled.losses = [objectives.get_loss(x) for x in _per_output("loss", settings["loss"], names)]
    factors = _per_output("loss_weights", settings["loss_weights"], names, 1.0)
    targets = _per_output("target_tensors", settings["target_tensors"], names)
    modes = _per_output("sample_weight_mode", settings["sample_weight_mode"], names)
    outputs = {
        index: _output(names[index], model.outputs[index], loss, targets[index], modes[index])
        for index, loss in enumerate(compiled.losses)
        if loss is not None
    }
    compiled.outputs = list(outputs.values())
    with tf.compat.v1.name_scope("loss"):
        for index, output in outputs.items():
            loss = _loss_of(output)
            terms.append(factors[index] * loss)
            if len(names) > 1:
                compiled.names.append(f"{output.name}_loss")
                compiled.tensors.append(loss)
        terms += model.losses_on(model.inputs)
        if not terms:
            raise ValueError("The model has no loss. Pass one to compile, or call add_loss first.")
        compiled.total_loss = sum(terms[1:], terms[0])
    plain = _metrics_per_output(settings["metrics"], names)
    weighted = _metrics_per_output(settings["weighted_metrics"], names)
    with tf.compat.v1.name_scope("metrics"):
        for index, output in outputs.items():
            prefix = f"{output.name}_" if len(names) > 1 else ""
            for metric in plain[index]:
                _add_metric(compiled, prefix, metric, output, None)
            for metric in weighted[index]:
                _add_metric(compiled, f"{prefix}weighted_", metric, output, output.weights)
        for name, value in model.metrics_on(model.inputs):
            compiled.report(name, tf.reduce_mean(value))
    return compiled
