"""Brings a model up in a new session: by restoring it, initialising it, or waiting for it."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime import Session
from compat.runtime.internals import messages
from compat.runtime.logs import logger
from compat.train import checkpoints
from compat.train.checkpoints.graphs import adopt_checkpoints


class SessionManager:
    """Creates sessions in which the model is ready.

    Args:
        local_init_op: Runs in every new session, once `ready_for_local_init_op` allows.
        ready_op: Gives the names of what is not initialised yet.
        ready_for_local_init_op: The same, for what `local_init_op` depends on.
        graph: By default, the default graph.
        recovery_wait_secs: The longest pause between looks for a checkpoint or a ready model.
        local_init_run_options, local_init_feed_dict: For the run of `local_init_op`.

    Raises:
        ValueError: `ready_for_local_init_op` is given without `local_init_op`.
    """

    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: tf.Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
        local_init_feed_dict: Any = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("ready_for_local_init_op was given, so local_init_op must be too.")
        self._local_init_op = local_init_op
        self._ready_op = ready_op
        self._ready_for_local_init_op = ready_for_local_init_op
        self._graph = tf.compat.v1.get_default_graph() if graph is None else graph
        self._recovery_wait_secs = recovery_wait_secs
        self._local_init_run_options = local_init_run_options
        self._local_init_feed_dict = local_init_feed_dict

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Any], Any] | None = None,
    ) -> Session:
        """Opens a session, and restores the model or else initialises it.

        Args:
            master, config: The session's target and `ConfigProto`.
            init_op, init_feed_dict: Run if nothing was restored.
            init_fn: Called with the session after that, if nothing was restored.
            saver: Restores the model. Without it, nothing is restored.
            checkpoint_dir, checkpoint_filename_with_path: A directory or one checkpoint.
            wait_for_checkpoint: Whether to wait for the directory's first checkpoint.
            max_wait_secs: How long to wait for it, before initialising the model instead.

        Returns:
            A session in which the model is ready.

        Raises:
            RuntimeError: The model is not ready after all that.
            ValueError: Both a directory and a checkpoint are given.
        """
        wait_secs = max_wait_secs if wait_for_checkpoint else 0
        with self._new_session(master, config) as session:
            if not self._restore(
                session, saver, checkpoint_dir, checkpoint_filename_with_path, wait_secs
            ):
                if init_op is None and not init_fn and self._local_init_op is None:
                    raise RuntimeError(
                        "Model is not initialized, and no init_op, init_fn or local_init_op given."
                    )
                if init_op is not None:
                    session.run(init_op, feed_dict=init_feed_dict)
                if init_fn:
                    init_fn(session)
            problem = self._finish(session)
            if problem:
                raise RuntimeError(
                    f"Init operations did not make model ready. {problem}. Add their initializers "
                    "to the scaffold's init_op or local_init_op, or restore them."
                )
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """Opens a session, and restores the model if there is a checkpoint.

        Args:
            master, saver, checkpoint_dir, checkpoint_filename_with_path: As for `prepare_session`.
            wait_for_checkpoint, max_wait_secs, config: As for `prepare_session`.

        Returns:
            The session, and whether the model was restored into it and is ready.
        """
        wait_secs = max_wait_secs if wait_for_checkpoint else 0
        with self._new_session(master, config) as session:
            restored = self._restore(
                session, saver, checkpoint_dir, checkpoint_filename_with_path, wait_secs
            )
            problem = self._finish(session)
        if restored and problem:
            logger.info("The restored model is not ready. %s", problem)
        return session, restored and not problem

    def wait_for_session(
        self, master: str, config: Any = None, max_wait_secs: float | None = math.inf
    ) -> Session:
        """Waits until another task has made the model ready.

        Args:
            master, config: The session's target and `ConfigProto`.
            max_wait_secs: None waits for ever, as the default does.

        Returns:
            A session in which the model is ready.

        Raises:
            tf.errors.DeadlineExceededError: It was not ready in time.
        """
        deadline = time.monotonic() + (math.inf if max_wait_secs is None else max_wait_secs)
        pause = min(0.25, self._recovery_wait_secs)
        while True:
            with self._new_session(master, config) as session:
                problem = self._finish(session)
            if not problem:
                return session
            session.close()
            if time.monotonic() + pause > deadline:
                message = f"Session was not ready after waiting {max_wait_secs} secs. {problem}"
                raise tf.errors.DeadlineExceededError(None, None, message)
            logger.info("Waiting for model to be ready. %s", problem)
            time.sleep(pause)
            pause = min(2 * pause, self._recovery_wait_secs)

    @contextlib.contextmanager
    def _new_session(self, master: str, config: Any) -> Iterator[Session]:
        session = Session(master, self._graph, config)
        try:
            yield session
        except BaseException:
            with contextlib.suppress(tf.errors.OpError):
                session.close()
            raise

    def _restore(
        self, session: Session, saver: Any, directory: Any, path: Any, wait_secs: float
    ) -> bool:
        if directory and path:
            raise ValueError("Give checkpoint_dir or checkpoint_filename_with_path, but not both.")
        if not saver or not (directory or path):
            return False
        deadline = time.monotonic() + wait_secs
        while not (path := path or checkpoints.latest_checkpoint(directory)):
            if time.monotonic() >= deadline:
                return False
            logger.info("Waiting for checkpoint to be available.")
            time.sleep(self._recovery_wait_secs)
        checkpoints.restore(saver, session, path)
        if directory:
            adopt_checkpoints(saver, directory, path)
        return True

    def _finish(self, session: Session) -> str | None:
        """Runs the local initialiser if it can. Returns what is still missing, if anything."""
        if self._local_init_op is not None:
            problem = _missing(session, self._ready_for_local_init_op)
            if problem:
                return problem
            logger.info("Running local_init_op.")
            session.run(
                self._local_init_op, self._local_init_feed_dict, self._local_init_run_options
            )
            logger.info("Done running local_init_op.")
        return _missing(session, self._ready_op)


def _missing(session: Session, ready_op: Any) -> str | None:
    if ready_op is None:
        return None
    try:
        names = session.run(ready_op)
    except tf.errors.FailedPreconditionError as error:
        if not messages.is_uninitialized(error):
            raise
        return error.message
    # An op that only asserts has no value, or an empty one of type int32.
    if names is None or np.asarray(names).dtype == np.int32 or not np.size(names):
        return None
    return "Variables not initialized: " + ", ".join(map(tf.compat.as_text, np.ravel(names)))
