"""Copies ops, within their graph or into another, with other inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.graph_editor import selection, walks
from compat._legacy.contrib.graph_editor.selection import SubGraphView, Viewable
from compat._types import Nest
from compat.runtime.internals import graph_edits

v1 = tf.compat.v1
_Replacements = Mapping[tf.Tensor, tf.Tensor]


class TransformerInfo:
    """Leads from ops and tensors to their copies, and back. Programs read the two dicts too."""

    def __init__(self) -> None:
        self._transformed_ops: dict[tf.Operation, tf.Operation] = {}
        self._transformed_ts: dict[tf.Tensor, tf.Tensor] = {}

    def transformed(self, original: Any, missing_fn: Callable[[Any], Any] | None = None) -> Any:
        """Maps a structure of ops, tensors or their names. One without a copy becomes None."""
        return _looked_up({**self._transformed_ops, **self._transformed_ts}, original, missing_fn)

    def original(self, transformed: Any, missing_fn: Callable[[Any], Any] | None = None) -> Any:
        pairs = (*self._transformed_ops.items(), *self._transformed_ts.items())
        return _looked_up({new: old for old, new in pairs}, transformed, missing_fn)


def _looked_up(table: dict[Any, Any], keys: Any, missing_fn: Callable[[Any], Any] | None) -> Any:
    table.update({key.name: value for key, value in table.items()})
    return tf.nest.map_structure(
        lambda key: table[key] if key in table else missing_fn and missing_fn(key), keys
    )


def copy(
    sgv: Viewable,
    dst_graph: tf.Graph | None = None,
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> tuple[SubGraphView, TransformerInfo]:
    """Copies the ops, with a placeholder for each of the view's inputs."""
    return _copy(selection.make_view(sgv), None, dst_graph, dst_scope, src_scope, reuse_dst_scope)


def copy_with_input_replacements(
    sgv: Viewable,
    replacement_ts: _Replacements,
    dst_graph: tf.Graph | None = None,
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> tuple[SubGraphView, TransformerInfo]:
    """Copies the ops. Inputs that are not replaced stay, or in another graph are placeholders."""
    view = selection.make_view(sgv)
    return _copy(view, replacement_ts, dst_graph, dst_scope, src_scope, reuse_dst_scope)


def _copy(
    view: SubGraphView,
    replacements: _Replacements | None,
    dst_graph: tf.Graph | None,
    dst_scope: str,
    src_scope: str,
    reuse_dst_scope: bool,
) -> tuple[SubGraphView, TransformerInfo]:
    """With None for `replacements`, every input is a placeholder."""
    info = TransformerInfo()
    graph, ops, tensors = dst_graph or view.graph, info._transformed_ops, info._transformed_ts
    if graph is None:
        return SubGraphView(), info
    if dst_scope and not reuse_dst_scope:
        dst_scope = graph.unique_name(dst_scope.removesuffix("/"))
    source, target = (scope and f"{scope.removesuffix('/')}/" for scope in (src_scope, dst_scope))
    if strays := [op.name for op in view.ops if not op.name.startswith(source)]:
        raise ValueError(f"{strays} lie outside src_scope={src_scope!r}.")

    for tensor in SubGraphView(view.ops).inputs + view.passthroughs:
        if replacements is not None and (tensor in replacements or tensor.graph is graph):
            tensors[tensor] = replacements.get(tensor, tensor)
        else:
            tensors[tensor] = _placeholder(tensor, graph, target)
    late = []
    for op in sorted(view.ops, key=graph_edits.position):
        # In a loop, and after rewiring, an input may be younger than the op.
        waiting = {i: t for i, t in enumerate(op.inputs) if t not in tensors}
        inputs = [tensors[t] if t in tensors else _placeholder(t, graph, target) for t in op.inputs]
        name = graph.unique_name(target + op.name.removeprefix(source))
        ops[op] = graph_edits.copy_op(op, graph, name, inputs)
        tensors.update(zip(op.outputs, ops[op].outputs))
        late += [(ops[op], index, tensor) for index, tensor in waiting.items()]
    for twin, index, tensor in late:
        graph_edits.set_input(twin, index, tensors[tensor])
    for op, twin in ops.items():
        controls = (ops.get(control, control) for control in op.control_inputs)
        graph_edits.set_control_inputs(twin, (c for c in controls if c.graph is graph))
    _join_collections(ops, graph)

    copied = SubGraphView([ops[op] for op in view.ops])
    copied.inputs, copied.outputs = ([tensors[t] for t in ts] for ts in (view.inputs, view.outputs))
    return copied, info


def _placeholder(like: tf.Tensor, graph: tf.Graph, scope: str) -> tf.Tensor:
    name = f"{scope}geph__{like.op.name.rpartition('/')[2]}_{like.value_index}"
    with graph.as_default():
        return v1.placeholder(like.dtype.base_dtype, like.shape, name)


def _join_collections(ops: dict[tf.Operation, tf.Operation], graph: tf.Graph) -> None:
    twins = {
        id(old): new
        for op, twin in ops.items()
        for old, new in zip((op, *op.outputs), (twin, *twin.outputs))
    }
    for source in {op.graph for op in ops}:
        for key in source.get_all_collection_keys():
            for member in source.get_collection(key):
                if id(member) in twins:
                    graph.add_to_collection(key, twins[id(member)])


def graph_replace(
    target_ts: Nest,
    replacement_ts: _Replacements,
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> Nest:
    """Returns `target_ts` as they would be, had they been computed from the replacements."""
    before = walks.get_backward_walk_ops(tf.nest.flatten(target_ts), control_inputs=True)
    replaced = selection.make_list_of_t(replacement_ts)
    affected = walks.dependents(selection.get_consuming_ops(replaced), before)
    if not affected:
        raise ValueError("The targets do not depend on any of the tensors to replace.")
    _, info = copy_with_input_replacements(
        affected, replacement_ts, None, dst_scope, src_scope, reuse_dst_scope
    )
    return info.transformed(target_ts, lambda unaffected: unaffected)
