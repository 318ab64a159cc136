"""Gives each live variable that a `model_fn` uses a twin in the graph that is being built."""

from __future__ import annotations

import collections
import contextlib
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from compat import train
from compat.estimator.building.tf2.names import Names
from compat.runtime.internals import distribution
from compat.runtime.internals.patches import interception

_KEYS = tf.compat.v1.GraphKeys
_LARGEST_CONSTANT = 1 << 12
_SETTINGS = ("aggregation", "synchronization", "constraint")


class StartAgain(BaseException):
    """The `model_fn` turns out to be TF2 code, and an earlier `==` was taken for TF1's."""


@dataclass
class Twin:
    """`variable` holds the state in the session, and starts from the value of `live`."""

    live: Any
    variable: Any
    owner: Callable[[], Any]
    path: str
    role: str


class Recording:
    """What a `model_fn` did while it built a graph.

    Attributes:
        twins: By the id of the live variable.
        spans: For each kind of call, the graph versions between which it added ops.
    """

    takes_initial_values = True

    def __init__(self, names: Names, seed: int | None) -> None:
        self.graph = tf.compat.v1.get_default_graph()
        self.start = self.graph.version
        self.names = names
        self.seed = seed
        self.twins: dict[int, Twin] = {}
        self.spans: dict[str, list[tuple[int, int]]] = collections.defaultdict(list)
        self.uses_live_state = False
        self.compared_at: str | None = None
        self._may_drift = False

    @property
    def updates_itself(self) -> bool:
        """Whether there are signs of an update that needs no `train_op`."""
        return bool(self.spans["optimizer"] or self.spans["gradient"])

    @contextlib.contextmanager
    def span(self, kind: str) -> Iterator[None]:
        known = len(self.twins)
        with self._noting(kind):
            yield
        if kind == "gradient":
            interception.run_updates_in_branches(self.graph, True)
        if kind == "metric":
            for twin in list(self.twins.values())[known:]:
                mark_as_metric(twin.live)

    @contextlib.contextmanager
    def _noting(self, kind: str) -> Iterator[None]:
        start = self.graph.version
        yield
        self.spans[kind].append((start, self.graph.version))

    def running(self) -> contextlib.AbstractContextManager[None]:
        """Encloses the call of `model_fn`."""
        return contextlib.nullcontext()

    def distinct_twins(self) -> list[Twin]:
        """Several replicas' live variables may have the same one."""
        return list({id(twin): twin for twin in self.twins.values()}.values())

    def result_of(self, metric: Any) -> Any:
        return metric.result()

    def create(self, owner: Any, make: Callable[[], Any]) -> Any:
        self._note_live_state()
        variable = make()
        if interception.is_live(variable):
            self.add(variable, owner, from_outside=is_foreign(owner))
        return variable

    def use(self, variable: Any, owner: Any) -> Any:
        if tf.executing_eagerly() or not interception.is_live(variable):
            return variable
        twin = self.twins.get(id(variable)) or self.add(variable, owner, from_outside=True)
        return twin.variable

    def add(self, live: Any, owner: Any, *, from_outside: bool) -> Twin:
        self._note_live_state()
        self._may_drift |= from_outside
        path = live.name.removesuffix(":0") if owner is None else owner.path
        key = self.names.key_for(path, live.shape, may_drift=self._may_drift and owner is not None)
        with tf.init_scope(), self.graph.name_scope(None), self.span("twin"):
            variable = self._make(live, key, (live if owner is None else owner).trainable)
        interception.share_identity(variable, live)
        reference = weakref.ref(live if owner is None else owner)
        twin = Twin(live, variable, reference, path, getattr(owner, "name", ""))
        self.twins[id(live)] = twin
        return twin

    def _make(self, live: Any, key: str, trainable: bool, **changes: object) -> tf.Variable:
        settings = {name: getattr(live, name) for name in _SETTINGS} | changes
        return tf.Variable(
            lambda: tf.zeros(live.shape, live.dtype),
            trainable=trainable,
            name=key,
            **settings,
        )

    def compares_values(self, where: str) -> bool:
        """Whether `==` at this line is that of TF2, as it is once Keras 3 has been seen."""
        if not self.uses_live_state:
            self.compared_at = self.compared_at or where
        return self.uses_live_state

    def _note_live_state(self) -> None:
        interception.run_updates_in_branches(self.graph, True)
        known, self.uses_live_state = self.uses_live_state, True
        if self.compared_at and not known:
            raise StartAgain

    def loaded(self, variable: Any, owner: Any) -> None:
        self.use(variable, owner)

    def set_trainable(self, variable: Any, trainable: bool) -> None:
        if id(variable) in self.twins:
            _set_member(self.twins[id(variable)].variable, _KEYS.TRAINABLE_VARIABLES, trainable)

    def settle(self, used: set[int], written: set[int], *, training: bool, exporting: bool) -> None:
        """Decides which twins checkpoints hold, and gives them their first values.

        `used` and `written` hold the ids of the handles that a step reads or changes.
        """
        self.names.check()
        for twin in self.distinct_twins():
            variable, states = twin.variable, states_of(twin.variable)
            local = self._is_local(twin, bool(states & written), training)
            if local or not (training or states & used):
                _set_member(variable, _KEYS.GLOBAL_VARIABLES, False)
                _set_member(variable, _KEYS.TRAINABLE_VARIABLES, False)
                _set_member(variable, _KEYS.LOCAL_VARIABLES, local)
            if is_metric(twin.live):
                _set_member(variable, _KEYS.METRIC_VARIABLES, True)
            elif local or not exporting:
                with self.graph.name_scope("first_value/"):
                    value = _value_of(twin.live)
                    parts = distribution.components(variable)
                    for part in parts[:1] if is_summed(variable) else parts:
                        interception.set_initial_value(part, value)

    def _is_local(self, twin: Twin, written: bool, training: bool) -> bool:
        if twin.role == "learning_rate" and not twin.variable.trainable:
            # A rate that the code fixes must not come back from a checkpoint.
            saved = self.names.saved
            return not written or bool(saved and twin.variable.op.name not in saved)
        if twin.role == "seed_generator_state":
            return not training and twin.variable.op.name not in self.names.saved
        return is_metric(twin.live)


