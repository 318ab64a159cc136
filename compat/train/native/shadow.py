"""The graph that hooks see while the steps themselves are native."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from compat.runtime.internals import execution, training
from compat.train.native.variables import name_of

v1 = tf.compat.v1

_OP_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/>]*")


class ShadowGraph(tf.Graph):
    """Holds a global step, stand-ins for live variables, and what hooks build on them.

    Hooks look tensors up before any step has run, so a name that it lacks becomes a placeholder
    for the step's value of that name. Stand-ins and a `Saver` are built when first asked for.

    Attributes:
        named: The step value that each such placeholder stands for, by the placeholder's name.
        live: The live variable behind each stand-in, by the stand-in's id.
        bindings: Pairs of a tensor and the live handle that it stands for.
    """

    def __init__(self, find_variables: Callable[[], list[Any]] = list) -> None:
        super().__init__()
        self._find_variables = find_variables
        self._has_saver = False
        self.named: dict[str, str] = {}
        self.live: dict[int, Any] = {}
        self.bindings: list[tuple[tf.Tensor, Any]] = []
        self._stand_ins: dict[str, Any] = {}

    def mirror(self, variable: Any, name: str | None = None, keys: Any = None) -> Any:
        """Adds a graph variable that is the live one. Running its initializer changes nothing."""
        dtype, shape = tf.as_dtype(variable.dtype), tf.TensorShape(variable.shape)
        name = re.sub(r"[^\w./-]|^[_/-]", "x", name or name_of(variable), flags=re.ASCII)
        with self._open():
            source = v1.placeholder(tf.resource, (), name="compat_live")
            value = tf.raw_ops.ReadVariableOp(resource=source, dtype=dtype)
            value.set_shape(shape)
            trainable = bool(variable.trainable) and dtype.is_floating
            stand_in = v1.Variable(
                value, trainable=trainable, collections=keys, name=name, use_resource=True
            )
        self.bindings += [(source, variable.handle), (stand_in.handle, variable.handle)]
        self.live[id(stand_in)] = variable
        self._stand_ins[stand_in.name] = stand_in
        return stand_in

    def get_collection(self, name: str, scope: str | None = None) -> list[Any]:
        if name in (v1.GraphKeys.GLOBAL_VARIABLES, v1.GraphKeys.TRAINABLE_VARIABLES):
            self._mirror_all()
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

    def _mirror_all(self) -> None:
        mirrored = {id(variable) for variable in self.live.values()}
        for variable in self._find_variables():
            if id(variable) not in mirrored:
                self.mirror(variable)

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
        if isinstance(obj, str) and allow_tensor and not re.search(r":[1-9]\d*$", obj):
            name, obj = obj.removesuffix(":0"), self.built(obj)
            if obj is None and any(
                name_of(variable) == name for variable in self._find_variables()
            ):
                self._mirror_all()
                obj = self.built(name)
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
