"""Saves the input's position with each checkpoint, so that training reads on from there.

The position at step N is the file `input-state/N`. It is in place before checkpoint N is, and so
checkpoints stay as any TensorFlow expects them.
"""

from __future__ import annotations

import os
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import SessionLike
from compat.runtime.logs import logger
from compat.train.checkpoints import files, state_file
from compat.train.hooks.timer import next_due
from compat.train.loop.schedule import Alarm, GlobalStepHook

v1 = tf.compat.v1

FOLDER = "input-state"
_POLICIES = {None: 0, "warn": 0, "ignore": 1, "fail": 2}
_ITERATORS = ("IteratorV2", "OneShotIterator")
_DEFAULT_SAVE_SECS = 600


class CheckpointInputPipelineHook(GlobalStepHook):
    """Makes `train` go on with the batch after the last one that the checkpoint has seen.

    Input that has run out starts again. `external_state_policy` is "warn", "ignore" or "fail",
    for state that cannot be saved, such as that of random ops in `map`.
    """

    def __init__(self, estimator: Any, external_state_policy: str | None = None) -> None:
        if external_state_policy not in _POLICIES:
            raise ValueError(
                'external_state_policy must be "warn", "ignore" or "fail", given: '
                f"{external_state_policy!r}."
            )
        config = estimator.config
        self._policy = _POLICIES[external_state_policy]
        self._model_dir = estimator.model_dir
        # Other workers have no step of their own to match, so each keeps its newest position.
        self._task = None if config.is_chief else f"{config.task_type}-{config.task_id}"
        steps = config.save_checkpoints_steps or None
        secs = None if steps else config.save_checkpoints_secs or _DEFAULT_SAVE_SECS
        self._timer = train.SecondOrStepTimer(secs, steps)
        self._session: Any = None
        self.listener = _Listener(self)

    def begin(self) -> None:
        super().begin()
        self._timer.reset()
        ops = [op for op in v1.get_default_graph().get_operations() if op.type in _ITERATORS]
        if not ops:
            raise ValueError(
                "Only a tf.data.Dataset can be resumed, and input_fn returns none. Return one, or "
                "leave out resume_input and CheckpointInputPipelineHook."
            )
        functions = v1.get_default_graph().as_graph_def().library.function
        if any(node.op == "GeneratorDataset" for f in functions for node in f.node_def):
            raise ValueError(
                "Dataset.from_generator cannot save its position. Read from files or tensors, or "
                "leave out resume_input and CheckpointInputPipelineHook."
            )
        self._positions = [_Position(op, self._policy) for op in ops]

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        start = self._read(session)
        self._session = session
        path = self._path(session.run(self._global_step_tensor))
        if not tf.io.gfile.exists(path):
            return
        saved = files.read(path)
        try:
            self._write(session, saved)
            more = all(session.run([position.has_more for position in self._positions]))
        except Exception as error:
            reason = str(error).strip().splitlines()[-1:]
            logger.warning("%s does not fit this input, which starts afresh: %s", path, reason)
            more = False
        self._write(session, saved if more else start)

    def end(self, session: SessionLike) -> None:
        if self._task:
            self.save(session, 0)

    def save(self, session: SessionLike, step: int) -> None:
        # The save that opens a session comes before the input has been restored.
        if session is not self._session:
            return
        try:
            content = self._read(session)
        except tf.errors.UnimplementedError as error:  # The weights are still worth saving.
            logger.warning("The input cannot save its position, and will start afresh: %s", error)
            files.remove(self._path(step))
            return
        tf.io.gfile.makedirs(os.path.join(self._model_dir, FOLDER))
        files.write_atomically(self._path(step), content)

    def _alarm(self) -> Alarm | None:
        return next_due(self._timer) if self._task else Alarm()

    def _wake(self, run_context: train.SessionRunContext) -> None:
        step = run_context.session.run(self._global_step_tensor)
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            self.save(run_context.session, step)

    def _path(self, step: int) -> str:
        return os.path.join(self._model_dir, FOLDER, self._task or str(step))

    def _read(self, session: SessionLike) -> bytes:
        states = session.run([position.state for position in self._positions])
        return tf.train.BytesList(value=states).SerializeToString()

    def _write(self, session: SessionLike, content: bytes) -> None:
        states = tf.train.BytesList.FromString(content).value
        feeds = {p.given: state for p, state in zip(self._positions, states, strict=True)}
        session.run([position.restore for position in self._positions], feeds)


def prune(directory: str) -> None:
    """Removes the positions whose checkpoints are gone."""
    steps = {str(state_file.split_step(p)[1]) for p in state_file.numbered(directory, None)}
    for name in files.names_in(os.path.join(directory, FOLDER)):
        if name.isdecimal() and name not in steps:
            files.remove(os.path.join(directory, FOLDER, name))


class _Listener(train.CheckpointSaverListener):
    def __init__(self, hook: CheckpointInputPipelineHook) -> None:
        self._hook = hook

    def before_save(self, session: SessionLike, global_step_value: int) -> None:
        self._hook.save(session, global_step_value)

    def after_save(self, session: SessionLike, global_step_value: int) -> None:
        prune(self._hook._model_dir)


class _Position:
    """The ops that read and set one iterator's state."""

    def __init__(self, iterator: tf.Operation, policy: int) -> None:
        handle, raw = iterator.outputs[0], tf.raw_ops
        with tf.device(iterator.device):
            state = raw.SerializeIterator(resource_handle=handle, external_state_policy=policy)
            self.state = tf.io.serialize_tensor(state)
            self.given = v1.placeholder(tf.string, ())
            parsed = tf.io.parse_tensor(self.given, tf.variant)
            self.restore = raw.DeserializeIterator(resource_handle=handle, serialized=parsed)
            following = raw.IteratorGetNextAsOptional(
                iterator=handle,
                output_types=iterator.get_attr("output_types"),
                output_shapes=list(map(tf.TensorShape, iterator.get_attr("output_shapes"))),
            )
            self.has_more = raw.OptionalHasValue(optional=following)
