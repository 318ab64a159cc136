"""Saves and restores what native steps train, as object-based checkpoints."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from compat._types import SessionLike
from compat.runtime.internals import execution
from compat.runtime.logs import logger, warn_once
from compat.train.checkpoints import CheckpointStore, restoring, weights
from compat.train.checkpoints.reader import OBJECT_KEY, Reader
from compat.train.native.by_name import restore_by_name
from compat.train.native.global_step import GlobalStep
from compat.train.native.shadow import ShadowGraph
from compat.train.native.variables import Copy, Live, plain_variable, random_states, variables_of

_RANDOM = "keras_random_states"
_OF_HOOKS = "hook_variables"


class NativeState:
    """A user's `tf.train.Checkpoint`, and beside it the step, random state and hooks' variables.

    `foreign` lists the variables of another Keras back end, which no checkpoint can reach.
    """

    def __init__(
        self,
        checkpoint: tf.train.Checkpoint,
        graph: ShadowGraph,
        step: GlobalStep,
        max_to_keep: int | None,
        foreign: Sequence[Live] = (),
    ) -> None:
        self.checkpoint = checkpoint
        self._graph = graph
        self._step = step
        self._max_to_keep = max_to_keep
        self._foreign = foreign
        self._copies: list[Copy] = []
        self._restored: str | None = None
        self._follows_a_graph = False
        self._status: object = None

    def variables(self) -> list[Live]:
        return list(self._foreign) or variables_of(self.checkpoint)

    def _pull_foreign(self) -> None:
        for copy in self._copies:
            copy.pull()
        if self._foreign and not self._copies:
            self._copies = [Copy(variable) for variable in self._foreign]
            self.checkpoint.variables = [copy.buffer for copy in self._copies]

    def save(self, store: CheckpointStore, session: SessionLike, basename: str, step: int) -> bool:
        name = f"{basename}-{step}"
        if self._restored == os.path.abspath(os.path.join(store.directory, name)):
            self._restored = None
            return True  # and it holds variables, such as an optimizer's, that are not built yet
        with execution.eager_mode():
            self._pull_foreign()
            extras: dict[str, object] = {"global_step": plain_variable(np.int64(step))}
            if own := self._graph.own_variables():
                values = map(plain_variable, session.run(own))
                extras[_OF_HOOKS] = dict(zip(map(_key_of, own), values))
            if states := random_states(self.checkpoint):
                extras[_RANDOM] = plain_variable(np.stack([state.numpy() for state in states]))
            extras = {
                key: value for key, value in extras.items() if not hasattr(self.checkpoint, key)
            }
            whole = tf.train.Checkpoint(root=self.checkpoint, **extras)
            saved = store.save(
                name,
                whole.write,
                # Without a limit, the older ones leave the list, and so are never pruned.
                max_to_keep=None if self._follows_a_graph else self._max_to_keep,
                is_weight=weights.rule_for_objects(self.checkpoint),
            )
        self._follows_a_graph &= saved is None
        return saved is not None

    def restore(self, prefix: str, *, by_name: bool = False) -> None:
        """Variables that do not exist yet get their values when they are created.

        With `by_name`, a checkpoint that a graph wrote will do too.
        """
        logger.info("Restoring parameters from %s", prefix)
        reader = Reader(prefix)
        self._restored = os.path.abspath(prefix)
        if by_name and "global_step" in reader:
            restore_by_name(self.variables(), reader)
            self._step.set(int(reader["global_step"]))
            self._follows_a_graph = True
            return
        self._pull_foreign()
        self._status = restoring.restore_objects(self.checkpoint, reader)
        for copy in self._copies:
            copy.push()
        if (key := OBJECT_KEY.format("global_step")) in reader:
            self._step.set(int(reader[key]))
        if (key := OBJECT_KEY.format(_RANDOM)) in reader:
            self._restore_random(reader[key])

    def restore_hooks_variables(self, prefix: str, session: SessionLike) -> None:
        """Those that the checkpoint lacks keep their first values."""
        own = self._graph.own_variables()
        if not own:
            return
        reader = Reader(prefix)
        for variable in own:
            keys = [OBJECT_KEY.format(f"{_OF_HOOKS}/{_key_of(variable)}"), variable.op.name]
            if key := next((key for key in keys if key in reader), None):
                session.run(variable.initializer, {variable.initializer.inputs[1]: reader[key]})

    def _restore_random(self, saved: np.ndarray) -> None:
        states = random_states(self.checkpoint)
        if len(states) != len(saved):
            warn_once(
                "The model's random layers do not match the checkpoint's, so their random numbers "
                "start afresh. Build the model before opening the session."
            )
            return
        for state, value in zip(states, saved):
            state.assign(value)


def _key_of(variable: tf.Variable) -> str:
    """Its name, without the characters that a checkpoint's keys escape."""
    return variable.op.name.replace("/", ":").replace(".", ",")
