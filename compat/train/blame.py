"""Finds the hooks whose requests broke a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.runtime import errors, feeds, structure
from compat.runtime.plans import Plan
from compat.runtime.pruning import needed_ops
from compat.train.protocol import SessionRunArgs


def name_culprits(
    error: Exception,
    session: Any,
    caller: SessionRunArgs,
    requests: Sequence[tuple[Any, SessionRunArgs]],
) -> None:
    """Adds to the error's message each hook without whose request the run would not have failed."""
    if isinstance(error, (tf.errors.OutOfRangeError, StopIteration)):
        return
    for hook, request in requests:
        try:
            part = _part_at_fault(error, session, caller, request, requests)
        except Exception:  # the search must never hide the error that it is about
            continue
        if part:
            note = (
                f"This is due to a {part} that the hook {type(hook).__name__} added in before_run."
            )
            errors.add_to_message(error, note)


def _part_at_fault(
    error: Exception,
    session: Any,
    caller: SessionRunArgs,
    request: SessionRunArgs,
    requests: Sequence[tuple[Any, SessionRunArgs]],
) -> str | None:
    fetches = [] if request.fetches is None else structure.flatten(request.fetches)
    keys, values = feeds.expand(request.feed_dict or {})
    if hasattr(session, "part_at_fault"):
        return session.part_at_fault(error, fetches, keys)
    graph = session.graph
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

    def names(feed_dict: Any) -> set[str]:
        request = Plan(graph, (), feeds.expand(feed_dict or {})[0]).request
        return {tensor.name for tensor in request.feeds}

    fed = names(caller.feed_dict).union(*(names(other.feed_dict) for _, other in requests))

    def ops_for(leaves: list[Any]) -> list[tf.Operation]:
        request = Plan(graph, leaves, ()).request
        return needed_ops(request.elements(), fed)

    if error.op in ops_for(fetches) and error.op not in ops_for(structure.flatten(caller.fetches)):
        return "fetch"
    upstream = {tensor.name for op in needed_ops([error.op], fed) for tensor in op.inputs}
    return "feed" if upstream & names(request.feed_dict) else None
