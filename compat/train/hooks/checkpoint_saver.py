"""A hook that saves checkpoints, and the listeners that it tells."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import Any

import tensorflow as tf

from compat._types import Saver, SessionLike
from compat.runtime.logs import logger
from compat.train.checkpoints import CheckpointStore, GraphWriter
from compat.train.hooks import summaries
from compat.train.hooks.timer import SecondOrStepTimer, next_due
from compat.train.loop.protocol import SessionRunContext
from compat.train.loop.schedule import Alarm, GlobalStepHook
from compat.train.scaffold import Scaffold

_SessionLog = tf.compat.v1.SessionLog


class CheckpointSaverListener:
    """Is told around each save of a `CheckpointSaverHook`."""

    def begin(self) -> None:
        """Called from the hook's `begin`, while ops may still be added."""

    def before_save(self, session: SessionLike, global_step_value: int) -> None:
        """Called just before a checkpoint is written.

        Args:
            session: The session under the hooks.
            global_step_value: The step that is being saved.
        """

    def after_save(self, session: SessionLike, global_step_value: int) -> bool | None:
        """Called once the save is over.

        Args:
            session, global_step_value: As for `before_save`.

        Returns:
            True to stop training. That has no effect at the save that opens a session.
        """
        return None

    def end(self, session: SessionLike, global_step_value: int) -> None:
        """Called from the hook's `end`, after the last save.

        Args:
            session: The session under the hooks.
            global_step_value: The step at which training ended.
        """


