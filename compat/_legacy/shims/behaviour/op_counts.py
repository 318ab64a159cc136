"""Keeps, for each seeded graph, the number of ops that it would have on TensorFlow 1.15."""

import functools
import weakref
from collections import Counter
from collections.abc import Callable
from typing import Any

import tensorflow as tf

Function = Callable[..., Any]

_corrections: weakref.WeakKeyDictionary[tf.Graph, int] = weakref.WeakKeyDictionary()


def seeded_graph() -> tf.Graph | None:
    if tf.executing_eagerly():
        return None
    graph = tf.compat.v1.get_default_graph()
    return None if graph.seed is None else graph


def op_count(graph: tf.Graph) -> int:
    """The number of ops that 1.15 would have in the graph."""
    return graph.version + _corrections.get(graph, 0)


def added_since(graph: tf.Graph, start: int) -> Counter[str]:
    return Counter(op.type for op in graph.get_operations()[start:])


def correct(count: int) -> None:
    if (graph := seeded_graph()) is not None:
        _corrections[graph] = _corrections.get(graph, 0) + count


def set_op_count(graph: tf.Graph, count: int) -> None:
    _corrections[graph] = count - graph.version


def correction(shortfall: Callable[..., int]) -> Callable[[Function], Function]:
    """Makes a wrapper from `shortfall(added, *args, **kwargs)`, the ops that 1.15 added besides.

    `added()` counts by type the ops that the call has just added.
    """

    def wrap(today: Function) -> Function:
        @functools.wraps(today)
        def counted(*args: Any, **kwargs: Any) -> Any:
            graph = seeded_graph()
            if graph is None:
                return today(*args, **kwargs)
            start = graph.version
            result = today(*args, **kwargs)
            added = functools.partial(added_since, graph, start)
            correct(shortfall(added, *args, **kwargs))
            return result

        return counted

    return wrap


def around_draw(shortfalls: Callable[..., tuple[int, int]]) -> Callable[[Function], Function]:
    """The same for a random function, from its shortfalls before and after it takes its seed."""

    def wrap(today: Function) -> Function:
        @functools.wraps(today)
        def counted(*args: Any, **kwargs: Any) -> Any:
            if seeded_graph() is None:
                return today(*args, **kwargs)
            before, after = shortfalls(*args, **kwargs)
            correct(before)
            result = today(*args, **kwargs)
            correct(after)
            return result

        return counted

    return wrap


def always(shortfall: int) -> Callable[[Function], Function]:
    return correction(lambda *_, **__: shortfall)
