"""Spreads the forward and backward pass of `Model`'s steps over a strategy's replicas.

The loss, the metrics and the update see the whole batch, once. So a sum, a clipped gradient or a
loss that compares examples means what it does on one device.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from compat._types import Gradient, Nest
from compat.callbacks.data import size_of
from compat.callbacks.network.members import (
    Network,
    Weight,
    layers_of,
    trainable_weights_of,
    weights_of,
)
from compat.callbacks.network.taps import Patch, Taps
from compat.runtime.internals import callbacks as internals
from compat.runtime.internals import distribution
from compat.train.native.exposing import joined
from compat.train.native.variables import name_of


def strategy_for(
    network: Network, optimizer: keras.Optimizer | None, made_under: tf.distribute.Strategy
) -> tf.distribute.Strategy | None:
    """The one with several replicas under which any part was made. The optimizer joins it."""
    weights = trainable_weights_of(network)
    own = [getattr(_held(weight), "distribute_strategy", None) for weight in weights]
    others = [made_under, *([] if optimizer is None else [internals.strategy_of(optimizer)])]
    strategy = next((s for s in own + others if s and s.num_replicas_in_sync > 1), None)
    if strategy is None:
        return None
    if strategy.num_replicas_in_sync != len(strategy.extended.worker_devices):
        raise NotImplementedError(
            f"Model runs in one process, but this {type(strategy).__name__} has replicas in "
            "others. Use MirroredStrategy, or train with Keras's fit or an Estimator."
        )
    strays = [name_of(weight) for weight, its in zip(weights, own) if its is not strategy]
    if optimizer is not None and others[1] is not strategy and optimizer.built:
        strays.append("The optimizer's state")
    if strays:
        raise ValueError(
            f"{strays[0]} was made outside the {type(strategy).__name__}'s scope. Make the "
            "network and the optimizer inside `with strategy.scope():`."
        )
    if optimizer is not None:
        internals.join_strategy(optimizer, strategy)
    return strategy


def align(network: Network) -> None:
    """Gives all replicas the first one's moving averages, which are those that get saved."""
    for weight in weights_of(network):
        held = _held(weight)
        if not weight.trainable and held.synchronization != tf.VariableSynchronization.ON_READ:
            first, *others = distribution.components(held)
            for other in others:
                other.assign(first.read_value())


