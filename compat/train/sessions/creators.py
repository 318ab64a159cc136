"""How a monitored session gets its `Session`, at first and after each preemption."""

from __future__ import annotations

import abc

import tensorflow as tf

from compat._types import PathLike, SessionLike
from compat.train.scaffold import Scaffold
from compat.train.sessions.session_manager import SessionManager


class SessionCreator(metaclass=abc.ABCMeta):
    """Gives a `MonitoredSession` its session, at first and after each preemption."""

    @abc.abstractmethod
    def create_session(self) -> SessionLike:
        """Returns a new session in which the model is ready."""


class _ScaffoldCreator(SessionCreator):
    def __init__(
        self, scaffold: Scaffold | None, master: str, config: tf.compat.v1.ConfigProto
    ) -> None:
        self._scaffold = scaffold or Scaffold()
        self._master = master
        self._config = config
        self._session_manager: SessionManager | None = None

    def _get_session_manager(self) -> SessionManager:
        if self._session_manager is None:
            scaffold = self._scaffold
            self._session_manager = SessionManager(
                scaffold.local_init_op,
                scaffold.ready_op,
                scaffold.ready_for_local_init_op,
                tf.compat.v1.get_default_graph(),
                local_init_feed_dict=scaffold.local_init_feed_dict,
            )
        return self._session_manager


class ChiefSessionCreator(_ScaffoldCreator):
    """Restores the model from a directory or a checkpoint, and initialises it if there is none.

    Args:
        scaffold: Says how to initialise and restore the model.
        master, config: The session's target and `ConfigProto`.
        checkpoint_dir, checkpoint_filename_with_path: A directory or one checkpoint, but not both.
    """

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: tf.compat.v1.ConfigProto | None = None,
        checkpoint_dir: PathLike | None = None,
        checkpoint_filename_with_path: PathLike | None = None,
    ) -> None:
        super().__init__(scaffold, master, config)
        self._checkpoint_dir = checkpoint_dir
        self._checkpoint_filename_with_path = checkpoint_filename_with_path

    def create_session(self) -> SessionLike:
        scaffold = self._scaffold
        scaffold.finalize()
        return self._get_session_manager().prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            self._checkpoint_dir,
            self._checkpoint_filename_with_path,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=scaffold.init_fn,
        )


class WorkerSessionCreator(_ScaffoldCreator):
    """Waits for the chief to make the model ready.

    Args:
        scaffold: Says how to tell that it is.
        master, config: The session's target and `ConfigProto`.
        max_wait_secs: After this long, `create_session` raises `DeadlineExceededError`.
    """

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: tf.compat.v1.ConfigProto | None = None,
        max_wait_secs: float = 30 * 60,
    ) -> None:
        super().__init__(scaffold, master, config)
        self._max_wait_secs = max_wait_secs

    def create_session(self) -> SessionLike:
        self._scaffold.finalize()
        manager = self._get_session_manager()
        return manager.wait_for_session(self._master, self._config, self._max_wait_secs)
