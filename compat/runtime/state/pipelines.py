"""What a session can tell about its `tf.data` pipelines, and the threads that it spares them."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.state import functions

_PLAIN_STAGES = ("RepeatDataset", "TakeDataset", "SkipDataset")
# Stages with one input, and no buffer or parallelism that `tf.data` could tune.
_UNTUNED_STAGES = (*_PLAIN_STAGES, "BatchDatasetV2", "ShuffleDataset", "ShuffleDatasetV3")
_SOURCES = ("TensorDataset", "TensorSliceDataset")
_OUTSIDE_EFFECTS = ("PyFunc", "CacheDataset", "Snapshot", "DataService")


def constant(tensor: tf.Tensor) -> Any:
    """Unlike `tf.get_static_value`, this leaves the tensor feedable."""
    return tf.make_ndarray(tensor.op.get_attr("value")) if tensor.op.type == "Const" else None


def caches_in_memory(dataset: tf.Operation) -> bool:
    return dataset.type.startswith("CacheDataset") and constant(dataset.inputs[1]) == b""


def is_only_read(iterator: tf.Operation) -> bool:
    """Whether the graph does nothing with an iterator but start it and take its elements."""
    users = iterator.outputs[0].consumers()
    return not iterator.get_attr("shared_name") and all(
        user.type in ("MakeIterator", "IteratorGetNext")
        or (user.type == "IteratorToStringHandle" and not user.outputs[0].consumers())
        for user in users
    )


def forgo_threads(definition: Any, node: Any, dataset: tf.Operation) -> None:
    """Adapts a `MakeIterator` node whose elements, after a first pass at most, lie ready in memory.

    `tf.data` would add a prefetch and a tuner, whose threads cost more than such an element does.
    """
    source = dataset
    while source.type in _PLAIN_STAGES:
        source = source.inputs[0].op
    if source.type != "TensorDataset" and not caches_in_memory(source):
        return
    while source.type in _UNTUNED_STAGES or caches_in_memory(source):
        source = source.inputs[0].op
    attrs = dataset.node_def.attr
    options = functions.add_node(
        definition, f"{node.name}/compat_options", "OptionsDataset", node.input[:1]
    )
    options.attr["serialized_options"].s = execution.options_without_prefetch(
        tuned=source.type not in _SOURCES
    )
    options.attr["output_shapes"].CopyFrom(attrs["output_shapes"])
    options.attr["output_types"].CopyFrom(
        attrs["output_types" if "output_types" in attrs else "Toutput_types"]
    )
    node.input[0] = f"{options.name}:handle:0"


def end_unnoticed(graph: tf.Graph) -> bool:
    """Whether no pipeline of the graph runs Python code or writes files."""
    types = {op.type for op in graph.get_operations() if not caches_in_memory(op)}
    for definition in execution.graph_functions(graph):
        types.update(node.op for node in definition.node_def)
    return not any(word in op_type for op_type in types for word in _OUTSIDE_EFFECTS)
