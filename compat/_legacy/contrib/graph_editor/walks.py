"""The walks of `tf.contrib.graph_editor`."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

Filter = Callable[[tf.Operation], bool] | None


def _walk(
    seeds: list[tf.Operation],
    neighbours: Callable[[tf.Operation], Iterable[tf.Operation]],
    inclusive: bool,
    within_ops: Iterable[tf.Operation] | None,
    within_ops_fn: Filter,
) -> list[tf.Operation]:
    allowed = set(within_ops or ())
    seeds = [op for op in dict.fromkeys(seeds) if not allowed or op in allowed]
    found, seen = list(seeds), set(seeds)
    for current in found:  # It grows as it is read.
        for op in neighbours(current):
            if op in seen or (allowed and op not in allowed):
                continue
            if within_ops_fn is None or within_ops_fn(op):
                seen.add(op)
                found.append(op)
    return found if inclusive else found[len(seeds) :]


def _listed(seeds: tf.Operation | tf.Tensor | Iterable[tf.Operation | tf.Tensor]) -> list[Any]:
    return [seeds] if isinstance(seeds, tf.Operation | tf.Tensor) else list(seeds)


def get_backward_walk_ops(
    seed_ops: tf.Operation | tf.Tensor | Iterable[tf.Operation | tf.Tensor],
    inclusive: bool = True,
    within_ops: Iterable[tf.Operation] | None = None,
    within_ops_fn: Filter = None,
    stop_at_ts: tf.Tensor | Iterable[tf.Tensor] = (),
    control_inputs: bool = False,
) -> list[tf.Operation]:
    """Returns the ops that the given ops or tensors depend on."""
    stops = {tensor.name for tensor in _listed(stop_at_ts)}

    def sources(op: tf.Operation) -> list[tf.Operation]:
        data = [tensor.op for tensor in op.inputs if tensor.name not in stops]
        return [*data, *op.control_inputs] if control_inputs else data

    seeds = [getattr(seed, "op", seed) for seed in _listed(seed_ops)]
    return _walk(seeds, sources, inclusive, within_ops, within_ops_fn)


def get_forward_walk_ops(
    seed_ops: tf.Operation | tf.Tensor | Iterable[tf.Operation | tf.Tensor],
    inclusive: bool = True,
    within_ops: Iterable[tf.Operation] | None = None,
    within_ops_fn: Filter = None,
    stop_at_ts: tf.Tensor | Iterable[tf.Tensor] = (),
) -> list[tf.Operation]:
    """Returns the ops that depend on the given ops or tensors."""
    stops = {tensor.name for tensor in _listed(stop_at_ts)}

    def users(op: tf.Operation) -> list[tf.Operation]:
        return [user for out in op.outputs if out.name not in stops for user in out.consumers()]

    seeds = [
        op
        for seed in _listed(seed_ops)
        for op in (seed.consumers() if isinstance(seed, tf.Tensor) else [seed])
    ]
    return _walk(seeds, users, inclusive, within_ops, within_ops_fn)


def dependents(seeds: list[tf.Operation], among: list[tf.Operation]) -> list[tf.Operation]:
    """Returns the seeds, and the ops that take from them or wait for them, all out of `among`."""
    followers: dict[tf.Operation, list[tf.Operation]] = {}
    for op in among:
        for source in (*(tensor.op for tensor in op.inputs), *op.control_inputs):
            followers.setdefault(source, []).append(op)
    return _walk(seeds, lambda op: followers.get(op, ()), True, among, None)