class CopyBackHook(train.SessionRunHook):
    """Leaves the trained values in the layers and optimizers that outlast `model_fn`."""

    def __init__(self, twins: list[Twin]) -> None:
        self._twins = twins

    def end(self, session: Any) -> None:
        twins = [t for t in self._twins if t.owner() is not None and not is_metric(t.live)]
        values = session.run([twin.variable for twin in twins])
        with interception.eagerly():
            for twin, value in zip(twins, values):
                twin.live.assign(value)


def is_summed(variable: tf.Variable) -> bool:
    """Whether each replica holds a part of its value."""
    on_read = variable.synchronization == tf.VariableSynchronization.ON_READ
    return on_read and variable.aggregation == tf.VariableAggregation.SUM


def states_of(variable: tf.Variable) -> set[int]:
    """The ids of the tensors through which ops reach it, on any replica."""
    parts = distribution.components(variable)
    return {id(part.handle if hasattr(part, "handle") else part.op.outputs[0]) for part in parts}


def mark_as_metric(live: Any) -> None:
    live._compat_is_metric = True


def is_metric(live: Any) -> bool:
    return vars(live).get("_compat_is_metric", False)


def is_foreign(owner: Any) -> bool:
    """Whether a new Keras variable belongs to a layer that was named before this call."""
    return owner is not None and not all(map(interception.name_is_new, owner.path.split("/")[:-1]))


def _set_member(variable: Any, key: str, member: bool) -> None:
    collection = variable.graph.get_collection_ref(key)
    collection[:] = [other for other in collection if other is not variable] + [variable] * member


def _value_of(live: Any) -> tf.Tensor:
    def read() -> Any:
        with interception.eagerly():
            return np.asarray(live.numpy())

    if live.shape.num_elements() <= _LARGEST_CONSTANT:
        return tf.constant(read(), live.dtype)
    # As a constant, it would be stored again in every checkpoint's graph.
    return tf.ensure_shape(tf.numpy_function(read, [], live.dtype), live.shape)
