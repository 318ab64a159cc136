"""The inputs on which old and new are compared."""

from __future__ import annotations

import collections
import contextlib
import math
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from compat._types import PathLike
from compat.migrate.findings import UsageError
from compat.migrate.porting.graph import Graph, Node
from compat.migrate.porting.matching import scalar
from compat.migrate.porting.verifying.old import OldGraph

Given: TypeAlias = "PathLike | Mapping[str, np.ndarray] | Sequence[np.ndarray]"

_BATCHES = (3, 2)
# Keras keeps every layer's result until a call ends, which for images outweighs the weights.
_FEWER, _LARGE_EXAMPLE = (2, 1), 50_000
# For axes of unknown size: the two extents of the first batch, which the second takes swapped.
_IMAGES = ((16, 32), (64, 96), (224, 256), (8, 8), (32, 32), (224, 224), (33, 33), (1, 1))
_SEQUENCES = ((7, 12), (4, 6), (32, 48), (256, 512), (1, 1))
_Limits: TypeAlias = dict[Node, list[tuple[int, int | None]]]
_REARRANGING = (
    "Cast",
    "ConcatV2",
    "ExpandDims",
    "Maximum",
    "SelectV2",
    "Slice",
    "Reshape",
    "Squeeze",
    "StridedSlice",
    "Transpose",
)


@dataclass
class Sample:
    inputs: list[np.ndarray]
    outputs: list[np.ndarray]

    @property
    def batch_size(self) -> int:
        return next((len(each) for each in self.inputs if each.ndim), 1)


