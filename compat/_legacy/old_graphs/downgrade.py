"""Changes a serialised graph, in place, into one that TensorFlow 1.15 loads."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import tensorflow as tf

from compat._legacy.old_graphs import batch_norm, datasets, images, numeric, parsing, vocabulary
from compat._legacy.old_graphs.editing import Body, Edit
from compat.runtime.internals import op_defs
from compat.runtime.logs import warn_once

_REWRITES = {
    op: rewrite
    for module in (batch_norm, datasets, images, numeric, parsing)
    for op, rewrite in module.REWRITES.items()
}
_CONTEXTS = {
    tf.compat.v1.GraphKeys.COND_CONTEXT: op_defs.CondContextDef,
    tf.compat.v1.GraphKeys.WHILE_CONTEXT: op_defs.WhileContextDef,
}


class Outcome(NamedTuple):
    """What became of a graph.

    Attributes:
        used: The ops that it uses.
        kept: The later attributes that had to stay, as (op, attribute).
        helpers: The tensors that were added for each node outside functions.
    """

    used: set[str]
    kept: set[tuple[str, str]]
    helpers: Mapping[str, list[str]]


def meta_graph(meta: tf.compat.v1.MetaGraphDef) -> None:
    """Like `graph`, and brings the control flow contexts and the list of ops into line."""
    used, kept, helpers = graph(meta.graph_def)
    for key, kind in _CONTEXTS.items():
        if helpers and key in meta.collection_def:
            serialised = meta.collection_def[key].bytes_list.value
            contexts = [kind.FromString(item) for item in serialised]
            for context in contexts:
                _admit(context, helpers)
            serialised[:] = [context.SerializeToString() for context in contexts]

    listed = meta.meta_info_def.stripped_op_list.op
    # A program may supply definitions, such as those of ops that this process has not loaded.
    supplied = {definition.name: definition for definition in listed}
    definitions = [supplied.get(op) or op_defs.find(op) for op in sorted(used)]
    old = [_old_definition(definition, kept) for definition in definitions if definition]
    del listed[:]
    listed.extend(old)


def graph(graph_def: tf.compat.v1.GraphDef) -> Outcome:
    """Rewrites later ops and drops later attributes. What must stay gets one warning."""
    # Fields that 1.15 lacks, which its parser of the text format refuses. All are annotations.
    graph_def.ClearField("debug_info")
    bodies = [Body(graph_def.node)]
    for function in graph_def.library.function:
        function.ClearField("resource_arg_unique_id")
        _clear_later_fields(function.signature)
        bodies.append(Body(function.node_def, function))

    used: set[str] = set()
    kept: set[tuple[str, str]] = set()
    for body in bodies:
        for node in [node for op in _REWRITES for node in body.by_op.get(op, ())]:
            _REWRITES[node.op](Edit(body, node))
        body.finish()
        for op, nodes in body.by_op.items():
            used.add(op)
            kept.update((op, name) for name in _settle_attributes(op, nodes))
            for node in nodes:
                node.ClearField("experimental_type")

    for op in sorted(used - vocabulary.ops().keys()):
        if op_defs.find(op):
            _warn(f"the op {op}")
    for op, name in sorted(kept):
        _warn(f"the attribute {name!r} of the op {op}")
    return Outcome(used, kept, bodies[0].helpers)


def _admit(
    context: op_defs.CondContextDef | op_defs.WhileContextDef, helpers: Mapping[str, list[str]]
) -> None:
    """Puts helpers into their node's `cond` or `while_loop`, where gradients look for them."""
    members = context.values_def
    inside = {name.partition(":")[0] for name in set(members.values) - set(members.external_values)}
    members.values.extend(name for node in sorted(inside) for name in helpers.get(node, ()))
    for nested in context.nested_contexts:
        _admit(getattr(nested, nested.WhichOneof("ctxt")), helpers)


def _settle_attributes(op: str, nodes: list[tf.compat.v1.NodeDef]) -> Iterable[str]:
    """Drops the later attributes that say nothing, and yields the names of the others."""
    for name, default in vocabulary.later_attributes(op).items():
        for node in nodes:
            if name not in node.attr:
                continue
            if name in vocabulary.HINTS or node.attr[name] == default:
                del node.attr[name]
            else:
                yield name
    if required := vocabulary.REQUIRED.get(op):
        for node in nodes:
            if required not in node.attr:
                node.attr[required].type = tf.int64.as_datatype_enum


def _old_definition(today: op_defs.OpDef, kept: set[tuple[str, str]]) -> op_defs.OpDef:
    old = op_defs.OpDef()
    old.CopyFrom(today)
    _clear_later_fields(old)
    later = vocabulary.later_attributes(old.name)
    dropped = {name: later[name] for name in later if (old.name, name) not in kept}
    for argument in (*old.input_arg, *old.output_arg):
        if argument.type_attr in dropped:
            argument.type = dropped[argument.type_attr].type
            argument.ClearField("type_attr")
    del old.attr[:]
    old.attr.extend(attr for attr in today.attr if attr.name not in dropped)
    for attr in old.attr:
        if types := attr.allowed_values.list.type:
            types[:] = filter(vocabulary.has_dtype, list(types))
    return old


def _clear_later_fields(definition: op_defs.OpDef) -> None:
    definition.ClearField("is_distributed_communication")
    for argument in (*definition.input_arg, *definition.output_arg):
        argument.ClearField("handle_data")
        argument.ClearField("experimental_full_type")


def _warn(what: str) -> None:
    warn_once(
        f"A saved or exported graph uses {what}, which is not built into TensorFlow 1.15. The "
        "file loads in this TensorFlow. For 1.15 or a model server of its day, build the graph "
        "without it."
    )
