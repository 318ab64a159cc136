"""Picks ops and tensors by name or by a test, and views a set of ops from outside."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import tensorflow as tf

Pattern: TypeAlias = str | re.Pattern[str]
Ops: TypeAlias = tf.Graph | tf.Operation | Iterable[tf.Operation]
Tensors: TypeAlias = tf.Graph | tf.Tensor | Iterable[tf.Tensor]
_Element = TypeVar("_Element", tf.Operation, tf.Tensor)


def make_list_of_op(ops: Ops) -> list[tf.Operation]:
    return ops.get_operations() if isinstance(ops, tf.Graph) else _listed(ops, tf.Operation)


def make_list_of_t(ts: Tensors) -> list[tf.Tensor]:
    return get_tensors(ts) if isinstance(ts, tf.Graph) else _listed(ts, tf.Tensor)


def _listed(given: Any, kind: type[_Element]) -> list[_Element]:
    listed = _members(given)
    for item in listed:
        if not isinstance(item, kind):
            raise TypeError(f"Expected a tf.{kind.__name__} or several, given: {item!r}.")
    return listed


def _members(given: Any) -> list[Any]:
    return [given] if tf.is_tensor(given) or not isinstance(given, Iterable) else list(given)


def get_tensors(graph: Ops) -> list[tf.Tensor]:
    return [tensor for op in make_list_of_op(graph) for tensor in op.outputs]


def get_generating_ops(ts: Tensors) -> list[tf.Operation]:
    return [tensor.op for tensor in make_list_of_t(ts)]


def get_consuming_ops(ts: Tensors) -> list[tf.Operation]:
    return list(dict.fromkeys(op for tensor in make_list_of_t(ts) for op in tensor.consumers()))


def filter_ops(
    ops: Ops, positive_filter: Callable[[tf.Operation], Any] | bool
) -> list[tf.Operation]:
    return _kept(make_list_of_op(ops), positive_filter)


def filter_ts(ops: Ops, positive_filter: Callable[[tf.Tensor], Any] | bool) -> list[tf.Tensor]:
    """Returns the inputs and then the outputs of `ops` that pass. `True` passes all."""
    ops = make_list_of_op(ops)
    touched = [tensor for op in ops for tensor in op.inputs] + get_tensors(ops)
    return _kept(_distinct(touched), positive_filter)


def _kept(elements: list[_Element], test: Any) -> list[_Element]:
    return [element for element in elements if test is True or test(element)]


def _distinct(elements: Iterable[_Element]) -> list[_Element]:
    return list({id(element): element for element in elements}.values())


def filter_ops_from_regex(ops: Ops, regex: Pattern) -> list[tf.Operation]:
    return filter_ops(ops, lambda op: re.search(regex, op.name))


def filter_ts_from_regex(ops: Ops, regex: Pattern) -> list[tf.Tensor]:
    return filter_ts(ops, lambda tensor: re.search(regex, tensor.name))


def get_name_scope_ops(ops: Ops, scope: str) -> list[tf.Operation]:
    return filter_ops_from_regex(ops, f"^{scope.removesuffix('/')}(/.*)?$")


def _selected(
    choices: Iterable[Any],
    kind: type[_Element],
    graph: tf.Graph | None,
    search: Callable[[Ops, Pattern], list[_Element]],
) -> list[_Element]:
    found = []
    for choice in choices:
        if not isinstance(choice, str | re.Pattern):
            found += [member for member in _members(choice) if isinstance(member, kind)]
        elif graph is None:
            raise ValueError(f"To select by the pattern {choice!r}, pass graph= too.")
        else:
            found += search(graph, choice)
    return _distinct(found)


def select_ops(
    *args: Pattern | Ops,
    graph: tf.Graph | None = None,
    positive_filter: Callable[[tf.Operation], Any] | None = None,
) -> list[tf.Operation]:
    """Returns the given ops, and those of `graph` whose names match the given patterns."""
    found = _selected(args, tf.Operation, graph, filter_ops_from_regex)
    return _kept(found, positive_filter or True)


def select_ts(
    *args: Pattern | Tensors,
    graph: tf.Graph | None = None,
    positive_filter: Callable[[tf.Tensor], Any] | None = None,
) -> list[tf.Tensor]:
    """Returns the given tensors, and those of `graph` whose names match the given patterns."""
    return _kept(_selected(args, tf.Tensor, graph, filter_ts_from_regex), positive_filter or True)


class SubGraphView:
    """Some ops, with the `inputs` that they take from others and the `outputs` that they offer."""

    def __init__(self, inside_ops: Ops = (), passthrough_ts: Iterable[tf.Tensor] = ()) -> None:
        self.ops = _distinct(make_list_of_op(inside_ops))
        inside = set(self.ops)
        taken = _distinct(tensor for op in self.ops for tensor in op.inputs)
        touched = {id(tensor) for tensor in filter_ts(self.ops, True)}
        self.passthroughs = [t for t in make_list_of_t(passthrough_ts) if id(t) not in touched]
        self.inputs = [tensor for tensor in taken if tensor.op not in inside] + self.passthroughs
        self.outputs = [
            tensor
            for tensor in get_tensors(self.ops)
            if not tensor.consumers() or not inside.issuperset(tensor.consumers())
        ] + self.passthroughs

    def __iter__(self) -> Iterator[tf.Operation]:
        return iter(self.ops)

    def __bool__(self) -> bool:
        return bool(self.ops or self.passthroughs)

    @property
    def graph(self) -> tf.Graph | None:
        return next((element.graph for element in (*self.ops, *self.passthroughs)), None)

    def input_index(self, t: tf.Tensor) -> int:
        return [tensor.name for tensor in self.inputs].index(t.name)

    def output_index(self, t: tf.Tensor) -> int:
        return [tensor.name for tensor in self.outputs].index(t.name)

    def remap(
        self,
        new_input_indices: Sequence[int] | None = None,
        new_output_indices: Sequence[int] | None = None,
    ) -> SubGraphView:
        """Returns a view with only these of the inputs and outputs, in this order."""
        view = copy.copy(self)
        if new_input_indices is not None:
            view.inputs = [self.inputs[index] for index in new_input_indices]
        if new_output_indices is not None:
            view.outputs = [self.outputs[index] for index in new_output_indices]
        return view

    def remap_inputs(self, new_input_indices: Sequence[int]) -> SubGraphView:
        return self.remap(new_input_indices)

    def remap_outputs(self, new_output_indices: Sequence[int]) -> SubGraphView:
        return self.remap(None, new_output_indices)


Viewable: TypeAlias = SubGraphView | Pattern | Ops | Tensors


def make_view(*args: Viewable, graph: tf.Graph | None = None) -> SubGraphView:
    """Returns a view of the given ops and tensors, and of the ops that match a pattern."""
    if len(args) == 1 and isinstance(args[0], SubGraphView):
        return args[0]
    choices = [arg.get_operations() if isinstance(arg, tf.Graph) else arg for arg in args]
    tensors = select_ts(*(c for c in choices if not isinstance(c, str | re.Pattern)))
    return SubGraphView(select_ops(*choices, graph=graph), tensors)


def make_view_from_scope(scope: str, graph: tf.Graph) -> SubGraphView:
    return SubGraphView(get_name_scope_ops(graph, scope))
