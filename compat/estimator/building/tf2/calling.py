"""Calls a `model_fn` of either style, and returns a spec that a session can run as it is."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat.estimator.building import graphs
from compat.estimator.building.distribution import strategies
from compat.estimator.building.tf2 import eager
from compat.estimator.building.tf2.effects import Effects
from compat.estimator.building.tf2.names import Names
from compat.estimator.building.tf2.replicated import ReplicaRecording, recordings_of
from compat.estimator.building.tf2.twins import (
    CopyBackHook,
    Recording,
    StartAgain,
    is_metric,
    mark_as_metric,
)
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.runtime.internals import distribution
from compat.runtime.internals.patches import interception, loss_scaling
from compat.runtime.logs import warn_once
from compat.train.native.variables import TWINS


def build(
    call: Callable[[Any, Any], EstimatorSpec],
    features: Any,
    labels: Any,
    config: RunConfig,
    find_checkpoint: Callable[[], str | None],
) -> EstimatorSpec:
    """`call(features, labels)` runs the `model_fn`. A legacy one's spec comes back untouched."""
    if interception.listener() is not None or tf.executing_eagerly():
        return call(features, labels)  # One Estimator's model_fn, called from another's.
    replica = tf.distribute.has_strategy() and not tf.distribute.in_cross_replica_context()
    names, seed = Names(find_checkpoint), config.tf_random_seed
    if replica:
        alone = strategies.is_sole_replica(config)
        recording: Recording = ReplicaRecording(names, seed, alone=alone)
    else:
        recording = Recording(names, seed)
    fed = graphs.is_fed(recording.graph)
    if config.run_eagerly and not fed and not replica:
        spec = eager.build(call, features, labels, recording)
        if spec is not None:
            return _with_copy_back(spec, recording)
    with recording.running(), loss_scaling.scope(config.mixed_precision):
        spec = _record(lambda: _with_metric_pairs(call(features, labels), recording), recording)
    return spec if replica else _completed(spec, recording)


def complete_training(spec: EstimatorSpec) -> EstimatorSpec:
    """Does for the joined spec of all replicas what `build` does for that of one device."""
    recordings = recordings_of(spec.loss.graph)
    return _completed(spec, recordings[0]) if recordings else spec


def evaluation_updates(specs: Sequence[EstimatorSpec]) -> list[list[tf.Operation]]:
    """Does the same for evaluation. Returns the updates that each replica's batch brings."""
    recordings = recordings_of(specs[0].loss.graph)
    if not recordings or not recordings[0].uses_live_state:
        return [[] for _ in specs]
    losses = tf.stack([tf.cast(spec.loss, tf.float32) for spec in specs])
    effects = Effects(recordings[0], specs[0]._replace(loss=tf.reduce_sum(losses)))
    updates = effects.order()
    _settle(recordings[0], effects, training=False)
    _with_copy_back(specs[0], recordings[0])
    # What the replicas do together needs the last one's batch, which is the first to be missing.
    merged = effects.within("merged")
    owned = [effects.within(f"replica_{index}") - merged for index in range(len(specs))]
    owned[-1] |= merged
    return [[op for op in updates if op in own] for own in owned]


def _completed(spec: EstimatorSpec, recording: Recording) -> EstimatorSpec:
    training = spec.mode == ModeKeys.TRAIN
    if not (recording.uses_live_state or (training and recording.updates_itself)):
        return spec
    effects = Effects(recording, spec)
    updates = effects.order()
    spec = _training(spec, effects, updates) if training else _inferring(spec, updates)
    _settle(recording, effects, training=training)
    return _with_copy_back(spec, recording)


def _settle(recording: Recording, effects: Effects, *, training: bool) -> None:
    written = set().union(*effects.writes.values())
    used = written.union(*effects.reads.values())
    recording.settle(used, written, training=training, exporting=graphs.is_fed(recording.graph))


