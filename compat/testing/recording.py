"""A hook and callbacks that write down what they are told."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import keras
import tensorflow as tf

from compat._types import Fetch
from compat.callbacks.callback import EVENTS, Callback, Logs
from compat.runtime import Session
from compat.train import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from compat.train.native.shadow import ShadowGraph
from compat.train.native.variables import is_variable

v1 = tf.compat.v1


class RecordingHook(SessionRunHook):
    """Records the calls that it gets, and some values at each step, under any loop.

    Variables are read once the step is over, so that they do not race with its updates. A hook that
    is used again adds to its record.

    Args:
        fetches: A name, a list of names, or a dict from labels to names or anything else that a
            hook can fetch. A name is `global_step`, a variable's name or its ending, a tensor's
            name, or one that a native step offers. In a graph with no tensor of that name, `loss`
            is the last of `tf.GraphKeys.LOSSES`, which is an Estimator's loss.

    Attributes:
        events: The name of each method called, in order.
        steps: For each finished step, the values by label.

    Raises:
        TypeError: A list holds something other than names.

    Examples:
        >>> from compat import testing, train
        >>> hook, losses = testing.RecordingHook("loss"), iter([2.0, 1.0])
        >>> with train.MonitoredSession(hooks=[hook]) as session:
        ...     last = session.run_until_stop(lambda: {"loss": next(losses)}, max_runs=2)
        >>> testing.assert_runs_match([2.0, 1.0], hook)
        >>> hook.events[-3:]
        ['before_run', 'after_run', 'end']
    """

    def __init__(self, fetches: str | Iterable[str] | Mapping[str, Any] = ()) -> None:
        if isinstance(fetches, str):
            fetches = [fetches]
        if not isinstance(fetches, Mapping):
            names = list(fetches) if isinstance(fetches, (list, tuple, set)) else [fetches]
            if not all(isinstance(name, str) for name in names):
                raise TypeError(f"Got {fetches!r}. Pass names, or a dict such as {{'loss': loss}}.")
            fetches = {str(name): name for name in names}
        self.events: list[str] = []
        self.steps: list[dict[str, Any]] = []
        self._fetches = dict(fetches)
        self._during: dict[str, Any] = {}
        self._after: dict[str, Any] = {}

    def begin(self) -> None:
        self.events.append("begin")
        found = {label: _resolve(fetch) for label, fetch in self._fetches.items()}
        self._after = {label: fetch for label, fetch in found.items() if is_variable(fetch)}
        self._during = {label: found[label] for label in found if label not in self._after}

    def after_create_session(self, session: Session, coord: tf.train.Coordinator) -> None:
        self.events.append("after_create_session")

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self.events.append("before_run")
        return SessionRunArgs(self._during) if self._during else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self.events.append("after_run")
        values = dict(run_values.results or {})
        if self._after:
            values.update(run_context.session.run(self._after))
        self.steps.append({label: copy.deepcopy(values[label]) for label in self._fetches})

    def end(self, session: Session) -> None:
        self.events.append("end")


def _resolve(fetch: Fetch) -> Fetch:
    if not isinstance(fetch, str):
        return fetch
    graph, name = v1.get_default_graph(), fetch.removesuffix(":0")
    variables = {
        variable.name.removesuffix(":0"): variable
        for variable in graph.get_collection(v1.GraphKeys.GLOBAL_VARIABLES)
    }
    if name in variables:
        return variables[name]
    endings = [known for known in variables if known.endswith(f"/{name}")]
    native = isinstance(graph, ShadowGraph)
    if not native and (tensor := _tensor(graph, name)) is not None:
        return tensor
    if len(endings) == 1:
        return variables[endings[0]]
    if endings:
        raise ValueError(f"{fetch!r} could be any of {', '.join(endings)}. Write the name whole.")
    if native:
        return fetch
    raise ValueError(
        f"The graph has no tensor or variable named {fetch!r}. Name the tensor with "
        f"tf.identity(x, name={name!r}), or pass it in a dict. Variables: {', '.join(variables)}."
    )


def _tensor(graph: tf.Graph, name: str) -> tf.Tensor | None:
    try:
        tensor = graph.get_tensor_by_name(name if ":" in name else f"{name}:0")
    except (KeyError, ValueError):
        tensor = None
    losses = graph.get_collection(v1.GraphKeys.LOSSES)
    # An Estimator gives the name `loss` to the loss's summary, which is a string.
    if name == "loss" and losses and (tensor is None or tensor.dtype == tf.string):
        return losses[-1]
    return tensor


class _EventRecorder:
    events: list[str]
    logs: list[Any]

    def __init__(self) -> None:
        super().__init__()
        self.events, self.logs = [], []

    @property
    def steps(self) -> list[dict[str, Any]]:
        """The logs at the end of each training batch."""
        pairs = zip(self.events, self.logs)
        return [dict(logs or {}) for event, logs in pairs if event == "on_train_batch_end"]


class RecordingCallback(_EventRecorder, Callback):
    """A Paddle-style callback that records each event.

    Attributes:
        events: The name of each event, in order.
        logs: A copy of the logs that came with each.
    """


class RecordingKerasCallback(_EventRecorder, keras.callbacks.Callback):
    """`RecordingCallback` for Keras. Its `loss` is Keras's: the mean over the epoch so far."""


def _recorder(event: str) -> Callable[..., None]:
    counted = "batch" in event or "epoch" in event

    def record(self: _EventRecorder, *arguments: Any, logs: Logs | None = None) -> None:
        self.events.append(event)
        self.logs.append(copy.deepcopy(arguments[-1] if len(arguments) > counted else logs))

    return record


for _event in EVENTS:
    setattr(RecordingCallback, _event, _recorder(_event))
    _keras_event = _event.replace("_eval_", "_test_")
    setattr(RecordingKerasCallback, _keras_event, _recorder(_keras_event))
