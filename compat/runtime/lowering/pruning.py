"""Which ops a run needs."""

from __future__ import annotations

import operator
from collections.abc import Container, Iterable
from typing import Any

import tensorflow as tf

from compat.runtime.op_traits import PLACEHOLDERS

_NAME = operator.attrgetter("name")


def needed_ops(
    elements: Iterable[Any], fed: Container[str], done: Container[tf.Operation] = ()
) -> list[tf.Operation]:
    """The ops that must run to give the tensors and ops in `elements`.

    Args:
        elements: What is fetched.
        fed: Names of the tensors whose values are given.
        done: Ops that have run already.
    """
    pending = []
    for element in elements:
        if isinstance(element, tf.Operation):
            pending.append(element)
        elif element.name not in fed:
            pending.append(element.op)
    found: dict[tf.Operation, None] = {}
    while pending:
        op = pending.pop()
        if op in found or op in done or (op.type in PLACEHOLDERS and f"{op.name}:0" in fed):
            continue
        found[op] = None
        pending += [tensor.op for tensor in op.inputs if tensor.name not in fed]
        pending += sorted(op.control_inputs, key=_NAME)  # their own order varies from run to run
    return list(found)
