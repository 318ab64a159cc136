"""Finds out whether a hook's request broke a run of a graph."""

from __future__ import annotations

import tensorflow as tf

from compat._types import Feeds, Fetch
from compat.runtime import feeds, structure
from compat.runtime.lowering.pruning import needed_ops
from compat.runtime.plans import Plan
from compat.train.loop.protocol import SessionRunArgs
from compat.train.loop.stepper import Request


def part_at_fault(
    graph: tf.Graph,
    error: Exception,
    caller: SessionRunArgs,
    request: SessionRunArgs,
    requests: list[Request],
) -> str | None:
    """Says "fetch" or "feed" if the run would not have failed without that part of `request`."""
    fetches = [] if request.fetches is None else structure.flatten(request.fetches)
    keys, values = feeds.expand(request.feed_dict or {})
    if not isinstance(error, tf.errors.OpError):
        for part, attempt in [
            ("fetch", lambda: Plan(graph, fetches, ())),
            ("feed", lambda: Plan(graph, (), keys).arguments(values)),
        ]:
            try:
                attempt()
            except type(error):
                return part
        return None
    if error.op is None:
        return None

    def names(feed_dict: Feeds | None) -> set[str]:
        request = Plan(graph, (), feeds.expand(feed_dict or {})[0]).request
        return {tensor.name for tensor in request.feeds}

    fed = names(caller.feed_dict).union(*(names(other.feed_dict) for _, other in requests))

    def ops_for(leaves: list[Fetch]) -> list[tf.Operation]:
        request = Plan(graph, leaves, ()).request
        return needed_ops(request.elements(), fed)

    if error.op in ops_for(fetches) and error.op not in ops_for(structure.flatten(caller.fetches)):
        return "fetch"
    upstream = {tensor.name for op in needed_ops([error.op], fed) for tensor in op.inputs}
    return "feed" if upstream & names(request.feed_dict) else None
