"""The hook that carries a guest under a monitored session or an Estimator."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat.callbacks.adapters.guest import Guest, Run
from compat.callbacks.adapters.hooks.graph_state import GraphState
from compat.callbacks.data import size_of
from compat.callbacks.model.steps import Outcome
from compat.runtime import Session
from compat.runtime.internals import execution
from compat.train.loop.protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from compat.train.native.shadow import ShadowGraph
from compat.train.sessions.monitored import save_after_end, save_now

v1 = tf.compat.v1
FIND = "auto"


@dataclass(frozen=True)
class HookSettings:
    """The arguments of `as_hook`."""

    mode: str = "train"
    steps_per_epoch: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    model: Any = None
    optimizer: Any = None
    learning_rate: Any = None
    loss: Any = FIND
    metrics: Mapping[str, Any] = field(default_factory=dict)
    validate: Callable[[], Mapping[str, Any]] | None = None


class HookHost(SessionRunHook):
    def __init__(self, guest: Guest, settings: HookSettings) -> None:
        self._guest = guest
        self._adapted = guest.members
        self._settings = settings
        self._phase = settings.mode

    def begin(self) -> None:
        settings = self._settings
        native = isinstance(v1.get_default_graph(), ShadowGraph)
        if native and settings.learning_rate is not None:
            raise ValueError("learning_rate= is for graphs. With native steps, pass optimizer=.")
        self._guest.release()
        self._graph = None
        if not native:
            trains = self._phase == "train"
            self._graph = GraphState(
                settings.model, settings.optimizer, settings.learning_rate, trains
            )
        self._global_step = v1.train.get_global_step()
        self._fetches = dict(settings.metrics)
        self._finds_loss = isinstance(settings.loss, str) and settings.loss == FIND
        loss = settings.loss
        if self._finds_loss:
            loss = None if native or self._phase == "predict" else _loss_of_graph()
        if loss is not None:
            self._fetches["loss"] = loss
        self._started = self._stop = self._in_epoch = self._in_batch = False
        self._steps_in_epoch = self._saved_writes = 0

    @contextlib.contextmanager
    def _events(
        self, context: SessionRunContext | None = None, *, rare: bool = False
    ) -> Iterator[None]:
        """Callbacks compute eagerly, whatever the session runs."""
        try:
            with execution.eager_mode():
                self._from_graph(rare=rare)
                yield
                if self._graph is not None:
                    self._graph.write()
        except BaseException:
            self._guest.release()
            raise
        if self._stop and context is not None:
            context.request_stop()

    def _from_graph(self, *, rare: bool) -> None:
        """A callback may hold the model itself, so at `rare` events it is brought up to date."""
        if self._graph is not None:
            self._graph.open(self._step)
            if rare and self._graph.has_model:
                self._graph.read()

    def after_create_session(self, session: Session, coord: tf.train.Coordinator) -> None:
        self._session = session
        if self._graph is not None:
            self._graph.connect(session)
        if self._started:  # recovery: to the callbacks, it is still the same run
            return
        counted = self._phase == "train" and self._global_step is not None
        self._started, self._step = True, int(session.run(self._global_step)) if counted else 0
        with self._events(rare=True):
            self._guest.open(self._describe(session))
            self._guest.begin(self._phase, self._settings.steps_per_epoch)
        epochs = self._settings.epochs
        if epochs is not None and self._place()[0] >= epochs:
            coord.request_stop()  # a resumed run that was already complete

    def _describe(self, session: Any) -> Run:
        settings, graph = self._settings, self._graph
        names = ["loss"] if self._phase != "predict" and settings.loss is not None else []
        run = Run(
            self._phase,
            lambda: setattr(self, "_stop", True),
            lambda: self._stop,
            settings.model,
            settings.optimizer,
            epochs=settings.epochs,
            steps=settings.steps_per_epoch,
            batch_size=settings.batch_size,
            metric_names=names + list(settings.metrics),
            has_epochs=settings.steps_per_epoch is not None,
            start_at=self._start_at,
        )
        if graph is None:
            saved = vars(session.state.checkpoint).values()
            if run.network is None:
                run.network = _only(saved, (keras.Layer, tf.Module))
            if run.optimizer is None:
                run.optimizer = _only(saved, (keras.Optimizer,))
            if run.optimizer is None:
                run.optimizer = getattr(run.network, "optimizer", None)
        else:
            run.network, run.optimizer, run.before_reading = (
                graph.network,
                graph.optimizer,
                graph.read,
            )
        return run

    def _start_at(self, epoch: int) -> None:
        self._step = max(self._step, epoch * (self._settings.steps_per_epoch or 0))

    def _place(self) -> tuple[int, int]:
        """The epoch, and the step within it."""
        length = self._settings.steps_per_epoch
        return divmod(self._step, length) if length and self._phase == "train" else (0, self._step)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        epoch, index = self._place()
        if not self._in_batch:  # or else this is another try at a step that failed
            opens_epoch = self._phase == "train" and not self._in_epoch
            with self._events(run_context, rare=opens_epoch):
                if opens_epoch:
                    self._in_epoch, self._steps_in_epoch = True, 0
                    self._guest.begin_epoch(epoch)
                self._in_batch = True
                self._guest.begin_batch(self._phase, index)
        return SessionRunArgs(self._fetches)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        values = dict(run_values.results)
        if self._finds_loss and self._graph is None and self._phase != "predict":
            values["loss"] = run_context.session.run("loss")
        feeds = (run_context.original_args.feed_dict or {}).values()
        size = next(filter(None, map(size_of, feeds)), self._settings.batch_size)
        epoch, index = self._place()
        self._step += 1
        self._steps_in_epoch += 1
        self._in_batch = False
        with self._events(run_context, rare=self._place()[0] > epoch):
            self._guest.end_batch(self._phase, index, _outcome(values, size))
            if self._place()[0] > epoch:
                self._end_epoch(epoch)
                self._stop |= epoch + 1 == self._settings.epochs

    def _end_epoch(self, epoch: int) -> None:
        guest, validate = self._guest, self._settings.validate
        self._in_epoch = False
        guest.end_pass(epoch)
        if validate is not None:
            guest.begin("eval", 1)
            guest.begin_batch("eval", 0)
            guest.end_batch("eval", 0, _outcome(self._validate(validate), None))
            guest.end("eval")
        guest.end_epoch(epoch)

    def _validate(self, validate: Callable[[], Mapping[str, Any]]) -> dict[str, Any]:
        """In a graph, other code sees the weights through a checkpoint, so one is written first."""
        graph, step = self._graph, None
        if graph is not None and self._global_step is not None:
            graph.write()
            step = self._session.run(self._global_step)
            with self._session.graph.as_default():
                self._stop |= save_now(self._session, changed=graph.writes > self._saved_writes)
            self._saved_writes = graph.writes
        values = validate()
        if not isinstance(values, Mapping):
            raise TypeError(f'validate must return {{"loss": ..., ...}}, but gave {values!r}.')
        if step is not None and values.get("global_step", step) < step:
            raise ValueError(
                f"validate scored the weights of step {values['global_step']}, but training is at "
                f"step {step}. It reads checkpoints, so let this process save them: set "
                "save_checkpoints_steps or save_checkpoints_secs, and evaluate the same model_dir."
            )
        self._from_graph(rare=True)
        return dict(values)

    def end(self, session: Session) -> None:
        writes = self._graph.writes if self._graph else 0
        with self._events(rare=True):
            # An epoch that the end of the input cut off before its first step has no results.
            if self._in_epoch and self._steps_in_epoch:
                self._end_epoch(self._place()[0])
            self._guest.end(self._phase)
        if self._graph is not None and self._graph.writes > writes:
            save_after_end(session)
        self._guest.release()


def _outcome(values: dict[str, Any], size: int | None) -> Outcome:
    losses = [np.mean(values.pop("loss"))] if "loss" in values else []
    arrays = {name: np.asarray(value) for name, value in values.items()}
    metrics = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    return Outcome(size, losses, metrics, outputs=metrics)


def _only(objects: Iterable[object], kinds: tuple[type, ...]) -> object:
    found = [item for item in objects if isinstance(item, kinds)]
    return found[0] if len(found) == 1 else None


def _loss_of_graph() -> tf.Tensor:
    with contextlib.suppress(KeyError):
        named = v1.get_default_graph().get_tensor_by_name("loss:0")
        if named.dtype.is_floating:
            return named
    if collected := v1.get_collection(v1.GraphKeys.LOSSES):
        return collected[-1]  # where an Estimator puts its spec's loss
    raise ValueError(
        'The graph has no tensor named "loss" and nothing in tf.GraphKeys.LOSSES. Pass '
        "as_hook(..., loss=tensor), or loss=None if the callbacks need none."
    )
