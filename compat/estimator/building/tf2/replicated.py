"""What becomes of a TF2-style `model_fn` under a distribution strategy.

Twins are the strategy's own variables, so Keras updates them as it does under `fit`. The replicas'
threads take turns, and give way to each other in `merge_call`.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from compat._types import Nest
from compat.estimator.building.tf2.names import Names, without_counters
from compat.estimator.building.tf2.twins import Recording, Twin, is_summed
from compat.runtime.internals import distribution
from compat.runtime.internals.patches import interception

_RECORDINGS = ("compat", "replica_recordings")
_KEYS = tf.compat.v1.GraphKeys


class CannotReplicate(NotImplementedError):
    """The `model_fn` has to be built without the strategy, which only a single replica allows."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"model_fn {what}, which cannot be spread over several replicas. Make it inside "
            "model_fn or as a Keras layer's weight, or leave out train_distribute and "
            "eval_distribute."
        )


def recordings_of(graph: tf.Graph) -> list[ReplicaRecording]:
    """One for each call of a `model_fn` on a replica, in order."""
    return graph.get_collection(_RECORDINGS)


class ReplicaRecording(Recording):
    """What one replica's call did. The first holds the twins and spans of all.

    Args:
        alone: Whether there is one replica in all, which needs nothing of the strategy.
    """

    def __init__(self, names: Names, seed: int | None, *, alone: bool) -> None:
        super().__init__(names, seed)
        self._alone = alone
        self._shared = distribution.shares_variables(tf.distribute.get_strategy())
        earlier = recordings_of(self.graph)
        self.graph.add_to_collection(_RECORDINGS, self)
        self._first = earlier[0] if earlier else self
        self.twins, self.spans = self._first.twins, self._first.spans
        self._taken: set[int] = set()
        self._lives: list[Any] = []
        # The kind of each open span, and the version from which it has been this thread's.
        self._open: list[list[Any]] = []

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Holds the ops of this replica's turns in the span `replica_N`."""
        context = tf.distribute.get_replica_context()
        context.merge_call = functools.partial(self._merge_call, context.merge_call)
        context.all_reduce = functools.partial(self._all_reduce, context.all_reduce)
        try:
            with self.span(f"replica_{distribution.local_replica()}"):
                yield
        finally:
            del context.merge_call, context.all_reduce

    @contextlib.contextmanager
    def _noting(self, kind: str) -> Iterator[None]:
        entry: list[Any] = [kind, self.graph.version]
        self._open.append(entry)
        try:
            yield
        finally:
            self._open.pop()
        self.spans[kind].append((entry[1], self.graph.version))

    def _merge_call(
        self,
        own: Callable[..., Any],
        merge_fn: Callable[..., Any],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        def pause() -> None:
            for kind, start in self._open:
                self.spans[kind].append((start, self.graph.version))

        def resume() -> None:
            for entry in self._open:
                entry[1] = self.graph.version

        @tf.autograph.experimental.do_not_convert
        def merged(strategy: tf.distribute.Strategy, *args: Any, **kwargs: Any) -> Any:
            start = self.graph.version
            resume()
            with interception.listening(self), self._heard_on_new_threads(strategy.extended):
                result = merge_fn(strategy, *args, **kwargs)
            pause()
            self.spans["merged"].append((start, self.graph.version))
            return result

        if self.uses_live_state:  # The replicas' own Keras variables meet in their one twin.
            args = tf.nest.map_structure(
                lambda leaf: leaf.value if interception.is_keras_variable(leaf) else leaf, args
            )
        pause()
        in_branches = self.uses_live_state or bool(self.spans["gradient"])
        result = own(merged, args, kwargs)
        resume()
        interception.run_updates_in_branches(self.graph, in_branches)
        return result

    @contextlib.contextmanager
    def _heard_on_new_threads(self, extended: tf.distribute.StrategyExtended) -> Iterator[None]:
        """Loss scaling goes back to the replicas from inside its `merge_call`."""
        own = extended.call_for_each_replica

        def call_for_each_replica(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            return own(interception.listening(self)(fn), *args, **kwargs)

        extended.call_for_each_replica = call_for_each_replica
        try:
            yield
        finally:
            del extended.call_for_each_replica

    def _all_reduce(
        self, own: Callable[..., Nest], reduce_op: str, value: Nest, options: object = None
    ) -> Nest:
        """In a graph, TensorFlow's fails on finding other replicas' variables behind its result."""
        leaves = tf.nest.flatten(value)
        if not self.uses_live_state or not all(isinstance(leaf, tf.Tensor) for leaf in leaves):
            return own(reduce_op, value, options)

        @tf.custom_gradient
        def reduced(*parts: tf.Tensor) -> tuple[Nest, Callable[..., Nest]]:
            whole = own(reduce_op, list(map(tf.stop_gradient, parts)), options)
            return whole, lambda *slopes: self._all_reduce(own, reduce_op, list(slopes), options)

        return tf.nest.pack_sequence_as(value, reduced(*leaves))

    def use(self, variable: Any, owner: Any) -> Any:
        used = super().use(variable, owner)
        if used is not variable:
            self._note_live_state()
            self._taken.add(id(used))
            if self._shared and is_summed(used):
                return distribution.components(used)[0]  # The replicas add to a metric in turn.
        return used

    def add(self, live: Any, owner: Any, *, from_outside: bool) -> Twin:
        self._note_live_state()
        if owner is None:
            raise CannotReplicate(f"uses the tf.Variable {live.name} from outside")
        if self is self._first:
            twin = super().add(live, owner, from_outside=from_outside)
        else:
            twin = self.twins[id(live)] = self._counterpart(live, owner)
        self._taken.add(id(twin.variable))
        self._lives.append(live)  # or another could come to have its id
        return twin

    def _counterpart(self, live: Any, owner: Any) -> Twin:
        """Each replica makes objects of its own, in the same order as the first."""
        for twin in self.twins.values():
            alike = twin.live.shape == live.shape and twin.live.dtype == live.dtype
            free = id(twin.variable) not in self._taken
            if alike and free and without_counters(twin.path) == without_counters(owner.path):
                return twin
        raise ValueError(
            f"model_fn uses the variable {owner.path} on a later replica, but not on the first. "
            "Make the same layers on every call."
        )

    def _make(self, live: Any, key: str, trainable: bool, **changes: object) -> tf.Variable:
        if self._shared and live.aggregation == tf.VariableAggregation.NONE:
            # Of mirrored copies, too, it is the first replica's that a checkpoint gets.
            changes["aggregation"] = tf.VariableAggregation.ONLY_FIRST_REPLICA
        if live.aggregation == tf.VariableAggregation.SUM and not trainable:
            # Older Keras mirrors a metric's totals, and so adds up all copies at each update.
            changes["synchronization"] = tf.VariableSynchronization.ON_READ
        # The slash keeps the strategy from handing it to a later replica as a namesake of its own.
        return super()._make(live, f"{self.graph.unique_name(key)}/", trainable, **changes)

    def settle(self, used: set[int], written: set[int], *, training: bool, exporting: bool) -> None:
        """Checkpoints hold each twin once, though `tf.Variable` lists its parts as well."""
        wholes = [twin.variable for twin in self.distinct_twins()]
        parts = {
            id(p) for whole in wholes for p in distribution.components(whole) if p is not whole
        }
        for name in (_KEYS.GLOBAL_VARIABLES, _KEYS.TRAINABLE_VARIABLES):
            listed = self.graph.get_collection_ref(name)
            listed[:] = [each for each in listed if id(each) not in parts]
        super().settle(used, written, training=training, exporting=exporting)

    def result_of(self, metric: Any) -> Any:
        """Outside a replica's context, its variables give their sum over all."""
        return tf.distribute.get_replica_context().merge_call(lambda strategy: metric.result())

    def _note_live_state(self) -> None:
        if self._alone:
            raise CannotReplicate("uses Keras 3")
        super()._note_live_state()