def shares_of(inputs: list[Any], count: int) -> list[list[Any]]:
    """The inputs of each replica. A batch of too few rows for all stays in one piece."""
    rows = size_of(inputs) or 0
    if rows < count:
        return [inputs]

    def share(start: int, stop: int) -> list[Any]:
        def part(leaf: Any) -> Any:
            if size_of(leaf) != rows:
                return leaf
            if isinstance(leaf, tf.SparseTensor):
                rest = list(leaf.shape[1:])
                return tf.sparse.slice(leaf, [start] + [0] * len(rest), [stop - start, *rest])
            return leaf[start:stop]

        return tf.nest.map_structure(part, inputs)

    return [share(rows * index // count, rows * (index + 1) // count) for index in range(count)]


def spread_pass(
    strategy: tf.distribute.Strategy,
    network: Network,
    forward: Callable[[list[Any]], Nest],
    score: Callable[[Nest, list[tf.Tensor]], tf.Tensor | None],
    shares: list[list[Any]],
    taps: Taps,
) -> list[Gradient]:
    """Runs each replica on its share, and returns the whole batch's gradients, if any.

    `score` gets the whole batch's outputs, and what layers gave to `add_loss`, weighted by their
    replica's share of the rows. It returns the loss to differentiate, or None.
    """
    count, rows = strategy.num_replicas_in_sync, [_rows(_first(share)) for share in shares]
    outputs: list[Nest] = [None] * count
    noted: list[dict[Any, Any]] = [{} for _ in range(count)]
    added: list[list[tf.Tensor]] = [[] for _ in range(count)]
    # For each weight its copies, and for each replica the loss's gradient at each of its `ends`.
    copies: list[list[tf.Variable]] = []
    direct: list[list[Gradient]] = []
    slopes: list[list[Gradient]] = []

    def add_loss(loss: Nest) -> None:
        added[distribution.local_replica()] += map(tf.reduce_sum, tf.nest.flatten(loss))

    def ends(index: int) -> list[tf.Tensor]:
        return list(filter(_is_float, tf.nest.flatten([outputs[index], added[index]])))

    def together(strategy: tf.distribute.Strategy) -> None:
        used = len(shares)
        watched = list(map(ends, range(used)))
        taps.noted.update(tf.nest.map_structure(lambda *parts: joined(parts), *noted[:used]))
        with tf.GradientTape() as tape:
            tape.watch(watched)
            results = zip(outputs[:used], added)
            loss = score(*tf.nest.map_structure(functools.partial(_whole, rows), *results))
        if loss is not None and (weights := trainable_weights_of(network)):
            copies.extend(list(distribution.components(_held(weight))) for weight in weights)
            direct[:], slopes[:] = tape.gradient(loss, (copies, watched))

    def replica(index: int) -> list[Gradient]:
        # Even without a share of its own it runs, since layers may wait for all replicas.
        with taps.begin(), tf.GradientTape() as tape:
            outputs[index] = forward(shares[index % len(shares)])
        noted[index] = taps.take()
        tf.distribute.get_replica_context().merge_call(together)
        pairs = zip(ends(index), slopes[index % len(slopes)]) if slopes else ()
        seeded = [(end, slope) for end, slope in pairs if slope is not None]
        if not seeded:
            return [None] * len(copies)
        targets, seeds = map(list, zip(*seeded))
        if index >= len(slopes):
            seeds = list(map(tf.zeros_like, seeds))
        return tape.gradient(targets, [parts[index % len(parts)] for parts in copies], seeds)

    # A layer keeps one list of losses, which the replicas would fill and clear in turn.
    with Patch([(layer, "add_loss", add_loss) for layer in layers_of(network)]):
        through = zip(*distribution.on_each_replica(strategy, replica))
    return [_total([*one, *other]) for one, other in zip(direct, through)]


def _whole(rows: list[tf.Tensor], *parts: Any) -> Any:
    if len(parts) == 1 or not tf.is_tensor(parts[0]):
        return parts[0]
    if parts[0].shape.rank == 0:
        means = (part * tf.cast(n / sum(rows), part.dtype) for part, n in zip(parts, rows))
        return sum(means) if _is_float(parts[0]) else parts[0]
    message = "On several replicas, each output must be a scalar or have a row per example."
    tf.debugging.assert_equal(tf.stack(list(map(_rows, parts))), tf.stack(rows), message)
    return tf.concat(list(parts), 0)


def _total(gradients: list[Gradient]) -> Gradient:
    parts = [gradient for gradient in gradients if gradient is not None]
    if parts and all(isinstance(part, tf.IndexedSlices) for part in parts):
        values = tf.concat([part.values for part in parts], 0)
        indices = tf.concat([part.indices for part in parts], 0)
        return tf.IndexedSlices(values, indices, parts[0].dense_shape)
    return tf.add_n(parts) if parts else None


def _held(weight: Weight) -> tf.Variable:
    return weight if isinstance(weight, tf.Variable) else weight.value


def _is_float(value: object) -> bool:
    return isinstance(value, (tf.Tensor, tf.RaggedTensor)) and value.dtype.is_floating


def _first(inputs: list[Any]) -> Any:
    return next(leaf for leaf in tf.nest.flatten(inputs) if leaf is not None)


def _rows(tensor: Any) -> tf.Tensor:
    if isinstance(tensor, tf.RaggedTensor):
        return tensor.nrows(tf.int32)
    return tf.shape(tensor)[0] if tensor.shape.rank != 0 else tf.constant(1)
