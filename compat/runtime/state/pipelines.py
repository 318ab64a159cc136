"""What a session can tell about its `tf.data` pipelines."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from compat.runtime import op_traits


def constant(tensor: tf.Tensor) -> Any:
    """Unlike `tf.get_static_value`, this leaves the tensor feedable."""
    return tf.make_ndarray(tensor.op.get_attr("value")) if tensor.op.type == "Const" else None


def caches_in_memory(dataset: tf.Operation) -> bool:
    return dataset.type in op_traits.CACHES and constant(dataset.inputs[1]) == b""


def is_only_read(iterator: tf.Operation) -> bool:
    """Whether the graph does nothing with an iterator but start it and take its elements."""
    users = iterator.outputs[0].consumers()
    return not iterator.get_attr("shared_name") and all(
        user.type in ("MakeIterator", "IteratorGetNext")
        or (user.type == "IteratorToStringHandle" and not user.outputs[0].consumers())
        for user in users
    )
