"""The session that hooks are given when steps are native."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime import Session, structure, tracing
from compat.runtime.internals import callbacks as internals
from compat.runtime.internals import execution
from compat.runtime.lowering.pruning import needed_ops
from compat.train.native.exposing import Exposed
from compat.train.native.global_step import GlobalStep
from compat.train.native.shadow import ShadowGraph
from compat.train.native.state import NativeState
from compat.train.native.traces import Traces
from compat.train.native.variables import is_variable, name_of, variables_of


class UnknownNameError(ValueError, KeyError):
    """A name was fetched that the step does not offer."""

    __str__ = ValueError.__str__


class NativeSession(execution.SessionInterface):
    """Evaluates variables, callables, the latest step's named values, and the shadow graph."""

    runs_a_graph = False  # Its graph is no picture of the model.

    def __init__(
        self, graph: ShadowGraph, step: GlobalStep, state: NativeState, config: Any
    ) -> None:
        self._graph = graph
        self.global_step = step
        self.state = self.checkpoint_writer = state
        self.returned: Mapping[str, Any] = {}
        self._exposed = Exposed()
        self._offered: Iterable[str] = ()
        self._needs: dict[Any, list[tf.Tensor]] = {}
        self._traces: weakref.WeakKeyDictionary[Any, Traces] = weakref.WeakKeyDictionary()
        self._closed = False
        self._shadow = Session(graph=graph, config=config)
        self._bound = 0

    @property
    def graph(self) -> ShadowGraph:
        return self._graph

    @property
    def graph_def(self) -> Any:
        return self._graph.as_graph_def()

    @property
    def sess_str(self) -> str:
        return ""

    def as_default(self) -> contextlib.AbstractContextManager[Any]:
        return execution.default_session(self)

    def close(self) -> None:
        self._closed = True
        self._shadow.close()
        self._traces.clear()
        self.returned, self._exposed = {}, Exposed()

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """Evaluates `fetches` without taking a step. Callables are given the feeds by name."""
        if fetches is self.global_step.stand_in and not self._closed:
            return self.global_step.value
        if not tf.executing_eagerly():
            with execution.eager_mode():
                return self.run(fetches, feed_dict)
        arguments, graph_feeds = self._split(feed_dict)
        values = self._evaluate(structure.flatten(fetches), arguments, graph_feeds)
        return structure.pack(fetches, iter(values))

    def run_step(
        self, fetches: list[Any], feed_dict: Any, options: Any, run_metadata: Any
    ) -> list[Any]:
        """Calls the callables in `fetches[0]` as the step, and then evaluates all the rest."""
        arguments, graph_feeds = self._split(feed_dict)
        own, rest = structure.flatten(fetches[0]), structure.flatten(fetches[1:])
        steps = {index: leaf for index, leaf in enumerate(own) if callable(leaf)}
        others = [leaf for leaf in own if not callable(leaf)] + rest
        if arguments and not steps:
            raise ValueError(
                f"feed_dict names {[*arguments]}, but this run has no step to take them."
            )
        results = {}
        if steps:
            exposed = Exposed(self.names_in(others))
            with exposed, _observed(options, run_metadata):
                results = {index: self._call_step(step, arguments) for index, step in steps.items()}
            dictionaries = (result for result in results.values() if isinstance(result, Mapping))
            self.finish_step({k: v for d in dictionaries for k, v in d.items()}, exposed)
        values = iter(self._evaluate(others, {}, graph_feeds))
        leaves = [results[index] if index in steps else next(values) for index in range(len(own))]
        return structure.pack(fetches, iter(leaves + list(values)))

    def take_step(self, step: Callable[..., Any], feed_dict: Any) -> Any:
        """Calls a step of which no hook wants anything, and returns its result."""
        with (exposed := Exposed()):
            result = self._call_step(step, self._split(feed_dict)[0] if feed_dict else {})
        named = type(result) is dict or isinstance(result, Mapping)  # the first test is quicker
        self.finish_step(result if named else {}, exposed)
        return result

    def _call_step(self, step: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        if arguments:
            arguments = _arguments_for(step, arguments)
        if type(step) is not internals.Function:
            return step(**arguments)
        if (traces := self._traces.get(step)) is None:
            traces = self._traces[step] = Traces()
        return traces.call(step, (), arguments)

    def finish_step(
        self, returned: Mapping[str, Any], exposed: Exposed, offered: Iterable[str] = ()
    ) -> None:
        self.returned, self._exposed, self._offered = returned, exposed, offered
        self.global_step.advance()

    def names_in(self, leaves: list[Any]) -> list[str]:
        """The step values that evaluating these needs."""
        names = []
        for leaf in leaves:
            if isinstance(leaf, str):
                leaf = self._element_or_name(leaf)
            if isinstance(leaf, str):
                names.append(leaf)
            elif isinstance(leaf, tf.Operation) or tf.is_symbolic_tensor(leaf):
                names += [self._graph.named[tensor.name] for tensor in self._placeholders(leaf)]
        return names

    def part_at_fault(
        self, error: Exception, fetches: list[Any], feed_keys: list[Any]
    ) -> str | None:
        culprit = getattr(error, "_compat_fetch", None)
        if any(leaf is culprit for leaf in fetches):
            return "fetch"
        unexpected = (f"'{self._argument_name(key)}'" in str(error) for key in feed_keys)
        return "feed" if isinstance(error, TypeError) and any(unexpected) else None

    def _evaluate(
        self, leaves: list[Any], arguments: dict[str, Any], feeds: dict[Any, Any]
    ) -> list[Any]:
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        values, in_graph, feeds = [], {}, dict(feeds)
        for index, given in enumerate(leaves):
            leaf = self._element_or_name(given) if isinstance(given, str) else given
            try:
                value = self._live_value(leaf, arguments)
                if value is _IN_GRAPH:
                    in_graph[index] = leaf
                    for tensor in self._placeholders(self._graph.as_graph_element(leaf)):
                        feeds[tensor] = self._named(self._graph.named[tensor.name])
            except Exception as error:
                error._compat_fetch = given  # type: ignore[attr-defined]
                raise
            values.append(value)
        if in_graph:
            for tensor, handle in self._graph.bindings[self._bound :]:
                self._shadow._local().bind(tensor, handle)
                self._bound += 1
            with self.global_step.in_variable():
                for index, value in self._shadow.run(in_graph, feeds).items():
                    values[index] = value
        return values

    def _live_value(self, leaf: Any, arguments: dict[str, Any]) -> Any:
        if isinstance(leaf, str):
            return self._named(leaf)
        if leaf is self.global_step.stand_in:
            return self.global_step.value
        if isinstance(leaf, execution.EagerTensor):
            return leaf.numpy()
        if tf.is_symbolic_tensor(leaf):
            name = self._graph.named.get(leaf.name) if leaf.graph is self._graph else None
            return _IN_GRAPH if name is None else self._named(name)
        if is_variable(leaf):
            live = self._graph.live.get(id(leaf), leaf)
            return (
                _to_numpy(live)
                if isinstance(getattr(live, "handle", None), execution.EagerTensor)
                else _IN_GRAPH
            )
        if callable(leaf):
            return _to_numpy(leaf(**_arguments_for(leaf, arguments)))
        if isinstance(leaf, tf.Operation):
            return _IN_GRAPH
        raise TypeError(
            f"Fetch argument {leaf!r} has invalid type {type(leaf)!r}. With native steps, fetch a "
            "callable, a variable, or the name of a value that the step returns or exposes."
        )

    def _element_or_name(self, name: str) -> Any:
        """What a hook built under this name, or else the bare name of a step value."""
        element = None
        if name.removesuffix(":0") not in self.returned:
            element = self._graph.built(name)
        return name.removesuffix(":0") if element is None else element

    def _named(self, name: str) -> Any:
        value = self.returned[name] if name in self.returned else self._exposed.get(name)
        if value is not None:
            return _to_numpy(value)
        variables = {name_of(v): v for v in variables_of(self.state.checkpoint)}
        if name in variables:
            return _to_numpy(variables[name])
        offered = sorted({*map(str, self.returned), *self._exposed.names(), *self._offered})
        offered += ["global_step", *list(variables)[:20]]
        raise UnknownNameError(
            f"The step has no value named {name!r}. On offer: {', '.join(offered)}. To add one, "
            "return it in a dictionary from the step, or call compat.train.expose(name, tensor)."
        )

    def _placeholders(self, element: Any) -> list[tf.Tensor]:
        """The placeholders for step values that an element of the shadow graph depends on."""
        if element.graph is not self._graph:
            raise ValueError(
                f"{element.name} belongs to a graph that this session does not run. Open the "
                "session inside `with graph.as_default():`, or fetch the step's value by name."
            )
        if element.name not in self._needs:
            outputs = (tensor for op in needed_ops([element], ()) for tensor in op.outputs)
            self._needs[element.name] = [t for t in outputs if t.name in self._graph.named]
        return self._needs[element.name]

    def _split(self, feed_dict: Any) -> tuple[dict[str, Any], dict[Any, Any]]:
        """Separates a step's arguments from feeds of what hooks have built."""
        arguments, graph_feeds = {}, {}
        for key, value in feed_dict.items() if feed_dict else ():
            name = self._argument_name(key)
            if name is None:
                graph_feeds[key] = value
            else:
                arguments[name] = value
        return arguments, graph_feeds

    def _argument_name(self, key: Any) -> str | None:
        if not isinstance(key, str):
            return self._graph.named.get(getattr(key, "name", ""))
        built = key.endswith(":0") and self._graph.built(key) is not None
        return None if built else key.removesuffix(":0")


_IN_GRAPH = object()


def _observed(options: Any, metadata: Any) -> contextlib.AbstractContextManager[Any]:
    if options is None or not options.ByteSize():
        return contextlib.nullcontext()
    if options.timeout_in_ms > 0:
        raise NotImplementedError(
            "RunOptions.timeout_in_ms cannot interrupt a native step, which is Python code. "
            "Leave it out, or put the time limit inside the step."
        )
    return tracing.observe(options, metadata, log_placement=False)


def _arguments_for(function: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    if arguments and getattr(function, "input_signature", True) is None:
        # A tf.function would be traced again for each new Python number.
        return {k: tf.constant(v) if type(v) in (int, float) else v for k, v in arguments.items()}
    return arguments


def _to_numpy(value: Any) -> Any:
    if isinstance(value, execution.EagerTensor):
        return value.numpy()
    if isinstance(value, tf.IndexedSlices):
        return tf.convert_to_tensor(value).numpy()
    if is_variable(value):
        return np.asarray(value.numpy())[()]
    return tf.nest.map_structure(_to_numpy, value) if tf.nest.is_nested(value) else value
