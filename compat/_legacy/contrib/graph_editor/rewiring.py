"""Changes where ops take their inputs from. It must come before a session has run them."""

from __future__ import annotations

from collections.abc import Iterable

import tensorflow as tf

from compat._legacy.contrib.graph_editor.selection import (
    Ops,
    SubGraphView,
    Tensors,
    Viewable,
    make_list_of_op,
    make_list_of_t,
    make_view,
)
from compat.runtime.internals import graph_edits

_Views = tuple[SubGraphView, SubGraphView]


def _pairs(ts0: Tensors, ts1: Tensors) -> list[tuple[tf.Tensor, tf.Tensor]]:
    first, second = make_list_of_t(ts0), make_list_of_t(ts1)
    if len(first) != len(second):
        raise ValueError(f"Cannot pair {len(first)} tensors with {len(second)}.")
    for a, b in zip(first, second):
        if not (b.dtype.is_compatible_with(a.dtype) and b.shape.is_compatible_with(a.shape)):
            raise ValueError(f"{a} cannot take the place of {b}: the dtypes or shapes differ.")
    return list(zip(first, second))


def _rewire(
    pairs: Iterable[tuple[tf.Tensor, tf.Tensor]], can_modify: Ops | None, cannot_modify: Ops | None
) -> int:
    allowed = None if can_modify is None else set(make_list_of_op(can_modify))
    barred = set(() if cannot_modify is None else make_list_of_op(cannot_modify))
    changes = [
        (op, index, new)
        for new, old in pairs
        for op in dict.fromkeys(old.consumers())
        if new is not old and op not in barred and (allowed is None or op in allowed)
        for index, tensor in enumerate(op.inputs)
        if tensor is old
    ]
    for change in changes:
        graph_edits.set_input(*change)
    return len(changes)


def reroute_ts(
    ts0: Tensors, ts1: Tensors, can_modify: Ops | None = None, cannot_modify: Ops | None = None
) -> int:
    """Gives the users of each of `ts1` its partner in `ts0`. Returns how many inputs changed."""
    return _rewire(_pairs(ts0, ts1), can_modify, cannot_modify)


def swap_ts(
    ts0: Tensors, ts1: Tensors, can_modify: Ops | None = None, cannot_modify: Ops | None = None
) -> int:
    """Gives the users of each tensor its partner. Returns how many inputs changed."""
    pairs = _pairs(ts0, ts1)
    return _rewire([*pairs, *((b, a) for a, b in pairs)], can_modify, cannot_modify)


def reroute_inputs(sgv0: Viewable, sgv1: Viewable) -> _Views:
    first, second = make_view(sgv0), make_view(sgv1)
    reroute_ts(first.inputs, second.inputs, can_modify=first.ops + second.ops)
    second.inputs = list(first.inputs)
    return first, second


def swap_inputs(sgv0: Viewable, sgv1: Viewable) -> _Views:
    first, second = make_view(sgv0), make_view(sgv1)
    swap_ts(first.inputs, second.inputs, can_modify=first.ops + second.ops)
    first.inputs, second.inputs = second.inputs, first.inputs
    return first, second


def reroute_outputs(sgv0: Viewable, sgv1: Viewable) -> _Views:
    first, second = make_view(sgv0), make_view(sgv1)
    reroute_ts(first.outputs, second.outputs, cannot_modify=first.ops + second.ops)
    return first, second


def swap_outputs(sgv0: Viewable, sgv1: Viewable) -> _Views:
    first, second = make_view(sgv0), make_view(sgv1)
    swap_ts(first.outputs, second.outputs, cannot_modify=first.ops + second.ops)
    return first, second


def connect(sgv0: Viewable, sgv1: Viewable) -> _Views:
    """Makes the outputs of the first the inputs of the second."""
    first, second = make_view(sgv0), make_view(sgv1)
    reroute_ts(first.outputs, second.inputs, can_modify=second.ops)
    second.inputs = list(first.outputs)
    return first, second


def add_control_inputs(op: tf.Operation, cops: Ops) -> None:
    added = make_list_of_op(cops)
    if present := [control.name for control in added if control in op.control_inputs]:
        raise ValueError(f"{op.name} already waits for {present}.")
    graph_edits.set_control_inputs(op, [*op.control_inputs, *added])


def remove_control_inputs(op: tf.Operation, cops: Ops) -> None:
    removed = make_list_of_op(cops)
    if absent := [control.name for control in removed if control not in op.control_inputs]:
        raise ValueError(f"{op.name} does not wait for {absent}.")
    graph_edits.set_control_inputs(op, (c for c in op.control_inputs if c not in removed))
