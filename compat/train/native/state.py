"""Saves and restores what native steps train, as object-based checkpoints."""

from __future__ import annotations

import os

import numpy as np
import tensorflow as tf

from compat._types import SessionLike
from compat.runtime.internals import execution
from compat.runtime.logs import logger, warn_once
from compat.train.checkpoints import CheckpointStore, restoring, weights
from compat.train.checkpoints.reader import OBJECT_KEY, Reader
from compat.train.native.global_step import GlobalStep
from compat.train.native.variables import random_states

_RANDOM = "keras_random_states"


class NativeState:
    """A user's `tf.train.Checkpoint`, with the global step and Keras's random state beside it."""

    def __init__(
        self, checkpoint: tf.train.Checkpoint, step: GlobalStep, max_to_keep: int | None
    ) -> None:
        self.checkpoint = checkpoint
        self._step = step
        self._max_to_keep = max_to_keep
        self._restored: str | None = None
        self._status: object = None

    def save(self, store: CheckpointStore, session: SessionLike, basename: str, step: int) -> bool:
        name = f"{basename}-{step}"
        if self._restored == os.path.abspath(os.path.join(store.directory, name)):
            self._restored = None
            return True  # and it holds variables, such as an optimizer's, that are not built yet
        with execution.eager_mode():
            extras: dict[str, tf.Variable] = {"global_step": tf.Variable(step, dtype=tf.int64)}
            if states := random_states(self.checkpoint):
                extras[_RANDOM] = tf.Variable(np.stack([state.numpy() for state in states]))
            extras = {
                key: value for key, value in extras.items() if not hasattr(self.checkpoint, key)
            }
            whole = tf.train.Checkpoint(root=self.checkpoint, **extras)
            saved = store.save(
                name,
                whole.write,
                max_to_keep=self._max_to_keep,
                is_weight=weights.rule_for_objects(self.checkpoint),
            )
        return saved is not None

    def restore(self, prefix: str) -> None:
        """Variables that do not exist yet get their values when they are created."""
        logger.info("Restoring parameters from %s", prefix)
        reader = Reader(prefix)
        self._status = restoring.restore_objects(self.checkpoint, reader)
        self._restored = os.path.abspath(prefix)
        if (key := OBJECT_KEY.format("global_step")) in reader:
            self._step.set(int(reader[key]))
        if (key := OBJECT_KEY.format(_RANDOM)) in reader:
            self._restore_random(reader[key])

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
