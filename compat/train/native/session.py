"""The session that hooks are given when steps are native."""

from __future__ import annotations

import contextlib
import inspect
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np
import tensorflow as tf

from compat.runtime import Session, structure, tracing
from compat.runtime.internals import callbacks as internals
from compat.runtime.internals import execution
from compat.runtime.lowering.pruning import needed_ops
from compat.train.native.exposing import Exposed, without_static_shape
from compat.train.native.feeding import Feeding, declared
from compat.train.native.global_step import GlobalStep
from compat.train.native.shadow import ShadowGraph
from compat.train.native.state import NativeState
from compat.train.native.traces import Traces
from compat.train.native.variables import (
    Copy,
    Live,
    is_variable,
    name_of,
    sole_handle,
    the_one_named,
)


class UnknownNameError(ValueError, KeyError):
    """A name was fetched that the step does not offer."""

    __str__ = ValueError.__str__


class _Needs(NamedTuple):
    """What an element of the shadow graph depends on, and which of the copies it may change."""

    placeholders: list[tf.Tensor]
    copies: set[Copy]
    written: set[Copy]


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
        self.feeding = Feeding(state.variables)
        self._needs: dict[str, _Needs] = {}
        self._by_name: dict[str, Live] = {}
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
        try:
            return self._run_step(fetches, feed_dict, options, run_metadata)
        finally:
            self.feeding.undo()

    def _run_step(
        self, fetches: list[Any], feed_dict: Any, options: Any, run_metadata: Any
    ) -> list[Any]:
        arguments, graph_feeds = self.feed_step(feed_dict)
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
        try:
            with (exposed := Exposed()):
                result = self._call_step(step, self.feed_step(feed_dict)[0] if feed_dict else {})
        finally:
            self.feeding.undo()
        named = type(result) is dict or isinstance(result, Mapping)  # the first test is quicker
        self.finish_step(result if named else {}, exposed)
        return result

    def feed_step(self, feed_dict: Any) -> tuple[dict[str, Any], dict[Any, Any]]:
        """Feeds keys that are variables. Returns the feeds by name, and those of hooks' ops."""
        arguments, graph_feeds = self._split(feed_dict)
        for key in list(graph_feeds):
            element = self._graph.built(key) if isinstance(key, str) else key
            element = element.deref() if hasattr(element, "deref") else element
            variable = self._graph.live_behind(element)
            if variable is None and is_variable(element) and not self._is_in_graph(element):
                variable = element
            if variable is not None:
                self.feeding.feed(variable, graph_feeds.pop(key))
            elif getattr(element, "graph", self._graph) is not self._graph:
                raise ValueError(
                    f"{element.name} is fed, but belongs to a graph that this session does not "
                    "run. Declare the value with compat.train.feedable, and feed it by name."
                )
        return arguments, graph_feeds

    def _call_step(self, step: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        if arguments:
            held = [n for n in arguments if self.feeding.has_targets(n) and not _takes(step, n)]
            for name in held:
                for variable in self.feeding.targets(name):
                    self.feeding.feed(variable, arguments[name])
            arguments = _arguments_for(step, {k: v for k, v in arguments.items() if k not in held})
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
                names += [
                    self._graph.named[tensor.name] for tensor in self._needs_of(leaf).placeholders
                ]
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
        copies: set[Copy] = set()
        written: set[Copy] = set()
        for index, given in enumerate(leaves):
            leaf = self._element_or_name(given) if isinstance(given, str) else given
            try:
                value = self._live_value(leaf, arguments)
                if value is _IN_GRAPH:
                    in_graph[index] = leaf
                    needs = self._needs_of(self._graph.as_graph_element(leaf))
                    copies |= needs.copies
                    written |= needs.written
                    for tensor in needs.placeholders:
                        feeds[tensor] = self._named(self._graph.named[tensor.name])
            except Exception as error:
                error._compat_fetch = given  # type: ignore[attr-defined]
                raise
            values.append(value)
        if in_graph:
            for tensor, handle in self._graph.bindings[self._bound :]:
                self._shadow._local().bind(tensor, handle)
                self._bound += 1
            for copy in copies:
                copy.pull()
            with self.global_step.in_variable():
                for index, value in self._shadow.run(in_graph, feeds).items():
                    values[index] = value
            for copy in written:
                copy.push()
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
            return _IN_GRAPH if self._is_in_graph(live) else _to_numpy(live)
        if callable(leaf):
            return _to_numpy(leaf(**_arguments_for(leaf, arguments)))
        if isinstance(leaf, tf.Operation):
            return _IN_GRAPH
        raise TypeError(
            f"Fetch argument {leaf!r} has invalid type {type(leaf)!r}. With native steps, fetch a "
            "callable, a variable, or the name of a value that the step returns or exposes."
        )

    @staticmethod
    def _is_in_graph(variable: Live) -> bool:
        if isinstance(variable, tf.Variable) and not hasattr(type(variable), "handle"):
            return True  # a reference variable
        return tf.is_symbolic_tensor(sole_handle(variable))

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
        if name not in self._by_name:
            variables = self.state.variables()
            found = the_one_named(name, variables)
            found = next(iter(declared(name)), None) if found is None else found
            if found is None or name in without_static_shape:
                self._refuse(name, variables)
            self._by_name[name] = found
        return _to_numpy(self._by_name[name])

    def _refuse(self, name: str, variables: list[Live]) -> NoReturn:
        if name in without_static_shape:
            raise UnknownNameError(
                f"The step has no value named {name!r}. Under XLA, expose needs a static shape. "
                "Return the tensor in the step's dictionary instead."
            )
        offered = sorted({*map(str, self.returned), *self._exposed.names(), *self._offered})
        offered += ["global_step", *map(name_of, variables[:20])]
        raise UnknownNameError(
            f"The step has no value named {name!r}. On offer: {', '.join(offered)}. To add one, "
            "return it in a dictionary from the step, or call compat.train.expose(name, tensor)."
        )

    def _needs_of(self, element: tf.Tensor | tf.Operation) -> _Needs:
        if element.graph is not self._graph:
            raise ValueError(
                f"{element.name} belongs to a graph that this session does not run. Open the "
                "session inside `with graph.as_default():`, or fetch the step's value by name."
            )
        if element.name not in self._needs:
            ops, copies = needed_ops([element], ()), self._graph.copies
            outputs = [tensor for op in ops for tensor in op.outputs]
            changed = (tensor for op in ops if op.type not in _READS for tensor in op.inputs)
            self._needs[element.name] = _Needs(
                [tensor for tensor in outputs if tensor.name in self._graph.named],
                {copies[tensor.name] for tensor in outputs if tensor.name in copies},
                {copies[tensor.name] for tensor in changed if tensor.name in copies},
            )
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
_READS = ("ReadVariableOp", "ResourceGather", "VarIsInitializedOp", "VariableShape")


def _takes(step: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(step).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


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
