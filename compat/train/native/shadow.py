"""The graph that hooks see while the steps themselves are native."""

from __future__ import annotations

import collections
import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from compat.runtime.internals import callbacks as internals
from compat.runtime.internals import execution, training
from compat.train.native.variables import (
    Copy,
    Live,
    name_of,
    short_name_of,
    sole_handle,
    the_one_named,
)

v1 = tf.compat.v1

_OP_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/>]*")
_LATER_OUTPUT = re.compile(r"(?<!^IteratorGetNext):[1-9]\d*$")
_VARIABLES = (v1.GraphKeys.GLOBAL_VARIABLES, v1.GraphKeys.TRAINABLE_VARIABLES)


class ShadowGraph(tf.Graph):
    """Holds a global step, stand-ins for live variables, and what hooks build on them.

    Hooks look tensors up before any step has run, so a name that it lacks becomes a placeholder
    for the step's value of that name. Stand-ins and a `Saver` are built when first asked for.

    Attributes:
        named: The step value that each such placeholder stands for, by the placeholder's name.
        live: The live variable behind each stand-in, by the stand-in's id.
        bindings: Pairs of a tensor and the live handle that it stands for.
        copies: By such a tensor's name, the copy that it is bound to for want of a live handle.
    """

    def __init__(self, find_variables: Callable[[], list[Any]] = list) -> None:
        super().__init__()
        self._find_variables = find_variables
        self._has_saver = False
        self.named: dict[str, str] = {}
        self.live: dict[int, Any] = {}
        self.bindings: list[tuple[tf.Tensor, Any]] = []
        self.copies: dict[str, Copy] = {}
        self._stand_ins: dict[str, Any] = {}
        self._read_by: dict[str, Live] = {}
        self._initializers: list[tuple[tf.Variable, tf.Operation]] = []

    def mirror(self, variable: Live, name: str, keys: list[str] | None = None) -> Any:
        """Adds a graph variable that is the live one. Running its initializer changes nothing."""
        dtype, shape = tf.as_dtype(variable.dtype), tf.TensorShape(variable.shape)
        name = re.sub(r"[^\w./-]|^[_/-]", "x", name, flags=re.ASCII)
        with self._open():
            source = v1.placeholder(tf.resource, (), name="compat_live")
            value = tf.raw_ops.ReadVariableOp(resource=source, dtype=dtype)
            value.set_shape(shape)
            trainable = bool(variable.trainable) and dtype.is_floating
            stand_in = v1.Variable(
                value, trainable=trainable, collections=keys, name=name, use_resource=True
            )
        if (handle := sole_handle(variable)) is None:
            copy = self.copies[source.name] = self.copies[stand_in.handle.name] = Copy(variable)
            handle = copy.buffer.handle
        self.bindings += [(source, handle), (stand_in.handle, handle)]
        self.live[id(stand_in)] = self._read_by[super().as_graph_element(stand_in).name] = variable
        self._stand_ins[stand_in.name] = stand_in
        self._initializers.append((stand_in, stand_in.initializer))
        stand_in.__class__ = _hashable(stand_in.__class__)
        # These look at the mode, and a hook that has built nothing is called in eager mode.
        stand_in.load = self._as_default_during(stand_in.load)
        stand_in.eval = self._as_default_during(stand_in.eval)
        stand_in.numpy = variable.numpy
        return stand_in

    def _as_default_during(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def in_graph_mode(*args: Any, **kwargs: Any) -> Any:
            with self.as_default():
                return method(*args, **kwargs)

        return in_graph_mode

    def live_behind(self, element: object) -> Live | None:
        """The variable that a stand-in, or the tensor that reads it, stands for."""
        if tf.is_symbolic_tensor(element):
            return self._read_by.get(getattr(element, "name", ""))
        return self.live.get(id(element))

    def redirected(self) -> list[tf.Variable]:
        """The stand-ins that have been given other initializers, as by `init_from_checkpoint`."""
        return [stand_in for stand_in, own in self._initializers if stand_in.initializer is not own]

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        if name in _VARIABLES:
            self._mirror_all()
            if scope is not None and not super().get_collection(name, scope):
                listed = super().get_collection(name)
                return [v for v in listed if any(re.match(scope, n) for n in self._aliases(v))]
        elif name == internals.VARIABLE_STORE and not super().get_collection(name):
            self._add_variable_store()
        elif name == v1.GraphKeys.SAVERS and self.finalized and not self._has_saver:
            self._has_saver = True
            if not super().get_collection(name):
                with self._open():
                    self.add_to_collection(name, v1.train.Saver())
        return super().get_collection(name, scope)

    def own_variables(self) -> list[Any]:
        """The global variables that hooks have made."""
        listed = super().get_collection(v1.GraphKeys.GLOBAL_VARIABLES)
        return [variable for variable in listed if id(variable) not in self.live]

    def _aliases(self, stand_in: tf.Variable) -> list[str]:
        """Its path, and the ends of that which still name a layer."""
        parts = name_of(self.live.get(id(stand_in), stand_in)).split("/")
        return ["/".join(parts[start:]) for start in range(max(len(parts) - 1, 1))]

    def _add_variable_store(self) -> None:
        self._mirror_all()
        by_alias = collections.defaultdict(list)
        for stand_in in self._stand_ins.values():
            short = short_name_of(self.live[id(stand_in)])
            for alias in self._aliases(stand_in):
                if len(alias) <= len(short):
                    by_alias[alias].append(stand_in)
        weights = {name: found[0] for name, found in by_alias.items() if len(found) == 1}
        weights.pop("Variable", None)
        with self._open():
            self.add_to_collection(internals.VARIABLE_STORE, internals.variable_store(weights))

    def _mirror_all(self) -> None:
        mirrored = {id(variable) for variable in self.live.values()}
        variables = self._find_variables()
        uses = collections.Counter(map(short_name_of, variables))
        for variable in variables:
            if id(variable) not in mirrored:
                short = short_name_of(variable)
                self.mirror(variable, short if uses[short] == 1 else name_of(variable))

    def _stand_in_named(self, name: str) -> tf.Variable | None:
        variable = the_one_named(name, self._find_variables()) if "/" in name else None
        if variable is None:  # A lone word, such as "scale", may well mean a value of the step.
            variable = next((v for v in self._find_variables() if name_of(v) == name), None)
        if variable is None:
            return None
        self._mirror_all()
        return next(s for s in self._stand_ins.values() if self.live[id(s)] is variable)

    def built(self, name: str) -> Any:
        """The stand-in, or what a hook has built, that has this name. None for a step's value."""
        bare = name.removesuffix(":0")
        if f"{bare}:0" in self.named:
            return None
        if f"{bare}:0" in self._stand_ins:
            return self._stand_ins[f"{bare}:0"]
        try:
            return super().as_graph_element(name)
        except (KeyError, ValueError):
            return None

    def as_graph_element(
        self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True
    ) -> Any:
        if isinstance(obj, str) and allow_tensor and not _LATER_OUTPUT.search(obj):
            name, obj = obj.removesuffix(":0"), self.built(obj)
            if obj is None:
                obj = self._stand_in_named(name)
            if obj is None:
                known = (tensor for tensor, value in self.named.items() if value == name)
                obj = next(known, None) or self._placeholder_for(name)
        return super().as_graph_element(obj, allow_tensor, allow_operation)

    def _placeholder_for(self, name: str) -> tf.Tensor:
        with self._open():
            op_name = name if _OP_NAME.fullmatch(name) else "compat_value"
            placeholder = v1.placeholder(tf.float32, name=op_name)
        self.named[placeholder.name] = name
        return placeholder

    @contextlib.contextmanager
    def _open(self) -> Iterator[None]:
        finalized = self.finalized
        execution.unfinalize(self)
        try:
            with self.as_default(), self.name_scope(None), self.control_dependencies(None):
                yield
        finally:
            if finalized:
                self.finalize()


@functools.cache
def _hashable(kind: type) -> type:
    """A graph's variable can be a key of a `feed_dict`, but TensorFlow's only in graph mode."""
    return type(kind.__name__, (kind,), {"__hash__": lambda self: id(self)})


class HookScopes:
    """Says in what mode each hook is called. The shadow graph is the default graph in both.

    A hook that builds ops in `begin`, or that is TensorFlow's own, is called in graph mode as it
    was written to be. Any other is called in eager mode, so that it can use live variables.
    """

    def __init__(self, graph: ShadowGraph) -> None:
        self._graph = graph
        self._graph_mode: set[int] = set()

    def begin(self, hook: Any) -> None:
        graph = self._graph
        before = graph.version - len(graph.named)
        with graph.as_default():
            hook.begin()
        bases = [cls for cls in type(hook).__mro__ if cls is not training.StockHook]
        stock = any(cls.__module__.startswith("tensorflow.") for cls in bases)
        if stock or graph.version - len(graph.named) > before:
            self._graph_mode.add(id(hook))

    def __call__(self, hook: Any) -> contextlib.AbstractContextManager[Any]:
        return self._graph.as_default() if id(hook) in self._graph_mode else self

    def __enter__(self) -> None:
        training.default_graphs().append(self._graph)

    def __exit__(self, *exception: Any) -> None:
        training.default_graphs().pop()
