"""Builds the model from the written code, and holds it to the old graph."""

from __future__ import annotations

import collections
import contextlib
import warnings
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

_LAST_LAYERS = 4


def build(source: str, graph: Graph) -> keras.Model:
    """Runs the very text that the user gets, and gives its layers the old weights."""
    namespace: dict[str, Any] = {"__name__": "model"}
    with _reported("built"):
        exec(compile(source, "model.py", "exec"), namespace)
        model = namespace["build_model"]()
        by_name = {layer.name: layer for layer in model.layers}
        for layer in {node.layer for node in graph.nodes() if node.op == "Layer"}:
            if layer.weights:
                own = by_name[layer.name].weights[: 1 if layer.lender else None]
                for weight, value in zip(own, layer.weights, strict=True):
                    weight.assign(value)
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
    if place := _first_to_differ(model, graph, old, samples[0], _LAST_LAYERS):
        place = _first_to_differ(model, graph, old, samples[0]) or place
        raise PortError(f"The new model is not the old graph, although the outputs agree. {place}")
    return largest


@contextlib.contextmanager
def _reported(step: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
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


def _first_to_differ(
    model: keras.Model, graph: Graph, old: OldGraph, sample: Sample, last: int = 0
) -> str:
    """Looks at so many of the last layers with weights, or at all."""
    nodes = [n for n in graph.nodes() if n.op == "Layer" and n.layer.weights]
    calls = collections.Counter(node.layer for node in nodes)
    nodes = [n for n in nodes if calls[n.layer] == 1 and n.name and not n.layer.lender]
    nodes = [node for node in nodes if node.layer.kind != "Weight"][-last:]
    outputs = {node: model.get_layer(node.layer.name).output for node in nodes}
    nodes = [node for node in nodes if keras.backend.is_keras_tensor(outputs[node])]
    if not nodes:
        return ""
    with _reported("run"):
        probe = keras.Model(model.input, [*(outputs[node] for node in nodes), *model.outputs])
    agreed = "the inputs"
    for node, new, wanted in zip(nodes, _run(probe, sample), _old_values(nodes, old, sample)):
        if wanted is not None and wanted.size == new.size:
            wanted = wanted.reshape(new.shape)  # The old graph had flattened it.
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
        values = old.run(sample.inputs, [node.name for node in nodes])
        return [value if value.size else None for value in values]
    except (tf.errors.OpError, KeyError, ValueError):
        halves = (nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :])
        return (
            [v for half in halves for v in _old_values(half, old, sample)] if halves[0] else [None]
        )
