"""Everything about a run that can be worked out once per list of fetches and feeds."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime import fetches as fetching
from compat.runtime import op_traits
from compat.runtime.feeds import Feed
from compat.runtime.internals import execution
from compat.runtime.lowering.builder import ReadAfter, Request
from compat.runtime.lowering.passes import Lowered
from compat.runtime.lowering.pruning import needed_ops

# A session keeps at least this many plans, and more for as long as they have at most `MAX_NODES`.
MAX_PLANS = 512
MAX_NODES = 300_000
_NODES_PER_PLAN = 50  # stands for the memory of a function however small


class Plan:
    """Maps fed values to a function's arguments, and its results to fetched values."""

    lowered: Lowered

    def __init__(
        self,
        graph: tf.Graph,
        fetches: Sequence[Any],
        feed_keys: Sequence[Any],
        connections: Mapping[str, tf.Tensor] | None = None,
        *,
        checks_feeds: bool = True,
    ) -> None:
        self._originals = (fetches, feed_keys)  # the cache knows them by id
        feeds = [Feed(graph, key, checked=checks_feeds) for key in feed_keys]
        # A tensor that is fed twice, as an object and by name, takes the later value.
        latest = {feed.tensor.name: index for index, feed in enumerate(feeds)}
        self._feeds = [feeds[index] for index in latest.values()]
        self._converters = [(feeds[index].convert, index) for index in latest.values()]

        self._resolved = [fetching.resolve(graph, fetch) for fetch in fetches]
        elements = [element for fetch in self._resolved for element in fetch.elements]
        targets = dict.fromkeys(e for e in elements if isinstance(e, tf.Operation))
        # In a fixed order, so that runs that ask for the same values share one function.
        values = {e.name: e for e in elements if not isinstance(e, tf.Operation)}
        outputs = [values[name] for name in sorted(values)]
        fed = [feed.tensor for feed in self._feeds]
        self.request = Request(
            fed, outputs, list(targets), connections or {}, trusts_shapes=checks_feeds
        )
        self._read_from(outputs)

    def use(self, lowered: Lowered) -> None:
        """Says which function it runs."""
        self.lowered = lowered
        for feed in self._feeds:
            feed.copies = feed.tensor.name not in lowered.borrows

    def _read_from(self, outputs: Sequence[Any]) -> None:
        positions = {output.name: index for index, output in enumerate(outputs)}

        def reader(element: Any) -> Callable[[list[Any]], Any]:
            if isinstance(element, tf.Operation):
                return _nothing
            tensor = element.variable if isinstance(element, ReadAfter) else element
            return _value_reader(positions[element.name], tensor)

        self._readers = []
        for fetch in self._resolved:
            parts = [reader(element) for element in fetch.elements]
            self._readers.append(_combined(parts, fetch.combine) if fetch.combine else parts[0])

    def arguments(self, values: Sequence[Any]) -> list[Any]:
        return [convert(values[index]) for convert, index in self._converters]

    def results(self, outputs: list[Any]) -> list[Any]:
        """One value for each fetch. None of them shares memory with the runtime."""
        return [read(outputs) for read in self._readers]

    def reader_of_last(self, count: int) -> Callable[[list[Any]], list[Any]]:
        """Like `results`, for the last `count` fetches alone."""
        readers = self._readers[len(self._readers) - count :]
        return lambda outputs: [read(outputs) for read in readers]


class PlanCache(OrderedDict[Hashable, Plan]):
    """Plans, the least recently used first. A function goes with the last plan that uses it.

    Its limits are for programs that ask for something new at every step. One that comes back to a
    dropped plan is going round a cycle, so each such return makes room for one more.
    """

    def __init__(self) -> None:
        super().__init__()
        self._nodes = 0
        self._dropped: set[int] = set()
        self._room = MAX_PLANS

    def add(self, key: Hashable, plan: Plan, *, newly_lowered: bool) -> None:
        if newly_lowered and (mark := hash(plan.request.signature())) in self._dropped:
            self._dropped.remove(mark)
            self._room = max(self._room, len(self)) + 1
        self[key] = plan
        self._nodes += plan.lowered.size + _NODES_PER_PLAN
        while len(self) > self._room and self._nodes > MAX_NODES:
            _, oldest = self.popitem(last=False)
            self._nodes -= oldest.lowered.size + _NODES_PER_PLAN
            self._dropped.add(hash(oldest.request.signature()))


def _nothing(outputs: list[Any]) -> None:
    return None


def _value_reader(position: int, tensor: tf.Tensor) -> Callable[[list[Any]], Any]:
    if tensor.dtype.base_dtype in (tf.resource, tf.variant):
        return lambda outputs: outputs[position]
    view = execution.view_as_numpy

    def read(outputs: list[Any]) -> Any:
        value = view(outputs[position])
        if type(value) is not np.ndarray:
            return value
        if value.shape == (0,) and _is_missing(value, tensor):
            raise tf.errors.InvalidArgumentError(
                tensor.op.node_def,
                tensor.op,
                f"Retval[{position}] does not have value: {tensor.name} is in a branch that was "
                "not taken. Fetch the result of the whole conditional instead.",
            )
        return value.copy()

    return read


def _is_missing(empty: np.ndarray, tensor: tf.Tensor) -> bool:
    """The runtime gives an empty vector of floats for a tensor that was not computed."""
    possible = tensor.dtype.base_dtype == tf.float32 and tensor.shape.is_compatible_with([0])
    if empty.dtype != np.float32 or possible:
        return False
    return any(op.type in op_traits.FLOW_ENTRIES for op in needed_ops([tensor], ()))


def _combined(
    parts: list[Callable[[list[Any]], Any]], combine: Callable[[list[Any]], Any]
) -> Callable[[list[Any]], Any]:
    return lambda outputs: combine([read(outputs) for read in parts])