def copy_params(params: Any) -> Any:
    """A deep copy that shares Keras objects, which stand for state rather than settings."""
    shared, waiting, seen = {}, [params], set()
    while waiting:
        item = waiting.pop()
        if interception.is_keras_object(item):
            shared[id(item)] = item
        elif isinstance(item, dict | list | tuple) and id(item) not in seen:
            seen.add(id(item))
            waiting.extend(item.values() if isinstance(item, dict) else item)
    return copy.deepcopy(params, shared)


def _record(call: Callable[[], EstimatorSpec], recording: Recording) -> EstimatorSpec:
    known = len(tf.compat.v1.global_variables())
    try:
        with interception.intercept(recording):
            spec = call()
    except StartAgain:
        if len(tf.compat.v1.global_variables()) > known:
            raise ValueError(_comparison_advice(recording)) from None
        with interception.intercept(recording):
            spec = call()
    interception.run_updates_in_branches(recording.graph, False)
    if recording.compared_at and not recording.uses_live_state:
        warn_once(_comparison_advice(recording))
    return spec


def _comparison_advice(recording: Recording) -> str:
    return (
        f"At {recording.compared_at}, == or != tells whether two tensors of a graph are the same "
        "object. To compare their values, use tf.equal or tf.not_equal."
    )


def _training(spec: EstimatorSpec, effects: Effects, updates: list[Any]) -> EstimatorSpec:
    by_hooks = spec.training_hooks and tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.TRAIN_OP)
    step = [spec.train_op, *updates]
    if tf.compat.v1.trainable_variables() and not by_hooks and not effects.trains(step):
        raise ValueError(
            "model_fn changes no trainable variable in mode 'train', so the model would never "
            "learn. Call optimizer.apply_gradients(...) in it, or return its op as train_op."
        )
    if not effects.advances_step():
        with tf.control_dependencies([*step, spec.loss]):
            counts = distribution.components(tf.compat.v1.train.get_global_step())
            step = [tf.compat.v1.assign_add(count, 1).op for count in counts]
    return spec._replace(train_op=tf.group(step, name="train_step"))


def _inferring(spec: EstimatorSpec, updates: list[Any]) -> EstimatorSpec:
    if not updates:
        return spec
    with tf.control_dependencies(updates):
        if spec.mode == ModeKeys.EVAL:
            return spec._replace(loss=tf.identity(spec.loss))
        return spec._replace(predictions=tf.nest.map_structure(tf.identity, spec.predictions))


def _with_metric_pairs(spec: EstimatorSpec, recording: Recording) -> EstimatorSpec:
    """Turns Keras 3 metrics into `(value, update_op)`; their updates run with the loss."""
    metrics = {k: m for k, m in spec.eval_metric_ops.items() if interception.is_keras_object(m)}
    pairs = {}
    for name, metric in metrics.items():
        lives = [interception.held_by(variable) for variable in metric.variables]
        twins = [recording.twins[id(live)] for live in lives if id(live) in recording.twins]
        if not any(_is_updated(twin.variable) for twin in twins):
            raise ValueError(
                f"Please call update_state(...) on eval_metric_ops[{name}] before returning it."
            )
        for live in lives:
            mark_as_metric(live)
        result = recording.result_of(metric)
        values = result if isinstance(result, dict) else {None: result}
        for part, value in values.items():
            pairs[name if part is None else f"{name}/{part}"] = (tf.identity(value), tf.no_op())
    others = {k: m for k, m in spec.eval_metric_ops.items() if k not in metrics}
    return spec._replace(eval_metric_ops={**others, **pairs}) if metrics else spec


def _is_updated(variable: Any) -> bool:
    parts = distribution.components(variable)
    users = (op for part in parts for op in part.handle.consumers() if op is not part.initializer)
    return any(op.type not in ("ReadVariableOp", "VarIsInitializedOp") for op in users)


def _with_copy_back(spec: EstimatorSpec, recording: Recording) -> EstimatorSpec:
    twins = [twin for twin in recording.distinct_twins() if not is_metric(twin.live)]
    for twin in twins:
        recording.graph.add_to_collection(TWINS, (twin.live, twin.variable))
    if spec.mode != ModeKeys.TRAIN or not twins:
        return spec
    return spec._replace(training_hooks=(*spec.training_hooks, CopyBackHook(twins)))
