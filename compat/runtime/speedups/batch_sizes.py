"""Finds the input pipelines whose batches are all full.

`Dataset.batch` leaves the batch size unknown, since the last batch may be short, and so every step
works out its shapes anew. Where no batch can be short, the optimizer can do that once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.state.pipelines import caches_in_memory, constant, is_only_read

_BATCHING = ("BatchDataset", "BatchDatasetV2", "PaddedBatchDataset", "PaddedBatchDatasetV2")
_MAPS = ("MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2")
_SHUFFLES = ("ShuffleDataset", "ShuffleDatasetV2", "ShuffleDatasetV3")
# These give every element of their input once.
_COPYING = ("PrefetchDataset", "OptionsDataset", "ModelDataset", "OptimizeDataset", *_SHUFFLES)
# These give nothing but elements of their input.
_SELECTING = ("RepeatDataset", "TakeDataset", "SkipDataset", *_COPYING)


def declare(node: Any, op: tf.Operation) -> bool:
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


def overridden(feeds: Sequence[tf.Tensor], ops: Sequence[tf.Operation]) -> bool:
    """Whether a run starts a pipeline with a fed value in place of one that the graph has."""
    replaces = any(not tensor.op.type.startswith("Placeholder") for tensor in feeds)
    return replaces and any(op.type == "MakeIterator" for op in ops)


def _full_size(dataset: tf.Operation) -> int | None:
    while dataset.type in _SELECTING or caches_in_memory(dataset):
        dataset = dataset.inputs[0].op
    size = constant(dataset.inputs[1]) if dataset.type in _BATCHING else None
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
    if dataset.type in _COPYING or caches_in_memory(dataset):
        return _length(dataset.inputs[0].op)
    # A function that fails costs a finite pipeline an element. A stateful one may end any pipeline.
    if dataset.type in _MAPS and _is_pure(dataset.graph, dataset.get_attr("f").name):
        return math.inf if _length(dataset.inputs[0].op) == math.inf else None
    return None


def _endless(source: tf.Operation) -> float | None:
    """Repeating stops at a pass that is empty, which a generator or a filter may come to give."""
    while source.type in _COPYING or caches_in_memory(source) or source.type in _MAPS:
        if source.type in _MAPS and not _is_pure(source.graph, source.get_attr("f").name):
            return None
        source = source.inputs[0].op
    steady = ("TensorSliceDataset", "RangeDataset", "TFRecordDataset", "TextLineDataset")
    return math.inf if source.type.removesuffix("V2") in steady else None


def _is_pure(graph: tf.Graph, function: str) -> bool:
    definition, _ = execution.graph_function(graph, function)
    for node in definition.node_def if definition else ():
        signature = execution.op_def(node.op)
        if (
            signature is None
            or "PyFunc" in node.op
            or any("func" in a.type for a in signature.attr)
        ):
            return False
        if signature.is_stateful and "seed2" not in (attr.name for attr in signature.attr):
            return False
    return definition is not None
