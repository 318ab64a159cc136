"""What a fetch stands for in the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.lowering.builder import ReadAfter


@dataclass(frozen=True)
class Fetch:
    """The graph elements behind one fetch, and how their values make up its result."""

    elements: Sequence[Any]
    combine: Callable[[list[Any]], Any] | None = None


def resolve(graph: tf.Graph, fetch: Any) -> Fetch:
    """Raises `TypeError` for what can never be fetched, and `ValueError` if the graph lacks it."""
    if fetch is None:
        raise TypeError(
            "Fetch argument None has invalid type <class 'NoneType'>. Fetch a tensor, an "
            "operation or a name; a None often comes from a function without a return value, "
            "or from the gradient of a tensor that the loss does not depend on."
        )
    if isinstance(fetch, ReadAfter):
        return Fetch([ReadAfter(_element(graph, fetch.variable))])
    for cls, split, *_ in execution.COMPOSITE_TYPES[:-1]:
        if isinstance(fetch, cls):
            parts, combine = split(fetch)
            return Fetch([_element(graph, part) for part in parts], combine)
    return Fetch([_element(graph, fetch)])


def _element(graph: tf.Graph, fetch: Any) -> Any:
    try:
        element = graph.as_graph_element(fetch)
    except TypeError as error:
        raise TypeError(
            f"Fetch argument {fetch!r} has invalid type {type(fetch)!r}, must be a string or "
            f"Tensor. ({error})"
        ) from None
    except (KeyError, ValueError) as error:
        raise ValueError(
            f"Fetch argument {fetch!r} cannot be interpreted as a Tensor. ({error})"
        ) from None
    op = element if isinstance(element, tf.Operation) else element.op
    if not graph.is_fetchable(op):
        raise execution.InaccessibleTensorError(
            f"Operation {op.name!r} has been marked as not fetchable, which happens to what is "
            "built inside tf.cond or tf.while_loop. Return it from there and fetch the result."
        )
    return element
