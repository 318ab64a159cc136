"""Works out from the graph what a run does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import races

if TYPE_CHECKING:
    import tensorflow as tf

_UPDATE = re.compile(r"(Resource)?(Sparse)?Apply|Assign|ResourceScatter|Scatter(?!Nd$)")
_OPTIMIZER = re.compile(r"(Resource)?(Sparse)?Apply|ResourceScatter|Scatter(?!Nd$)")
_RANDOM = re.compile(r"Random|TruncatedNormal|Multinomial|CandidateSampler|DistortedBoundingBox")
_VARIABLE = ("ReadVariableOp", "VarHandleOp", "Variable", "VariableV2")


def needed(ops: Iterable[tf.Operation]) -> set[tf.Operation]:
    """Returns these operations and all that they depend on."""
    found, waiting = set(), list(ops)
    while waiting:
        op = waiting.pop()
        if op not in found:
            found.add(op)
            waiting += [tensor.op for tensor in op.inputs]
            waiting += op.control_inputs
    return found


def pairs(fetches: object, results: Any = None) -> Iterator[tuple[Any, Any]]:
    """Yields each fetch with its result, or with None if there are no results."""
    if isinstance(fetches, Mapping):
        for key in sorted(fetches, key=lambda key: str(getattr(key, "name", key))):
            yield from pairs(fetches[key], None if results is None else results[key])
    elif isinstance(fetches, (list, tuple)):
        for index, fetch in enumerate(fetches):
            yield from pairs(fetch, None if results is None else results[index])
    else:
        yield fetches, results


def variables(graph: tf.Graph, collection: str) -> list[Any]:
    """Gives a distributed variable as its copies, since using the whole would add to the graph."""
    whole = graph.get_collection(collection)
    return [part for variable in whole for part in getattr(variable, "values", [variable])]


def is_random(ops: Iterable[tf.Operation]) -> bool:
    return any(_RANDOM.search(op.type) for op in ops)


class Run:
    """What one set of fetches does.

    Attributes:
        initialises: The variables whose initializer it runs.
        trains: Whether it runs an optimizer, or changes a trainable variable.
        loss: The loss that it minimises, if fetching that too has no other effect.
        unseeded: Its random operations that have no seed.
        races: For each op that may see a variable before its update or after, that one's name.
    """

    def __init__(self, graph: tf.Graph, leaves: list[Any], losses: list[tuple[Any, Any]]) -> None:
        self._graph = graph
        self._leaves = leaves  # Keeps alive the ids that this is filed under.
        ops = needed(filter(None, map(self.op_of, leaves)))
        every = variables(graph, "variables") + variables(graph, "local_variables")
        self.initialises = [v for v in every if getattr(v, "initializer", None) in ops]
        first = {variable.initializer for variable in self.initialises}
        updates = [op for op in ops if _UPDATE.match(op.type) and op not in first]
        self._changed = {_variable_behind(op.inputs[0].op) for op in updates if len(op.inputs)}
        for op in updates:  # Optimizers change their slots too.
            self._changed.update(t.op for t in op.inputs if t.op.type in _VARIABLE[1:])
        weights = {_op(variable) for variable in variables(graph, "trainable_variables")}
        own = [loss for loss, gradient in losses if gradient in ops]
        stepped = any(_OPTIMIZER.match(op.type) for op in updates)
        self.trains = bool(own or stepped or self._changed & weights)
        self.loss = own[0] if own and not _has_effects(needed([own[0].op]) - ops) else None
        self.unseeded = sorted(op.name for op in ops - needed(first) if _is_unseeded(op))
        self.races = races.find(
            ops | needed([self.loss.op] if self.loss is not None else []), updates
        )
        self._comparable: dict[Any, bool] = {}

    def op_of(self, fetch: Any) -> tf.Operation | None:
        if isinstance(getattr(fetch, "values", None), tuple):  # A distributed variable.
            fetch = fetch.values[0]
        try:
            element = self._graph.as_graph_element(fetch)
        except (KeyError, TypeError, ValueError):
            return _op(fetch)  # A sparse tensor, or a fetch that `run` itself will refuse.
        return getattr(element, "op", element)

    def is_comparable(self, fetch: object) -> bool:
        """Summaries hold op names; a variable read beside its update may be old or new."""
        op = self.op_of(fetch)
        if op is not None and op not in self._comparable:
            racing = _variable_behind(op) in self._changed - {None} and not any(
                _UPDATE.match(earlier.type) for earlier in needed([op])
            )
            self._comparable[op] = not racing and "Summary" not in op.type
        return self._comparable.get(op, True)


def _op(value: Any) -> tf.Operation | None:
    try:
        return value.op
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        return None


def _variable_behind(op: tf.Operation) -> tf.Operation | None:
    while op.type in ("Identity", "ReadVariableOp", "RefSwitch", "Switch"):
        op = op.inputs[0].op
    return op if op.type in _VARIABLE else None


def _has_effects(ops: set[tf.Operation]) -> bool:
    others = (op for op in ops if op.type not in _VARIABLE)
    return any(op.type == "Placeholder" or op.op_def.is_stateful for op in others)


def _is_unseeded(op: tf.Operation) -> bool:
    if not _RANDOM.search(op.type) or "seed2" not in op.node_def.attr:
        return False
    return not (op.get_attr("seed") or op.get_attr("seed2"))
