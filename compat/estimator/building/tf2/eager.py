"""`run_eagerly` for a TF2-style `model_fn`: one op of the graph calls it on every batch.

The graph still owns the input and the variables, so hooks and checkpoints notice no difference.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from compat import train
from compat.estimator.building import graphs
from compat.estimator.building.tf2.twins import Recording, is_foreign, mark_as_metric
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.runtime import Session
from compat.runtime.internals import execution, messages
from compat.runtime.internals.patches import interception
from compat.train.native.exposing import Exposed

v1 = tf.compat.v1


class Replay:
    """Calls a `model_fn` eagerly, handing it the same variables each time that it creates them."""

    def __init__(self, call: Callable[[Any, Any], EstimatorSpec], seed: int | None) -> None:
        self.seed = seed
        self.takes_initial_values = True
        self.updates_itself = self.uses_keras = self.uses_v1_variables = False
        # By id: the variable, its Keras owner, whether it was there before, and its first value.
        self.found: dict[int, tuple[Any, Any, bool, Any]] = {}
        self.changed: set[int] = set()
        self._optimizes = False
        self.exposed: dict[str, Any] = {}
        self._call = call
        self._made: dict[tuple[str, int], Any] = {}
        self._counts: collections.Counter[str] = collections.Counter()
        with interception.eagerly():
            self.step = tf.Variable(0, False, dtype=tf.int64, name="global_step")

    def __call__(self, features: Any, labels: Any) -> EstimatorSpec:
        self._counts.clear()
        with (
            interception.eagerly(),
            tf.variable_creator_scope(self._create_plain),
            interception.intercept(self),
        ):
            v1.add_to_collection(v1.GraphKeys.GLOBAL_STEP, self.step)
            exposed = Exposed(None if self.takes_initial_values else self.exposed)
            with exposed:
                spec = self._call(features, labels)
            names = exposed.names() if self.takes_initial_values else self.exposed
            self.exposed = {name: exposed.get(name) for name in names}
            return spec

    @contextlib.contextmanager
    def span(self, kind: str) -> Iterator[None]:
        known = len(self.found)
        self.updates_itself |= kind in ("optimizer", "gradient")
        self._optimizes |= kind == "optimizer"
        yield
        if kind == "metric":
            for variable, *_ in list(self.found.values())[known:]:
                mark_as_metric(variable)

    def create(self, owner: Any, make: Callable[[], Any]) -> Any:
        self.uses_keras = True
        return self._once(owner.path, owner, make)

    def use(self, variable: Any, owner: Any) -> Any:
        self.uses_keras |= owner is not None
        if self.takes_initial_values and variable is not self.step:
            known = [self.step, *(entry[0] for entry in self.found.values())]
            if not any(interception.share_storage(variable, other) for other in known):
                self._note(variable, owner, from_outside=True)
        return variable

    def set_trainable(self, variable: Any, trainable: bool) -> None:
        """Nothing to do: the optimizer is told which variables to change."""

    def compares_values(self, where: str) -> bool:
        return True

    def loaded(self, variable: Any, owner: Any) -> None:
        self._note(variable, owner, from_outside=is_foreign(owner))

    def learns(self) -> bool:
        moved = (self.found[key][0] for key in self.changed)
        return self._optimizes or any(variable.trainable for variable in moved)

    def roll_back(self) -> None:
        with interception.eagerly():
            for variable, _, _, value in self.found.values():
                if tf.reduce_any(variable != value):
                    self.changed.add(id(variable))
                variable.assign(value)

    def _create_plain(self, make: Callable[..., Any], **kwargs: Any) -> Any:
        self.uses_v1_variables |= "collections" in kwargs
        return self._once(kwargs.get("name") or "Variable", None, lambda: make(**kwargs))

    def _once(self, name: str, owner: Any, make: Callable[[], Any]) -> Any:
        key = (name, self._counts[name])
        self._counts[name] += 1
        if key not in self._made:
            if not self.takes_initial_values:
                raise ValueError(
                    f"model_fn creates the variable {name!r} on a later batch, but not on the "
                    "first. Create the same variables on every call."
                )
            with interception.listening(None):
                self._made[key] = make()
            self._note(self._made[key], owner, from_outside=is_foreign(owner))
        return self._made[key]

    def _note(self, variable: Any, owner: Any, *, from_outside: bool) -> None:
        with interception.eagerly():
            self.found[id(variable)] = (variable, owner, from_outside, variable.read_value())


def build(
    call: Callable[[Any, Any], EstimatorSpec], features: Any, labels: Any, recording: Recording
) -> EstimatorSpec | None:
    """Tries `model_fn` on the first batch. Returns None if it is one that needs a graph."""
    if not v1.resource_variables_enabled():
        return None
    inputs = _Structure((features, labels))
    batch = _first_batch(inputs.tensors)
    if batch is None:
        return None
    replay = Replay(call, recording.seed)
    try:
        with interception.eagerly():
            arguments = inputs.rebuild(map(tf.constant, batch, [t.dtype for t in inputs.tensors]))
        spec = replay(*arguments)
    except Exception as error:
        if _is_tf2(replay) and not messages.refuses_eager(error):
            raise
        return None
    finally:
        replay.roll_back()
    # Whether a model that has not moved is ever going to is for its graph to tell.
    if not _is_tf2(replay) or (spec.mode == ModeKeys.TRAIN and not replay.learns()):
        return None
    replay.takes_initial_values = False
    return _in_graph(replay, spec, inputs, recording)


def _is_tf2(replay: Replay) -> bool:
    return (replay.uses_keras or replay.updates_itself) and not replay.uses_v1_variables


def _in_graph(
    replay: Replay, first: EstimatorSpec, inputs: _Structure, recording: Recording
) -> EstimatorSpec:
    training = first.mode == ModeKeys.TRAIN
    twins = [recording.add(v, o, from_outside=old) for v, o, old, _ in replay.found.values()]
    for metric in first.eval_metric_ops.values():
        for variable in getattr(metric, "variables", ()):
            mark_as_metric(interception.held_by(variable))
    step = v1.train.get_global_step()
    lives = [replay.step, *(twin.live for twin in twins)]
    variables = [step, *(twin.variable for twin in twins)]
    changing = [i for i, v in enumerate(variables) if training or (i and not v.trainable)]
    outputs = _Structure(_results(first, replay))
    failure = graphs.failures_of(recording.graph)

    def run(*values: Any) -> list[Any]:
        for live, value in zip(lives, values):
            live.assign(value)
        try:
            spec = replay(*inputs.rebuild(values[len(lives) :]))
        except BaseException as error:
            failure.append(error)
            raise RuntimeError("model_fn failed.") from error
        if replay.step == values[0]:
            replay.step.assign_add(1)
        return [
            *(lives[i].read_value() for i in changing),
            *_Structure(_results(spec, replay)).tensors,
        ]

    examples = [*(lives[i] for i in changing), *outputs.tensors]
    arguments = [*map(tf.convert_to_tensor, variables), *inputs.tensors]
    values = tf.py_function(run, arguments, [e.dtype for e in examples], name="model_fn")
    for value, example in zip(values, examples):
        value.set_shape([None] * example.shape.rank)
    update = tf.group([v1.assign(variables[i], value).op for i, value in zip(changing, values)])
    with tf.control_dependencies([update]):
        results = outputs.rebuild(map(tf.identity, values[len(changing) :]))
    for name, value in results["exposed"].items():
        train.expose(name, value)
    for hook, attributes in zip(_hooks(first), results["hooks"]):
        vars(hook).update(attributes)
    metrics = {name: _latest(value) for name, value in results["metrics"].items()}
    handles = {id(twin.variable.handle) for twin in twins}
    written = {id(twin.variable.handle) for twin in twins if id(twin.live) in replay.changed}
    recording.settle(handles, written, training=training, exporting=False)
    return first._replace(
        loss=results["loss"],
        predictions=results["predictions"],
        train_op=update if training else None,
        eval_metric_ops=metrics,
        export_outputs=None,
    )


def _hooks(spec: EstimatorSpec) -> list[train.SessionRunHook]:
    return [
        *spec.training_chief_hooks,
        *spec.training_hooks,
        *spec.evaluation_hooks,
        *spec.prediction_hooks,
    ]


def _results(spec: EstimatorSpec, replay: Replay) -> dict[str, Any]:
    """The tensors that a spec holds, those that its hooks were given included."""
    metrics = {}
    with interception.eagerly():
        for name, metric in spec.eval_metric_ops.items():
            result = metric[0] if isinstance(metric, tuple) else metric.result()
            parts = result if isinstance(result, dict) else {None: result}
            for part, value in parts.items():
                metrics[name if part is None else f"{name}/{part}"] = tf.convert_to_tensor(value)
    held = [
        {name: value for name, value in vars(hook).items() if _holds_tensor(value)}
        for hook in _hooks(spec)
    ]
    return {
        "loss": spec.loss,
        "predictions": spec.predictions,
        "metrics": metrics,
        "hooks": held,
        "exposed": replay.exposed,
    }


def _holds_tensor(value: Any) -> bool:
    leaves = value.values() if isinstance(value, dict) else tf.nest.flatten(value)
    return any(
        isinstance(leaf, execution.EagerTensor) or interception.is_live(leaf) for leaf in leaves
    )


def _latest(value: tf.Tensor) -> tuple[tf.Tensor, tf.Operation]:
    """A metric whose value is the one that the last batch gave."""
    kept = v1.Variable(
        tf.zeros([0] * value.shape.rank, value.dtype),
        trainable=False,
        collections=[v1.GraphKeys.LOCAL_VARIABLES],
        shape=value.shape,
        use_resource=True,
    )
    return kept.read_value(), kept.assign(value, read_value=False)


class _Structure:
    """Takes the tensors out of a nested value, sparse and ragged ones included."""

    def __init__(self, value: Any) -> None:
        self._value = tf.nest.map_structure(_read, value)
        self._leaves = tf.nest.flatten(self._value, expand_composites=True)
        self.tensors = [leaf for leaf in self._leaves if isinstance(leaf, tf.Tensor)]

    def rebuild(self, tensors: Any) -> Any:
        new = iter(tensors)
        leaves = [next(new) if isinstance(leaf, tf.Tensor) else leaf for leaf in self._leaves]
        return tf.nest.pack_sequence_as(self._value, leaves, expand_composites=True)


def _read(leaf: Any) -> Any:
    if interception.is_live(leaf):
        with interception.eagerly():
            return leaf.read_value()
    return leaf


def _first_batch(tensors: list[tf.Tensor]) -> list[Any] | None:
    """Reads it in a session of its own, so that the real one starts from the beginning."""
    graph = v1.get_default_graph()
    iterators = [op for op in graph.get_operations() if op.type == "MakeIterator"]
    coordinator = tf.train.Coordinator()
    with Session(config=v1.ConfigProto(allow_soft_placement=True)) as session:
        session.run([v.initializer for v in v1.global_variables() + v1.local_variables()])
        session.run(v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS))
        session.run(iterators)
        if v1.get_collection(v1.GraphKeys.QUEUE_RUNNERS):
            v1.train.start_queue_runners(session, coordinator)
        try:
            return session.run(tensors)
        except tf.errors.OutOfRangeError:
            return None
        finally:
            coordinator.request_stop()
            coordinator.join(ignore_live_threads=True)