class CheckpointSaverHook(summaries.WritesSummaries, GlobalStepHook):
    """Saves when a session is created, at an interval, at the end, and on SIGTERM.

    From `begin` until the session closes, no other process can train into `checkpoint_dir`.

    Args:
        checkpoint_dir: Where the checkpoints go.
        save_secs, save_steps: The interval. Give exactly one.
        saver, scaffold: A `Saver`, or a `Scaffold` that has one. By default, the one in the graph's
            collection of savers.
        checkpoint_basename: The files' name, to which `-STEP` is added.
        listeners: `CheckpointSaverListener`s, told around each save.
        save_graph_def: Whether `graph.pbtxt` and `.meta` files are written.

    Raises:
        ValueError: Both `saver` and `scaffold` are given, or not exactly one interval.
    """

    _store: CheckpointStore | None = None
    _graph_writer: GraphWriter | None = None
    _steps_per_run = 1
    _overlaps = False
    _unfinished: futures.Future[None] | None = None

    def __init__(
        self,
        checkpoint_dir: str | os.PathLike[str],
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Saver | tf.train.Checkpoint | None = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Scaffold | None = None,
        listeners: Iterable[CheckpointSaverListener] | None = None,
        save_graph_def: bool = True,
    ) -> None:
        logger.info("Create CheckpointSaverHook.")
        if saver is not None and scaffold is not None:
            raise ValueError("You cannot provide both saver and scaffold.")
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._checkpoint_dir = self._output_dir = os.fspath(checkpoint_dir)
        self._save_path = os.path.join(self._checkpoint_dir, checkpoint_basename)
        self._saver = saver
        self._scaffold = scaffold
        self._listeners = list(listeners or ())
        self._save_graph_def = save_graph_def

    def _set_steps_per_run(self, steps_per_run: int) -> None:
        """Frameworks call this. It changes nothing, since the step is read after each run."""
        self._steps_per_run = steps_per_run

    def begin(self) -> None:
        super().begin()
        self._summary_writer = None
        self._open_store()
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        step = session.run(self._global_step_tensor)
        writer = self._writer_for(session)
        if isinstance(writer, GraphWriter):
            if self._save_graph_def:
                writer.write_graph_text(os.path.join(self._checkpoint_dir, "graph.pbtxt"))
            summaries.add_graph_once(self._summary_writer, session.graph, writer.saver.saver_def)
        self._save(session, step)
        self._timer.update_last_triggered_step(step)

    def end(self, session: SessionLike) -> None:
        step = self._save_if_new(session)
        for listener in self._listeners:
            listener.end(session, step)
        self._release_directory()

    def _alarm(self) -> Alarm | None:
        return next_due(self._timer)

    def _wake(self, run_context: SessionRunContext) -> None:
        step = run_context.session.run(self._global_step_tensor)
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            if self._save(run_context.session, step):
                run_context.request_stop()

    def _save_if_new(self, session: SessionLike) -> int:
        """Saves unless the current step has been saved, and returns that step."""
        step = session.run(self._global_step_tensor)
        if step != self._timer.last_triggered_step():
            self._timer.update_last_triggered_step(step)
            self._save(session, step)
        self._await_save()
        return step

    def _save(self, session: SessionLike, step: int) -> bool:
        """Returns whether a listener asks to stop."""
        try:
            self._await_save()
        except Exception:
            self._save(session, step)  # the steps taken since the failure may still be kept
            raise
        for listener in self._listeners:
            listener.before_save(session, step)
        logger.info("Saving checkpoints for %d into %s.", step, self._save_path)
        basename = os.path.basename(self._save_path)
        writer, store = self._writer_for(session), self._open_store()
        if self._overlaps and isinstance(writer, GraphWriter):
            self._finish_meanwhile(writer.begin_save(store, session, basename, int(step)), step)
        else:
            self._record(writer.save(store, session, basename, int(step)), step)
        stoppers = [listener for listener in self._listeners if listener.after_save(session, step)]
        for listener in stoppers:
            logger.info(
                "A CheckpointSaverListener requested that training be stopped: %s", listener
            )
        return bool(stoppers)

    def _finish_meanwhile(self, finish: Callable[[], bool], step: int) -> None:
        def work() -> None:
            try:
                self._record(finish(), step)
            except Exception as error:
                logger.error("The checkpoint of step %d could not be saved: %s", step, error)
                raise

        pool = futures.ThreadPoolExecutor(1, "compat-save")
        try:
            self._unfinished = pool.submit(work)
        except RuntimeError:  # the main thread has ended, and Python starts no more
            work()
        pool.shutdown(wait=False)

    def _record(self, saved: bool, step: int) -> None:
        if saved:
            log = _SessionLog(status=_SessionLog.CHECKPOINT, checkpoint_path=self._save_path)
            self._summary_writer.add_session_log(log, step)
        self._summary_writer.flush()

    def _await_save(self) -> None:
        """Raises what the save in the background did, once."""
        if (unfinished := self._unfinished) is not None:
            futures.wait([unfinished])
            self._unfinished = None
            unfinished.result()

    def _given_saver(self) -> Saver:
        return self._saver if self._scaffold is None else self._scaffold.saver

    def _get_saver(self) -> Saver:
        if self._given_saver() is not None:
            return self._given_saver()
        savers = tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.SAVERS)
        if len(savers) != 1:
            raise RuntimeError(
                f"The graph's collection of savers has {len(savers)} members. Say which saver "
                "to use with CheckpointSaverHook(saver=...)."
            )
        return savers[0]

    def _writer_for(self, session: SessionLike) -> Any:
        if hasattr(session, "checkpoint_writer"):  # A session of native steps has its own.
            return session.checkpoint_writer
        if self._graph_writer is None or self._graph_writer.graph is not session.graph:
            self._graph_writer = GraphWriter(
                self._get_saver(), session.graph, with_meta_graph=self._save_graph_def
            )
        return self._graph_writer

    def _open_store(self) -> CheckpointStore:
        if self._store is None:
            self._store = CheckpointStore(os.path.dirname(self._save_path))
        return self._store

    def _release_directory(self) -> None:
        try:
            self._await_save()
        finally:
            store, self._store, self._graph_writer = self._store, None, None
            if store is not None:
                store.close()


def overlap_saves(hook: CheckpointSaverHook) -> None:
    """Has the hook verify, sync and publish each checkpoint while training goes on.

    That is for a caller who knows that no code in the process looks for a checkpoint meanwhile.
    """
    hook._overlaps = True


def lend_listeners(hook: CheckpointSaverHook, listeners: list[CheckpointSaverListener]) -> None:
    """Has a saver hook, ours or TensorFlow's, tell these too, in place of any lent to it before."""
    lent = vars(hook).get("_lent_listeners", ())
    own = [listener for listener in hook._listeners if listener not in lent]
    lent = vars(hook)["_lent_listeners"] = [one for one in listeners if one not in own]
    hook._listeners = own + lent
