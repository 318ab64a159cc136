"""Puts stand-ins in the place of lost ops, in the graphs and functions that are being loaded."""

from __future__ import annotations

import copy
import functools
import inspect
import itertools
import pkgutil
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from compat._legacy.stored_ops import catalog
from compat.runtime.internals import graph_edits as internals


def importing_graph(today: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `import_graph_def`, through which `.meta` files and v1 SavedModels come too."""

    @functools.wraps(today)
    def import_graph_def(graph_def: tf.compat.v1.GraphDef, *args: Any, **kwargs: Any) -> Any:
        if isinstance(graph_def, tf.compat.v1.GraphDef):
            lost = _lost_ops(graph_def.node, graph_def.library)
            if lost:
                graph_def = copy.deepcopy(graph_def)
                _mend_library(graph_def.library, lost)
                for node in [node for node in graph_def.node if node.op in lost]:
                    graph_def.node.extend(_expand(node, graph_def.library, in_function=False))
        return today(graph_def, *args, **kwargs)

    return import_graph_def


def loading_functions(today: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps the loader of a SavedModel's functions."""

    @functools.wraps(today)
    def load_function_def_library(library: internals.Library, *args: Any, **kwargs: Any) -> Any:
        if lost := _lost_ops([], library):
            _mend_library(library, lost)  # In place, as the loader makes its own changes.
        return today(library, *args, **kwargs)

    return load_function_def_library


def _lost_ops(nodes: list[tf.compat.v1.NodeDef], library: internals.Library) -> set[str]:
    """Returns the ops that need their stand-in. Raises for one that has none."""
    every = itertools.chain(nodes, *(function.node_def for function in library.function))
    used = {node.op for node in every} - {function.signature.name for function in library.function}
    known = (catalog.ADDONS, *catalog.LOST)
    lost = {op for op in used if op in catalog.STAND_INS or op.startswith(known)}
    lost = {op for op in lost if not internals.is_registered(op)}
    if hopeless := sorted(lost - catalog.STAND_INS.keys()):
        raise tf.errors.NotFoundError(
            None,
            None,
            f"Op type not registered: {', '.join(hopeless)}. The stored graph needs these ops of "
            "tf.contrib or TensorFlow Addons, which tf-compat cannot compute. If your outputs do "
            "not depend on them, cut them off with tf.compat.v1.graph_util.extract_sub_graph. "
            "Otherwise build the model from its code, and restore the checkpoint into it.",
        )
    return lost


def _mend_library(library: internals.Library, lost: set[str]) -> None:
    for function in list(library.function):
        for node in [node for node in function.node_def if node.op in lost]:
            _rename_outputs(function, node.name, catalog.STAND_INS[node.op].outputs.split())
            function.node_def.extend(_expand(node, library, in_function=True))


def _rename_outputs(function: internals.FunctionDef, node_name: str, outputs: list[str]) -> None:
    """Inside a function, tensors go by the names of their op's outputs, and the op changes."""

    def renamed(reference: str) -> str:
        name, *rest = reference.split(":")
        if name != node_name or not rest:
            return reference
        return f"{name}:output:{outputs.index(rest[0]) if outputs else 0}"

    for node in function.node_def:
        node.input[:] = map(renamed, list(node.input))
    function.ret.update({key: renamed(value) for key, value in function.ret.items()})


def _expand(
    node: tf.compat.v1.NodeDef, library: internals.Library, *, in_function: bool
) -> list[tf.compat.v1.NodeDef]:
    """Returns the stand-in's nodes, and turns `node` into an identity of their results."""
    inputs = [name for name in node.input if not name.startswith("^")]
    controls = [name for name in node.input if name.startswith("^")]
    traced = _trace(node, len(inputs))
    graph_def = traced.graph.as_graph_def()
    library.function.extend(graph_def.library.function)
    if in_function:
        definition = traced.function_def
        arguments = [argument.name for argument in definition.signature.input_arg]
        results = [definition.ret[result.name] for result in definition.signature.output_arg]
        body = list(definition.node_def)
    else:
        arguments = [tensor.op.name for tensor in traced.inputs]
        results = [tensor.name for tensor in traced.outputs]
        body = [inner for inner in graph_def.node if inner.name not in arguments]

    def moved(reference: str) -> str:
        if reference.startswith("^"):
            return f"^{node.name}/{reference[1:]}"
        return f"{node.name}/{reference}{':output:0' * (in_function and reference in arguments)}"

    for inner in body:
        # A constant must live in the same branch, or turn of a loop, as the node.
        inner.input[:] = map(moved, list(inner.input) or [f"^{arguments[0]}"])
        inner.attr.pop("_class", None)
    for name, source, tensor in zip(arguments, inputs, traced.inputs):
        body.append(tf.compat.v1.NodeDef(name=name, op="Identity", input=[source, *controls]))
        body[-1].attr["T"].type = tensor.dtype.as_datatype_enum
    for inner in body:
        inner.name, inner.device = f"{node.name}/{inner.name}", node.device
    _make_identity(node, [moved(result) for result in results], traced.outputs)
    return body


def _make_identity(
    node: tf.compat.v1.NodeDef, sources: list[str], tensors: list[tf.Tensor]
) -> None:
    for key in [key for key in node.attr if key not in ("_class", "_output_shapes")]:
        del node.attr[key]
    node.input[:] = sources
    types = [tensor.dtype.as_datatype_enum for tensor in tensors]
    if len(types) == 1:
        node.op, node.attr["T"].type = "Identity", types[0]
    else:
        node.op = "IdentityN"
        node.attr["T"].list.type.extend(types)


def _trace(node: tf.compat.v1.NodeDef, input_count: int) -> tf.types.experimental.ConcreteFunction:
    stand_in = catalog.STAND_INS[node.op]
    dtypes = list(_input_types(node, stand_in.inputs))
    if len(dtypes) != input_count:
        raise ValueError(
            f"Node {node.name!r} has {input_count} inputs, but {node.op} takes {len(dtypes)}. "
            "If a TensorFlow older than 1.15 wrote it, export the model from its code again."
        )
    function = pkgutil.resolve_name(stand_in.function)
    wanted = inspect.signature(function).parameters
    attributes = {key: _plain(value) for key, value in node.attr.items() if key in wanted}
    # The bodies of loops are named after the scope, and share a library with the stored functions.
    scope = f"stand_in_{uuid.uuid4().hex[:12]}"

    def compute(*stand_in_input: tf.Tensor) -> Any:
        with tf.name_scope(scope):
            return function(*stand_in_input, **attributes)

    with tf.Graph().as_default():  # Away from the importer's devices and control flow.
        specs = [tf.TensorSpec(None, dtype) for dtype in dtypes]
        return tf.function(compute, autograph=False).get_concrete_function(*specs)


def _input_types(node: tf.compat.v1.NodeDef, description: str) -> Iterator[tf.DType]:
    for word in description.split():
        count, _, name = word.rpartition("*")
        if name not in node.attr:
            # An attribute that was stripped held its default, which is float32 in all these ops.
            dtype = tf.float32 if name in ("T", "dtype") else tf.as_dtype(name)
            yield from [dtype] * (node.attr[count].i if count else 1)
        elif node.attr[name].HasField("type"):
            yield tf.as_dtype(node.attr[name].type)
        else:
            yield from map(tf.as_dtype, node.attr[name].list.type)


def _plain(value: tf.compat.v1.AttrValue) -> bool | int | float | str:
    kind = value.WhichOneof("value")
    return value.s.decode() if kind == "s" else getattr(value, kind)
