"""`Session.partial_run`: one run, taken in parts that each feed and fetch some of its tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.engine import Engine
from compat.runtime.lowering.pruning import needed_ops
from compat.runtime.plans import Plan


class PartialRun:
    """Runs each op at most once, by keeping the values that later parts need."""

    def __init__(self, engine: Engine, fetches: Sequence[Any], feed_keys: Sequence[Any]) -> None:
        _require(bool(fetches), "A partial run needs at least one fetch.")
        self._engine = engine
        whole = Plan(engine.graph, fetches, feed_keys).request
        self._feeds = {tensor.name for tensor in whole.feeds}
        self._unfetched = {element.name: element for element in (*whole.outputs, *whole.targets)}
        self._known: dict[str, tuple[tf.Tensor, Any]] = {}
        self._done: frozenset[tf.Operation] = frozenset()

    @property
    def finished(self) -> bool:
        return not self._unfetched and self._feeds <= self._known.keys()

    def run(self, fetches: Sequence[Any], keys: Sequence[Any], values: Sequence[Any]) -> list[Any]:
        plan = Plan(self._engine.graph, fetches, keys)
        asked = [*plan.request.outputs, *plan.request.targets]
        for tensor in plan.request.feeds:
            _require(tensor.name in self._feeds, f"Feed {tensor.name} was not in the setup.")
            _require(tensor.name not in self._known, f"{tensor.name} has already been fed.")
        for element in asked:
            problem = f"Fetch {element.name} was not in the setup, or has already been fetched."
            _require(element.name in self._unfetched, problem)
        known = dict(self._known)
        known.update({t.name: (t, v) for t, v in zip(plan.request.feeds, plan.arguments(values))})

        given = self._feeds | known.keys()
        now = set(needed_ops(asked, given, self._done))
        used = [*asked, *(tensor for op in now for tensor in op.inputs)]
        missing = ({element.name for element in used} & self._feeds) - known.keys()
        _require(not missing, f"These fetches need feeds not yet given: {sorted(missing)}.")

        rest = {name: e for name, e in self._unfetched.items() if all(e is not a for a in asked)}
        later = needed_ops(rest.values(), given, self._done | now)
        wanted = [*rest.values(), *(tensor for op in later for tensor in op.inputs)]
        kept = {t.name: t for t in wanted if isinstance(t, tf.Tensor) and t.op in now}
        # A variable's handle or reference costs nothing to get again, and cannot be fed.
        owners = {t.op for t in kept.values() if t.op.type in op_traits.VARIABLES}
        carried = [t for t in kept.values() if t.op not in owners and t.name not in given]
        request = replace(
            plan.request,
            feeds=[tensor for tensor, _ in known.values()],
            outputs=[*plan.request.outputs, *carried],
            done=self._done,
        )
        outputs = self._engine.execute(self._engine.lower(request), [v for _, v in known.values()])
        known.update(
            {t.name: (t, v) for t, v in zip(carried, outputs[len(plan.request.outputs) :])}
        )
        self._known, self._unfetched, self._done = known, rest, self._done | (now - owners)
        return plan.results(outputs)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise tf.errors.InvalidArgumentError(None, None, problem)
