"""Records sessions' runs and last variables, and gives both sides the same first ones."""

from __future__ import annotations

import collections
import contextlib
import hashlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from . import graphs
from .log import Log, named


class Sessions:
    """`weights` is the folder of the reference's initial weights, which that side fills."""

    def __init__(self, log: Log, weights: str) -> None:
        self._log = log
        self._weights = weights
        self._runs: dict[Any, graphs.Run] = {}
        self._losses: list[tuple[Any, Any]] = []
        self._trained: dict[Any, None] = {}
        self._initialisations: collections.Counter[str] = collections.Counter()
        self._told: set[str] = set()
        self.plain_run: Callable[..., Any] = tf.compat.v1.Session.run

    def note_loss(
        self, loss: tf.Tensor, gradients: list[tuple[tf.Tensor | None, tf.Variable]]
    ) -> None:
        made = [gradient for gradient, _ in gradients if gradient is not None]
        if made and not tf.executing_eagerly() and hasattr(loss, "op"):
            self._losses.append((loss, made[0].op))

    def plan(self, graph: tf.Graph, fetches: object) -> graphs.Run:
        leaves = [fetch for fetch, _ in graphs.pairs(fetches)]
        key = (graph, *(leaf if isinstance(leaf, str) else id(leaf) for leaf in leaves))
        if key not in self._runs:
            self._runs[key] = graphs.Run(graph, leaves, self._losses)
        return self._runs[key]

    def values(self, run: graphs.Run, fetches: object, results: Any) -> list[tuple[str, Any]]:
        return [
            leaf
            for fetch, result in graphs.pairs(fetches, results)
            if result is not None and run.is_comparable(fetch)
            for leaf in named(result, _name(fetch))
        ]

    def races(self, run: graphs.Run, fetches: object, loss: object = None) -> dict[str, str]:
        """The names of the values that race with an update, each with that of its variable."""
        if not run.races:
            return {}
        asked = [(_name(fetch), fetch) for fetch, _ in graphs.pairs(fetches)] + [("loss", loss)]
        ops = [(name, run.op_of(fetch)) for name, fetch in asked if fetch is not None]
        return {name: run.races[op] for name, op in ops if op in run.races}

    def record(
        self,
        session: tf.compat.v1.Session,
        run: graphs.Run,
        values: list[Any],
        loss: np.ndarray | None,
        races: dict[str, str],
        *,
        loss_is_added: bool,
    ) -> None:
        """`loss_is_added` says that the recorder asked for the loss, and not the program."""
        self.note_unseeded(run.unseeded)
        trains = run.trains or loss is not None
        if trains:
            self._trained[session] = None
        if loss is not None:
            values = [("loss", loss), *values]
        if values or trains:
            kind = "step" if trains else "run"
            facts = {"races": races, "loss_is_added": loss_is_added}
            self._log.write(kind, values, has_loss=loss is not None, **facts)

    def note_unseeded(self, names: list[str]) -> None:
        fresh = [name for name in names if name not in self._told]
        if fresh:
            self._told.update(fresh)
            self._log.write("unseeded", names=fresh)

    def share_initial_weights(self, session: tf.compat.v1.Session, run: graphs.Run) -> None:
        """Stores the random values just drawn, or replaces them with those stored before."""
        drawn = [v for v in run.initialises if graphs.is_random(graphs.needed([v.initializer]))]
        for variable in drawn:
            self._initialisations[variable.name] += 1
            # By name and turn, as one side may initialise other variables in other runs.
            key = f"{variable.name} {self._initialisations[variable.name]}"
            path = os.path.join(self._weights, _file_name(key))
            own = self.plain_run(session, variable)
            if not os.path.exists(os.path.join(self._weights, "complete")):
                np.save(path, own)
            elif os.path.exists(path) and np.load(path, mmap_mode="r").shape == np.shape(own):
                feed = {variable.initializer.inputs[1]: np.load(path)}
                self.plain_run(session, variable.initializer, feed)
            else:
                self._log.write("unshared", names=[variable.name])

    def record_variables(self, session: tf.compat.v1.Session) -> None:
        if not self._log.listening or session not in self._trained:
            return
        del self._trained[session]
        values = []
        variables = graphs.variables(session.graph, "variables")
        try:
            read = self.plain_run(session, variables)
            values = [(variable.name, value) for variable, value in zip(variables, read)]
        except tf.errors.OpError:  # Some were never initialised.
            for variable in variables:
                try:
                    values.append((variable.name, self.plain_run(session, variable)))
                except tf.errors.OpError:
                    continue
        self._log.write("variables", values)

    def finish(self) -> None:
        for session in list(self._trained):
            with contextlib.suppress(RuntimeError):  # Another thread has closed it.
                self.record_variables(session)


def _name(fetch: object) -> str:
    return fetch if isinstance(fetch, str) else getattr(fetch, "name", type(fetch).__name__)


def _file_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest() + ".npy"