def read(given: Given, names: Sequence[str], aliases: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The user's arrays by tensor name. They come by that name, a signature's key, or in order."""
    if isinstance(given, str | bytes | os.PathLike):
        try:
            with np.load(os.fsdecode(given)) as file:
                given = dict(file)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UsageError(f"The sample is no file of np.savez: {error}") from None
    if not isinstance(given, Mapping):
        given = {f"arr_{index}": value for index, value in enumerate(given)}
    tensors = {key: name for name in names for key in (name, name.removesuffix(":0"))}
    tensors |= {f"{word}_{i}": name for i, name in enumerate(names) for word in ("arr", "input")}
    tensors |= {key: name for key, name in aliases.items() if name in names}
    if unknown := [key for key in given if key not in tensors and not key.startswith("output_")]:
        raise UsageError(f"The sample has {unknown[0]!r}, but the inputs are {', '.join(names)}.")
    return {tensors[key]: np.asarray(value) for key, value in given.items() if key in tensors}


def from_user(arrays: Sequence[np.ndarray], graph: Graph, old: OldGraph) -> list[Sample]:
    """The user's batch, and one of another size if the graph allows that."""
    inputs = []
    for node, value in zip(graph.inputs, arrays):
        if not tf.TensorShape(node.shape).is_compatible_with(value.shape):
            raise UsageError(f"{node.name} has shape {node.shape}, but its sample {value.shape}.")
        if not np.can_cast(value.dtype, node.dtype, "same_kind") and value.dtype.kind not in "iu":
            raise UsageError(f"{node.name} is {node.dtype}, but its sample is {value.dtype}.")
        inputs.append(value.astype(node.dtype))
    batches = [inputs]
    free = [node.rank > 0 and node.size(0) is None for node in graph.inputs]
    if any(free):
        other = [
            x if not f else x[:-1] if len(x) > 1 else x.repeat(2, 0) for x, f in zip(inputs, free)
        ]
        batches.append(other)
    try:
        samples = [Sample(batch, old.run(batch)) for batch in batches]
    except tf.errors.OpError as error:
        raise UsageError(f"The old graph fails on the sample: {_cause(error)}") from None
    if not all(map(_is_telling, samples)):
        raise UsageError("On the sample the old graph gives NaN or nothing. Give another.")
    return samples


def generated(graph: Graph, old: OldGraph, limits: _Limits) -> list[Sample]:
    """Tries sizes and ranges until the old graph takes them."""
    varying = [node for node in graph.inputs if None in (node.shape or ())[1:]]
    has_batch = any(node.rank > 0 and node.size(0) is None for node in graph.inputs)
    choices = _IMAGES if any(node.rank > 3 for node in varying) else _SEQUENCES
    cause = ""

    def drawn(sizes: tuple[int, ...], is_positive: bool) -> Sample:
        random = np.random.default_rng(sizes[0])
        inputs = [_draw(n, limits[n], sizes, is_positive, random) for n in graph.inputs]
        return Sample(inputs, old.run(inputs))

    for extents in choices if varying else choices[:1]:
        for is_positive in (False, True):
            size = sum(
                math.prod(n or extents[0] for n in (e.shape or ())[1:]) for e in graph.inputs
            )
            counts = _FEWER if size > _LARGE_EXAMPLE else _BATCHES
            batches = zip(counts[: 1 + bool(has_batch or varying)], (extents, extents[::-1]))
            try:
                samples = [drawn((batch, *sizes), is_positive) for batch, sizes in batches]
            except tf.errors.OpError as error:
                cause = _cause(error)
                break
            if all(map(_is_telling, samples)):
                with contextlib.suppress(tf.errors.OpError):  # Strides treat odd sizes otherwise.
                    odd = (1, extents[0] + 1, extents[1] + 3)
                    samples += [drawn(odd, is_positive)] if varying else []
                return samples
            cause = "it gives NaN or nothing"
    raise UsageError(
        f"The old graph does not take made-up inputs ({cause}). Give --sample FILE.npz."
    )


def _cause(error: tf.errors.OpError) -> str:
    lines = [line.strip() for line in error.message.splitlines() if line.strip()]
    return next((line for line in reversed(lines) if not line.startswith("[[")), "")[:300]


def _is_telling(sample: Sample) -> bool:
    return all(each.size and not np.isnan(each).any() for each in sample.outputs)


def _draw(
    node: Node,
    limits: list[tuple[int, int | None]],
    sizes: tuple[int, ...],
    is_positive: bool,
    random: np.random.Generator,
) -> np.ndarray:
    unknown = (*sizes, *[sizes[1]] * node.rank) if node.rank > 3 else (sizes[0], *[sizes[1]] * 2)
    shape = [unknown[i] if size is None else size for i, size in enumerate(node.shape or ())]
    if node.dtype.startswith("float"):
        floats = random.uniform(0.05, 1, shape) if is_positive else random.normal(size=shape)
        return np.asarray(floats, node.dtype)
    limits = limits or [(0, 256 if node.dtype == "uint8" else 2)]
    low, high = max(low for low, _ in limits), min(high or sizes[1] + 1 for _, high in limits)
    return np.asarray(random.integers(min(low, high - 1), high, shape)).astype(node.dtype)


def limits(graph: Graph) -> _Limits:
    """The integers that each input's uses allow. None stands for the number of steps."""
    users = collections.defaultdict(list)
    for node in graph.nodes():
        for each in node.inputs:
            users[each].append(node)
    return {node: list(_ranges(node, users)) for node in graph.inputs}


def _ranges(node: Node, users: Mapping[Node, list[Node]]) -> Iterator[tuple[int, int | None]]:
    """Ids of a table, classes, or lengths."""
    for user in users[node]:
        if user.is_layer("Embedding"):
            yield 0, user.layer.arguments["input_dim"]
        elif user.is_layer("SequenceMask") and user.inputs[0] is node:
            yield 1, (steps := user.size(1)) and steps + 1
        elif user.op == "Less" and user.inputs[1] is node:  # `sequence_mask`
            yield 1, (steps := user.size(-1)) and steps + 1
        elif user.op == "OneHot":
            yield 0, int(scalar(user.inputs[1]) or 2)
        elif user.op in ("Gather", "GatherV2") and user.inputs[1] is node:
            axis = int(scalar(user.inputs[2]) or 0) if user.op == "GatherV2" else 0
            yield 0, user.inputs[0].size(axis) or 1
        elif user.op in _REARRANGING and user.dtype.startswith(("int", "uint")):
            yield from _ranges(user, users)
