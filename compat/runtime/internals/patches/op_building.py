"""Builds an op faster when one like it has been built before.

TensorFlow checks an op's arguments and turns them into attributes in Python, every time. The
outcome depends only on the op's type, its inputs' dtypes and the values given, so it is noted from
the first such op and used for the rest. Anything unusual goes TensorFlow's way.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import op_callbacks, op_def_library, op_def_registry, ops

from compat.runtime.internals.patches.graph_mode import GRAPH_TENSOR_TYPES

_MAX_REMEMBERED = 8192
_MAX_ITEMS = 8
_MAX_BYTES = 256
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./]*").fullmatch

_apply_op = op_def_library._apply_op_helper
_create_constant = ops._create_graph_constant


class _Recipe(NamedTuple):
    attrs: dict[str, Any]
    output_structure: list[Any]
    definition: Any
    references: list[int]


class _Unusual(Exception):
    pass


_recipes: dict[Hashable, _Recipe] = {}
_constants: dict[Hashable, dict[str, Any]] = {}


def install() -> None:
    op_def_library._apply_op_helper = _apply_known_op
    ops._create_graph_constant = _create_known_constant


def _apply_known_op(op_type_name: str, name: Any = None, **keywords: Any) -> Any:
    try:
        graph = _plain_graph(name)
        inputs, key = _sort_arguments(graph, op_type_name, keywords)
    except _Unusual:
        key = None
    if key is None:
        return _apply_op(op_type_name, name, **keywords)
    recipe = _recipes.get(key)
    if recipe is None:
        result = _apply_op(op_type_name, name, **keywords)
        _note_recipe(key, inputs, result[0], result[2])
        return result
    options = {"name": name, "attrs": recipe.attrs, "op_def": recipe.definition}
    if recipe.references:
        with op_def_library._MaybeColocateWith([inputs[index] for index in recipe.references]):
            op = graph._create_op_internal(op_type_name, inputs, **options)
    else:
        op = graph._create_op_internal(op_type_name, inputs, **options)
    return list(recipe.output_structure), recipe.definition.is_stateful, op, op.outputs


def _note_recipe(key: Hashable, inputs: list[Any], structure: list[Any], op: Any) -> None:
    if list(map(id, op.inputs)) == list(map(id, inputs)):
        definition = op_def_registry.get(op.type)
        references = [index for index, arg in enumerate(definition.input_arg) if arg.is_ref]
        _note(_recipes, key, _Recipe(_own_attrs(op), list(structure), definition, references))


def _create_known_constant(
    value: Any, dtype: Any, shape: Any, name: Any, verify_shape: bool, allow_broadcast: bool
) -> Any:
    try:
        graph = _plain_graph(name)
        key = _key(value), _key(dtype), _key(shape), verify_shape, allow_broadcast
    except _Unusual:
        key = None
    if key is not None and (attrs := _constants.get(key)) is not None:
        return graph._create_op_internal("Const", [], name=name, attrs=attrs).outputs[0]
    tensor = _create_constant(value, dtype, shape, name, verify_shape, allow_broadcast)
    if key is not None and (attrs := _own_attrs(tensor.op))["value"].ByteSize() <= _MAX_BYTES:
        _note(_constants, key, attrs)
    return tensor


def _note(table: dict[Hashable, Any], key: Hashable, value: Any) -> None:
    if len(table) >= _MAX_REMEMBERED:
        table.clear()
    table[key] = value


def _own_attrs(op: Any) -> dict[str, Any]:
    """Without those that its scopes gave it."""
    return {key: value for key, value in op.node_def.attr.items() if not key.startswith("_")}


def _plain_graph(name: Any) -> Any:
    graph = ops.get_default_graph()
    if (
        type(graph) is not ops.Graph
        or graph._control_flow_context is not None
        or not (name is None or (type(name) is str and _PLAIN_NAME(name)))
        or context.executing_eagerly()
        or op_callbacks.should_invoke_op_callbacks()
    ):
        raise _Unusual
    return graph


@functools.lru_cache(maxsize=4096)
def _input_names(op_type: str) -> tuple[str, ...] | None:
    """None for ops whose attributes or validity also depend on the graph."""
    definition = op_def_registry.get(op_type)
    if definition is None or definition.deprecation.version:
        return None
    if any(attr.name == "container" or "func" in attr.type for attr in definition.attr):
        return None
    return tuple(argument.name for argument in definition.input_arg)


def _sort_arguments(graph: Any, op_type: str, keywords: dict[str, Any]) -> tuple[list[Any], Any]:
    """The op's input tensors, and all that its attributes depend on."""
    names = _input_names(op_type)
    if names is None:
        raise _Unusual
    inputs: list[Any] = []
    key: list[Any] = [op_type]
    for name in names:
        given: Any = keywords.get(name)
        listed = type(given) in (list, tuple)
        key.append(listed)
        for tensor in given if listed else (given,):
            if type(tensor) not in GRAPH_TENSOR_TYPES or tensor.graph is not graph:
                raise _Unusual
            inputs.append(tensor)
            key.append(tensor.dtype.name)
    key += [(name, _key(value)) for name, value in keywords.items() if name not in names]
    return inputs, tuple(key)


def _key(value: Any) -> tuple[Any, ...]:
    """Tells apart what compares equal and converts differently, such as 1, 1.0 and True."""
    kind = type(value)
    if value is None or kind in (int, bool) or (kind in (str, bytes) and len(value) <= _MAX_BYTES):
        return kind, value
    if kind is float:
        return kind, value.hex()
    if kind is tf.DType:
        return kind, value.as_datatype_enum
    if kind in (list, tuple) and len(value) <= _MAX_ITEMS:
        return kind, *map(_key, value)
    if kind is tf.TensorShape and value.rank is not None:
        return kind, *value.as_list()
    numeric = (kind is np.ndarray or isinstance(value, np.number)) and value.dtype.kind in "iuf"
    if numeric and value.size <= _MAX_ITEMS:
        return kind, value.dtype, value.shape, value.tobytes()
    raise _Unusual
