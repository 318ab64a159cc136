"""Passes over input pipelines: reading ahead to a device, and sparing threads that do not pay."""

from __future__ import annotations

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.speedups.prefetch import Prefetcher
from compat.runtime.state import functions
from compat.runtime.state.functions import NodeDef
from compat.runtime.state.pipelines import caches_in_memory
from compat.runtime.state.placement import Placer

_ITERATOR_USERS = ("MakeIterator", "IteratorGetNext", "IteratorToStringHandle")
# Stages with one input, and no buffer or parallelism that `tf.data` could tune.
_UNTUNED_STAGES = op_traits.COUNTING_STAGES | op_traits.SHUFFLES | {"BatchDatasetV2"}


class Prefetch(Pass):
    """Moves an iterator, and the ops that take it, to where `Prefetcher` wants it."""

    def __init__(self, graph: tf.Graph, placer: Placer) -> None:
        self._prefetcher = Prefetcher(graph, placer)

    def adapt(self, draft: Draft, node: NodeDef, op: tf.Operation) -> None:
        iterator = op.inputs[-1].op if op.type in _ITERATOR_USERS else op
        if iterator.type in op_traits.ITERATORS and (route := self._prefetcher.route(iterator)):
            route.move(node)
            draft.starters[iterator] = route.start


class SpareThreads(Pass):
    def adapt(self, draft: Draft, node: NodeDef, op: tf.Operation) -> None:
        if node.op == "MakeIterator":
            forgo_threads(draft.definition, node, op.inputs[0].op)


def forgo_threads(definition: FunctionDef, node: NodeDef, dataset: tf.Operation) -> None:
    """Adapts a `MakeIterator` node whose elements, after a first pass at most, lie ready in memory.

    `tf.data` would add a prefetch and a tuner, whose threads cost more than such an element does.
    """
    source = dataset
    while source.type in op_traits.COUNTING_STAGES:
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
        tuned=source.type not in op_traits.MEMORY_SOURCES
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
    return not any(map(op_traits.acts_outside_pipeline, types))
