"""Builds the model from the written code, and holds it to the old graph."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat.migrate.porting.graph import Graph, Node
from compat.migrate.porting.report import PortError
from compat.migrate.porting.verifying.old import OldGraph
from compat.migrate.porting.verifying.samples import Sample

TOLERANCE = 1e-4


def build(source: str, graph: Graph) -> keras.Model:
    """Runs the very text that the user gets, and gives its layers the old weights."""
    namespace: dict[str, Any] = {"__name__": "model"}
    with _reported("built"):
        exec(compile(source, "model.py", "exec"), namespace)
        model = namespace["build_model"]()
        by_name = {layer.name: layer for layer in model.layers}
        for layer in {node.layer for node in graph.nodes() if node.op == "Layer"}:
            if layer.weights:
                by_name[layer.name].set_weights(layer.weights)
    return model


def compare(model: keras.Model, graph: Graph, old: OldGraph, samples: Sequence[Sample]) -> float:
    """Returns the largest difference. Raises `PortError` if that is too large."""
    largest = 0.0
    for sample in samples:
        for node, new, wanted in zip(graph.outputs, _run(model, sample), sample.outputs):
            largest = max(largest, gap := _difference(new, wanted))
            if gap > TOLERANCE:
                place = _first_to_differ(model, graph, old, sample)
                raise PortError(
                    f"The new model is not the old graph: {node.name} {_how(new, wanted)}, on a "
                    f"batch of {sample.batch_size}. "
                    + (place or "Every layer with weights agrees, so the cause comes after them.")
                )
    # Classes, or outputs that are saturated, can agree although the layers do not.
    is_coarse = all(
        each.dtype.kind != "f" or len(np.unique(each)) < 3 for each in samples[0].outputs
    )
    if is_coarse and (place := _first_to_differ(model, graph, old, samples[0])):
        raise PortError(f"The new model is not the old graph, although the outputs agree. {place}")
    return largest


@contextlib.contextmanager
def _reported(step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Keras and its backend raise many kinds.
        raise PortError(
            f"The new model cannot be {step}: {type(error).__name__}: {error}"
        ) from error


def _run(model: keras.Model, sample: Sample) -> list[np.ndarray]:
    with _reported("run"):
        inputs = [keras.ops.convert_to_tensor(each) for each in sample.inputs]
        outputs = model(inputs if len(inputs) > 1 else inputs[0], training=False)
    return [keras.ops.convert_to_numpy(each) for each in keras.tree.flatten(outputs)]


def _difference(new: np.ndarray, old: np.ndarray) -> float:
    """As a share of the old value's largest magnitude. Integers must be equal."""
    if new.shape != old.shape:
        return np.inf
    finite = np.isfinite(old) & (old.dtype.kind == "f")
    if not np.array_equal(new[~finite], old[~finite], equal_nan=old.dtype.kind == "f"):
        return np.inf
    if not finite.any() or np.array_equal(new[finite], old[finite]):
        return 0.0
    gap = float(np.abs(new[finite] - old[finite]).max())
    scale = float(np.abs(old[finite]).max())
    return gap / scale if scale and not np.isnan(gap) else np.inf


def _how(new: np.ndarray, old: np.ndarray) -> str:
    if new.shape != old.shape:
        return f"has shape {new.shape} instead of {old.shape}"
    gap = _difference(new, old)
    return "has other values" if np.isinf(gap) else f"differs by {gap:.1e} of its range"


def _first_to_differ(model: keras.Model, graph: Graph, old: OldGraph, sample: Sample) -> str:
    nodes = [n for n in graph.nodes() if n.op == "Layer" and n.layer.weights and n.name]
    names = [node.layer.name for node in nodes]
    nodes = [node for node in nodes if names.count(node.layer.name) == 1]
    if not nodes:
        return ""
    taps = [model.get_layer(node.layer.name).output for node in nodes]
    probe = keras.Model(model.input, [*taps, *model.outputs])
    agreed = "the inputs"
    for node, new, wanted in zip(nodes, _run(probe, sample), _old_values(nodes, old, sample)):
        if wanted is not None and _difference(new, wanted) > TOLERANCE:
            return (
                f"The first layer that differs is {node.layer.name} ({node.layer.kind}, once "
                f"{node.name}), which {_how(new, wanted)}. The cause is in it, or between it and "
                f"{agreed}."
            )
        agreed = agreed if wanted is None else node.layer.name
    return ""


def _old_values(nodes: list[Node], old: OldGraph, sample: Sample) -> list[np.ndarray | None]:
    """None stands for a tensor in a branch that is not taken."""
    try:
        return [*old.run(sample.inputs, [node.name for node in nodes])]
    except (tf.errors.OpError, ValueError):
        halves = (nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :])
        return (
            [v for half in halves for v in _old_values(half, old, sample)] if halves[0] else [None]
        )
