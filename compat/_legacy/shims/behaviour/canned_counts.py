"""Allows for the ops that our canned DNNs spare, so that seeded ones start from 1.15's weights."""

import functools
from typing import Any

import tensorflow as tf

from compat._legacy.shims.behaviour.op_counts import (
    Function,
    always,
    correct,
    op_count,
    seeded_graph,
    set_op_count,
)
from compat._types import FeatureColumn
from compat.runtime.internals import canned

_FLATTENING = 8  # A reshape, with the ops that find the batch size.

activation_summaries = always(21)  # `zero_fraction` chose a width for its counter in a `cond`.
normalization = always(2)


def dense_column(today: Function) -> Function:
    @functools.wraps(today)
    def counted(reader: Any, column: FeatureColumn, training: bool = False) -> tf.Tensor:
        graph = seeded_graph()
        if graph is None:
            return today(reader, column, training)
        if type(column) is canned.EmbeddingColumn and column.ckpt_to_load_from is None:
            # Ours may be a direct lookup. The sparse one is built to be counted, and never runs.
            column.get_dense_tensor(reader._cache, reader.state)
            count = op_count(graph) + _FLATTENING
            result = today(reader, column, training)
            set_op_count(graph, count)
            return result
        result = today(reader, column, training)
        if not (result.op.type == "Reshape" and result.op.inputs[1].op.type == "Pack"):
            correct(_FLATTENING)
        return result

    return counted
