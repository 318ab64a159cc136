"""Saves and restores what native steps train, as object-based checkpoints."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime.internals import execution, weights
from compat.runtime.logs import logger, warn_once
from compat.train.checkpoints import CheckpointStore, literal_path
from compat.train.checkpoints.reading import OBJECT_KEY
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
        self._status: Any = None

    def save(self, store: CheckpointStore, session: Any, basename: str, step: int) -> bool:
        name = f"{basename}-{step}"
        if self._restored == os.path.abspath(os.path.join(store.directory, name)):
            self._restored = None
            return True  # and it holds variables, such as an optimizer's, that are not built yet
        with execution.eager_mode():
            extras: dict[str, Any] = {"global_step": tf.Variable(step, dtype=tf.int64)}
            if states := random_states(self.checkpoint):
                extras[_RANDOM] = tf.Variable(np.stack([state.numpy() for state in states]))
            extras = {
                key: value for key, value in extras.items() if not hasattr(self.checkpoint, key)
            }
            whole = tf.train.Checkpoint(root=self.checkpoint, **extras)
            saved = store.save(
                name, whole.write, max_to_keep=self._max_to_keep, is_weight=_is_weight
            )
        return saved is not None

    def restore(self, prefix: str) -> None:
        """Variables that do not exist yet get their values when they are created."""
        logger.info("Restoring parameters from %s", prefix)
        path = literal_path(prefix)
        reader = tf.compat.v1.train.NewCheckpointReader(path)
        try:
            if not reader.has_tensor("_CHECKPOINTABLE_OBJECT_GRAPH"):
                raise ValueError("A graph wrote it, by variable name; compat.migrate loads those.")
            self._status = self._read(path)
            self._status.assert_existing_objects_matched()
        except (AssertionError, ValueError) as error:
            raise tf.errors.NotFoundError(
                None,
                None,
                f"Restoring from checkpoint failed: {prefix} is of another model. Build the model "
                f"as it was, or use another directory. {str(error)[:1000]}",
            ) from None
        self._restored = os.path.abspath(prefix)
        if reader.has_tensor(OBJECT_KEY.format("global_step")):
            self._step.set(reader.get_tensor(OBJECT_KEY.format("global_step")))
        if reader.has_tensor(OBJECT_KEY.format(_RANDOM)):
            self._restore_random(reader.get_tensor(OBJECT_KEY.format(_RANDOM)))

    def _read(self, path: str) -> Any:
        try:
            return self.checkpoint.read(path).expect_partial()
        except Exception as error:
            weights.expect_partial_after(error)  # or TensorFlow lists each unread value at exit
            raise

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


def _is_weight(key: str) -> bool:
    return "metric" not in key
