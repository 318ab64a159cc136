"""Wrappers for the functions of TensorFlow that write a graph, or return one to be written."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeAlias

import tensorflow as tf
from google.protobuf.message import Message

from compat._legacy.old_graphs import downgrade

_P = ParamSpec("_P")
GraphDef: TypeAlias = tf.compat.v1.GraphDef
MetaGraphDef: TypeAlias = tf.compat.v1.MetaGraphDef


def exporting(today: Callable[..., MetaGraphDef]) -> Callable[..., MetaGraphDef]:
    signature = inspect.signature(today)

    @functools.wraps(today)
    def export_meta_graph(*args: object, **kwargs: object) -> MetaGraphDef:
        call = signature.bind(*args, **kwargs)
        given = call.arguments
        # Written from here, the graph is neither copied nor walked twice. Debug information is
        # TensorFlow's to write, and then the graph passes through `writing`.
        path = None if given.get("save_debug_info") else given.pop("filename", None)
        meta_graph = today(*call.args, **call.kwargs)
        downgrade.meta_graph(meta_graph)
        if path:
            write = inspect.unwrap(tf.io.write_graph)
            write(meta_graph, *os.path.split(path), as_text=given.get("as_text", False))
        return meta_graph

    return export_meta_graph


def building(today: Callable[_P, Sequence[object]]) -> Callable[_P, Sequence[object]]:
    @functools.wraps(today)
    def build_meta_graph(*args: _P.args, **kwargs: _P.kwargs) -> Sequence[object]:
        results = today(*args, **kwargs)
        downgrade.meta_graph(results[0])
        return results

    return build_meta_graph


def writing(today: Callable[..., str]) -> Callable[..., str]:
    @functools.wraps(today)
    def write_graph(
        graph_or_graph_def: tf.Graph | Message, logdir: str, name: str, as_text: bool = True
    ) -> str:
        return today(_downgraded_copy(graph_or_graph_def), logdir, name, as_text)

    return write_graph


def returning(today: Callable[_P, GraphDef]) -> Callable[_P, GraphDef]:
    @functools.wraps(today)
    def downgraded(*args: _P.args, **kwargs: _P.kwargs) -> GraphDef:
        graph = today(*args, **kwargs)
        downgrade.graph(graph)
        return graph

    return downgraded


def _downgraded_copy(source: tf.Graph | Message) -> Message:
    if isinstance(source, tf.Graph):
        copy = source.as_graph_def()
    elif type(source) in (GraphDef, MetaGraphDef):
        copy = type(source)()
        copy.CopyFrom(source)
    else:
        return source
    (downgrade.graph if type(copy) is GraphDef else downgrade.meta_graph)(copy)
    return copy
