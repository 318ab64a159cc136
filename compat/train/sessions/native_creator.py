"""Creates the sessions of a monitored session that was opened in eager mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.runtime.logs import logger
from compat.runtime.lowering.pruning import needed_ops
from compat.train import checkpoints
from compat.train.hooks.checkpoint_saver import CheckpointSaverHook
from compat.train.native.global_step import GlobalStep
from compat.train.native.session import NativeSession
from compat.train.native.shadow import HookScopes, ShadowGraph
from compat.train.native.state import NativeState
from compat.train.native.variables import Live
from compat.train.scaffold import Scaffold

v1 = tf.compat.v1


class NativeSessionCreator:
    """Stands in for a `ChiefSessionCreator` or `WorkerSessionCreator`, and takes its settings.

    Args:
        creator: That creator.
        hooks: The session's hooks.
        counts_steps: False if steps leave the global step alone.
        foreign: The variables, if they are of another Keras back end.
        resumes_from: Directories. The session starts from the furthest checkpoint in them, if
            that is ahead of the global step.
    """

    def __init__(
        self,
        creator: Any,
        hooks: list[Any],
        *,
        counts_steps: bool = True,
        foreign: Sequence[Live] = (),
        resumes_from: Sequence[str] = (),
    ) -> None:
        self._resumes_from, self._trains = resumes_from, counts_steps
        if creator._master:
            raise ValueError(
                f"master={creator._master!r} needs a graph, but the program is running eagerly. "
                "Use a tf.distribute strategy inside the step instead."
            )
        self._creator = creator
        self._scaffold: Scaffold = creator._scaffold
        savers = [hook for hook in hooks if isinstance(hook, CheckpointSaverHook)]
        given = [self._scaffold.saver, *(hook._given_saver() for hook in savers)]
        checkpoint = next((s for s in given if isinstance(s, tf.train.Checkpoint)), None)
        if checkpoint is None and (savers or self._source()):
            raise ValueError(
                "The program is running eagerly, so there is no graph that says what to save and "
                "restore. Pass checkpoint=tf.train.Checkpoint(model=model, optimizer=optimizer), "
                "or for TF1 code, run it with `python -m compat run`."
            )
        checkpoint = tf.train.Checkpoint() if checkpoint is None else checkpoint
        self.graph = ShadowGraph(lambda: self._state.variables())
        self.scopes = HookScopes(self.graph)
        self.step = GlobalStep(self.graph, self._scaffold.global_step, counts=counts_steps)
        self._state: NativeState = NativeState(
            checkpoint, self.graph, self.step, self._scaffold.max_to_keep, foreign
        )
        self._session: NativeSession | None = None
        self._local_init: list[Any] = []

    def create_session(self) -> NativeSession:
        first = self._session is None
        if first:
            self._finalize()
        session = self._session = NativeSession(
            self.graph, self.step, self._state, self._creator._config
        )
        source = self._source() or self._ahead()
        if source:
            self._state.restore(source, by_name=bool(self._resumes_from))
        elif first:
            self._load_first_values(session)
        session.run(self._local_init)
        if known := source or self._level():
            self._state.restore_hooks_variables(known, session)
        # The variables are the program's own, so without a checkpoint they stay as they are.
        if first and not source and self._scaffold.init_fn:
            self._scaffold.init_fn(session)
        return session

    def _ahead(self) -> str | None:
        directory = max(self._resumes_from, key=checkpoints.latest_step, default=None)
        if directory is None or checkpoints.latest_step(directory) <= self.step.read():
            return None
        prefix = checkpoints.latest_checkpoint(directory)
        if not self._trains:
            raise ValueError(
                f"CheckpointSaverHook would replace {prefix} with the weights of an earlier step. "
                "Outside training, leave the hook out or give it another directory."
            )
        logger.warning("Resuming from %s, which is ahead of the model.", prefix)
        return prefix

    def _level(self) -> str | None:
        """The checkpoint of the very step at which the model stands, as an earlier call left it."""
        step = self.step.read()
        level = (d for d in self._resumes_from if step and checkpoints.latest_step(d) == step)
        return next(map(checkpoints.latest_checkpoint, level), None)

    def _load_first_values(self, session: NativeSession) -> None:
        """Runs what `init_from_checkpoint` has set up, unless training has gone on from that."""
        due = []
        for stand_in in self.graph.redirected():
            reads = (op for op in needed_ops([stand_in.initializer], ()) if op.type == "RestoreV2")
            origin = " ".join(
                str(tf.get_static_value(tensor)) for op in reads for tensor in op.inputs
            )
            notes = vars(self.graph.live[id(stand_in)])
            if not self.step.read() or notes.get("_compat_origin") != origin:
                due.append((stand_in.initializer, notes, origin))
        session.run([initializer for initializer, _, _ in due])
        for _, notes, origin in due:
            notes["_compat_origin"] = origin

    def _source(self) -> str | None:
        directory = getattr(self._creator, "_checkpoint_dir", None)
        path = getattr(self._creator, "_checkpoint_filename_with_path", None)
        if directory and path:
            raise ValueError("Give checkpoint_dir or checkpoint_filename_with_path, but not both.")
        return checkpoints.latest_checkpoint(directory) if directory else path

    def _finalize(self) -> None:
        scaffold = self._scaffold
        for name in (
            "init_op",
            "init_feed_dict",
            "ready_op",
            "ready_for_local_init_op",
            "local_init_op",
        ):
            if getattr(scaffold, name) is not None:
                raise ValueError(
                    f"Scaffold({name}=...) needs a graph. With native steps, use init_fn."
                )
        with self.graph.as_default():
            locals_ = v1.local_variables() + v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS)
            if own := self.graph.own_variables():
                self._local_init.append(v1.variables_initializer(own))
            if locals_:
                self._local_init.append(Scaffold.default_local_init_op())
            built = v1.summary.merge_all()
            if scaffold.summary_op is None or isinstance(scaffold.summary_op, _DefaultSummaries):
                scaffold._summary_op = _DefaultSummaries(
                    [self._scalars, *([] if built is None else [built])]
                )
        self.graph.finalize()

    def _scalars(self) -> bytes:
        """A summary of the scalars in the dictionary that the step returned."""
        summary = v1.Summary()
        for name, value in self._session.returned.items() if self._session else ():
            number = (
                isinstance(value, tf.Tensor) and value.shape.rank == 0 and value.dtype.is_numeric
            )
            if isinstance(value, (int, float)) or (number and not value.dtype.is_complex):
                summary.value.add(tag=str(name), simple_value=float(value))
        return summary.SerializeToString()


class _DefaultSummaries(list[Any]):
    """Marks a scaffold's summaries as ours, to be replaced if the scaffold is used again."""
