"""One step of training, evaluation or prediction, compiled unless it is to run eagerly."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from compat._types import Gradient, Nest
from compat.callbacks.data import as_fields, as_tensors, size_of
from compat.callbacks.model import replicas
from compat.callbacks.network.members import (
    Caller,
    Network,
    build_optimizer,
    is_built,
    penalties_of,
    trainable_weights_of,
    weights_of,
)
from compat.callbacks.network.objectives import Loss, Metrics
from compat.callbacks.network.optimizer import OptimizerView
from compat.callbacks.network.taps import Patch, Taps
from compat.runtime.internals import callbacks as internals


@dataclass
class Outcome:
    """What a step gave.

    Attributes:
        size: The number of examples, if it is known.
        losses: This batch's own.
        metrics: Their values over the pass so far, by name.
        values: The named tensors that were asked for.
        outputs: The network's, when predicting.
        metric_returns: What each metric's update returned.
        steps: More than 1 if Keras has fused several.
    """

    size: int | None = None
    losses: list[Any] = field(default_factory=list)
    metrics: dict[str, Any] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    outputs: Any = None
    metric_returns: list[Any] = field(default_factory=list)
    steps: int = 1


class Steps:
    def __init__(
        self,
        network: Network,
        optimizer: OptimizerView | None,
        loss: Loss | None,
        metrics: Metrics,
        compile: Callable[[Any], Any],
        strategy: tf.distribute.Strategy | None = None,
    ) -> None:
        self.strategy = strategy
        self.call = Caller(network)
        self.optimizer, self.loss, self.metrics = optimizer, loss, metrics
        self._network = network
        self._compile = compile
        self._functions: dict[Any, Any] = {}
        self._pending: list[Any] | None = None
        self._trained: list[int] | None = None
        self._output_count = 0
        self._drifted = True  # whether the replicas' moving averages may differ
        self.look_at_weights()

    @property
    def log_names(self) -> list[str]:
        """The keys of the loss and the metrics in the logs."""
        return (["loss"] if self.loss else []) + self.metrics.names

    def look_at_weights(self) -> None:
        """Drops the compiled steps if layers have been frozen or unfrozen since they were made."""
        weights = weights_of(self._network)
        trained = [id(weight) for weight in weights if weight.trainable]
        if self._trained and trained != self._trained:
            self._functions.clear()
            self._pending = None
        self._trained = trained if is_built(self._network) else None
        double = any(tf.as_dtype(weight.dtype) == tf.float64 for weight in weights)
        double |= getattr(self._network, "compute_dtype", None) == "float64"
        self.float_dtype = tf.float64 if double else tf.float32

    def has_sample_weights(self, labels: list[Any]) -> bool:
        """Whether the loss has taken the second of these labels for weights."""
        return getattr(self.loss, "is_keras", False) and (self._output_count, len(labels)) == (1, 2)

    def drop_pending(self) -> None:
        self._pending = None

    def run(
        self,
        phase: str,
        inputs: list[Any],
        labels: list[Any],
        names: frozenset[str] = frozenset(),
        update: bool = True,
    ) -> Outcome:
        """Without `update`, a training step's gradients are added to those of the next update."""
        inputs, labels = ([as_tensors(v, self.float_dtype) for v in x] for x in (inputs, labels))
        accumulates = phase == "train" and (not update or self._pending is not None)
        key = (phase, accumulates, names)
        if key not in self._functions:
            self._functions[key] = self._make(*key)
        function, patch = self._functions[key]
        if phase == "train" and self.optimizer is not None:
            self.optimizer.before_update()
        with patch:
            if self.strategy is None:
                result = function(inputs, labels)
            else:
                if self._drifted and phase != "train":
                    replicas.align(self._network)
                self._drifted = phase == "train"
                shares = replicas.shares_of(inputs, self.strategy.num_replicas_in_sync)
                result = function(shares, labels)
        if self._trained is None:
            self.look_at_weights()
        if accumulates:
            self._accumulate(result["gradients"], update)
        outcome = Outcome(
            size_of(inputs), result["losses"], {}, result["values"], result["outputs"]
        )
        if phase != "predict" and self.metrics.members:
            outcome.metric_returns, outcome.metrics = self.metrics.update_after_step(
                _output_list(result["outputs"]), labels, result["metrics"]
            )
        return outcome

    def _make(self, phase: str, accumulates: bool, names: frozenset[str]) -> tuple[Any, Patch]:
        taps = Taps(self._network, names)
        optimizer: Any = getattr(self.optimizer, "keras_optimizer", None)
        training, scored = phase == "train", phase != "predict"
        keeps_outputs = not scored or self.metrics.need_outputs

        # Only the user's own code needs AutoGraph, and converting ours takes a second.
        forward = _with_autograph(self.call.__call__)
        loss = _with_autograph(self.loss) if self.loss and scored else None

        def step(inputs: list[Any], labels: list[Any]) -> dict[str, Any]:
            raw: Nest = None
            losses: list[Any] = []

            def score(result: Nest, added: list[tf.Tensor]) -> tf.Tensor | None:
                nonlocal raw, losses
                raw = result
                if loss:
                    losses = self._with_penalties(loss(_output_list(raw), labels), added)
                return optimizer.scale_loss(sum(losses[1:], losses[0])) if training else None

            with taps.begin():
                gradients = self._pass(
                    lambda x: forward(x, training), score, inputs, taps, training
                )
            outputs, total = _output_list(raw), sum(losses[1:], losses[0]) if losses else None
            self._output_count = len(outputs)
            if training:
                weights = trainable_weights_of(self._network)
                if all(gradient is None for gradient in gradients):
                    raise ValueError(
                        "The loss depends on no trainable weight, so training would change "
                        "nothing. Compute it with TensorFlow's ops, and unfreeze some layer."
                    )
                taps.note_gradients(gradients, weights, optimizer)
                if not accumulates:
                    self._apply(gradients)
            values = taps.take()
            values |= {k: v for k, v in [("loss", total), ("outputs", raw)] if k in names}
            return {
                "losses": losses,
                "outputs": raw if keeps_outputs else None,
                "metrics": self.metrics.update_in_step(outputs, labels) if scored else [],
                "gradients": gradients if accumulates else [],
                "values": {name: value for name, value in values.items() if value is not None},
            }

        return self._compile(step), Patch(taps.layer_changes())

    def _pass(
        self,
        forward: Callable[[list[Any]], Nest],
        score: Callable[[Nest, list[tf.Tensor]], tf.Tensor | None],
        inputs: list[Any],
        taps: Taps,
        training: bool,
    ) -> list[Gradient]:
        if self.strategy is not None:
            return replicas.spread_pass(self.strategy, self._network, forward, score, inputs, taps)
        with tf.GradientTape() if training else contextlib.nullcontext() as tape:
            loss = score(forward(inputs), [])
        weights = trainable_weights_of(self._network) if training else []
        return tape.gradient(loss, weights) if tape and weights else []

    def _with_penalties(self, losses: list[Any], added: list[tf.Tensor]) -> list[Any]:
        losses = [tf.cast(loss, self.float_dtype) for loss in losses]
        for penalty in [*penalties_of(self._network), *added]:
            losses[0] += tf.cast(tf.reduce_sum(penalty), self.float_dtype)
        return losses

    def _accumulate(self, gradients: list[Any], update: bool) -> None:
        dense = [None if g is None else tf.convert_to_tensor(g) for g in gradients]
        if self._pending is not None:
            dense = [
                a if b is None else b if a is None else a + b for a, b in zip(self._pending, dense)
            ]
        self._pending = None if update else dense
        if update:
            if "apply" not in self._functions:
                self._functions["apply"] = self._compile(self._apply)
            self._functions["apply"](dense)

    def _apply(self, gradients: list[Any]) -> None:
        assert self.optimizer is not None
        pairs = zip(gradients, trainable_weights_of(self._network))
        if self.strategy is None:
            self.optimizer.apply_gradients(pairs)
            return
        build_optimizer(self.optimizer.keras_optimizer, self._network)
        with internals.outside_strategy():  # from where one update reaches every copy
            self.optimizer.apply_gradients(pairs)


def _output_list(outputs: Nest | None) -> list[Any]:
    return [outputs] if isinstance(outputs, Mapping) else as_fields(outputs)


def _with_autograph(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        if tf.executing_eagerly():
            return function(*arguments)
        return internals.with_autograph(function)(*arguments)

    return call
