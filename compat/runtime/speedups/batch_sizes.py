"""Finds the input pipelines whose batches are all full.

`Dataset.batch` leaves the batch size unknown, since the last batch may be short, and so every step
works out its shapes anew. Where no batch can be short, the optimizer can do that once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution
from compat.runtime.lowering.builder import Request
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.op_traits import BATCHES, COPYING_STAGES, COUNTING_STAGES, MAPS
from compat.runtime.state.functions import NodeDef
from compat.runtime.state.pipelines import caches_in_memory, constant, is_only_read


class BatchSizes(Pass):
    """For a finalised graph. A new or fed pipeline ends it."""

    def __init__(self, graph: tf.Graph) -> None:
        self._graph = graph
        self._version = graph.version
        self._active = True

    def withdraws(self, request: Request, ops: list[tf.Operation]) -> bool:
        outdated = self._graph.version != self._version
        if self._active and (outdated or _overridden(request.feeds, ops)):
            self._active = False
            return True
        return False

    def adapt(self, draft: Draft, node: NodeDef, op: tf.Operation) -> None:
        if node.op == "IteratorGetNext" and self._active and declare(node, op):
            draft.relies_on.add(self)


def declare(node: NodeDef, op: tf.Operation) -> bool:
    """Gives an `IteratorGetNext` node its batch size, if the graph as it stands proves one."""
    iterator = op.inputs[0]
    if iterator.op.type != "IteratorV2" or not is_only_read(iterator.op):
        return False
    users = iterator.consumers()
    sizes = {_full_size(user.inputs[0].op) for user in users if user.type == "MakeIterator"}
    size = sizes.pop() if len(sizes) == 1 else None
    if size is None:
        return False
    # A sparse or ragged component is a variant, whose first dimension is not the batch's.
    types, shapes = node.attr["output_types"].list.type, node.attr["output_shapes"].list.shape
    for dtype, shape in zip(types, shapes):
        if dtype != tf.variant.as_datatype_enum and shape.dim and shape.dim[0].size < 0:
            shape.dim[0].size = size
    return True


def _overridden(feeds: Sequence[tf.Tensor], ops: Sequence[tf.Operation]) -> bool:
    """Whether a run starts a pipeline with a fed value in place of one that the graph has."""
    replaces = any(tensor.op.type not in op_traits.PLACEHOLDERS for tensor in feeds)
    return replaces and any(op.type == "MakeIterator" for op in ops)


def _full_size(dataset: tf.Operation) -> int | None:
    while dataset.type in COPYING_STAGES | COUNTING_STAGES or caches_in_memory(dataset):
        dataset = dataset.inputs[0].op
    size = constant(dataset.inputs[1]) if dataset.type in BATCHES else None
    if size is None or size <= 0:
        return None
    length = _length(dataset.inputs[0].op)
    return int(size) if length is not None and (length == math.inf or length % size == 0) else None


def _length(dataset: tf.Operation) -> float | None:
    """How many elements there are. Infinity stands for a pipeline that is endless or empty."""
    if dataset.type == "TensorSliceDataset":
        shape = dataset.inputs[0].shape
        return shape.as_list()[0] if shape.rank else None
    if dataset.type == "RepeatDataset":
        count = constant(dataset.inputs[1])
        if count is None or count < 0:
            return None if count is None else _endless(dataset.inputs[0].op)
        length = _length(dataset.inputs[0].op)
        return length and length * int(count) if count else 0
    if dataset.type in COPYING_STAGES or caches_in_memory(dataset):
        return _length(dataset.inputs[0].op)
    # A function that fails costs a finite pipeline an element. A stateful one may end any pipeline.
    if dataset.type in MAPS and _is_pure(dataset.graph, dataset.get_attr("f").name):
        return math.inf if _length(dataset.inputs[0].op) == math.inf else None
    return None


def _endless(source: tf.Operation) -> float | None:
    """Repeating stops at a pass that is empty, which a generator or a filter may come to give."""
    while source.type in COPYING_STAGES or caches_in_memory(source) or source.type in MAPS:
        if source.type in MAPS and not _is_pure(source.graph, source.get_attr("f").name):
            return None
        source = source.inputs[0].op
    return math.inf if source.type in op_traits.STEADY_SOURCES else None


def _is_pure(graph: tf.Graph, function: str) -> bool:
    definition, _ = execution.graph_function(graph, function)
    return definition is not None and all(
        op_traits.is_pure(node.op) or node.op in op_traits.RANDOM for node in definition.node_def
    )
