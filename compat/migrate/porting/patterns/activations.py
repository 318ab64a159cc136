"""Activation functions, however they were spelt: a formula is known by the values that it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from compat.migrate.porting.graph import Graph, Node, ancestors
from compat.migrate.porting.matching import scalar
from compat.migrate.porting.simplifying.constants import evaluate

_OPS = {
    "Elu": "elu",
    "LogSoftmax": "log_softmax",
    "Relu": "relu",
    "Relu6": "relu6",
    "Selu": "selu",
    "Sigmoid": "sigmoid",
    "Softmax": "softmax",
    "Softplus": "softplus",
    "Softsign": "softsign",
    "Tanh": "tanh",
}
_LAST = ("Add", "Maximum", "Minimum", "Mul", "RealDiv", "Sub")
_ELEMENTWISE = (*_LAST, "Abs", "Erf", "Erfc", "Exp", "Neg", "Pow", "Square")
_MOST_OPS = 12
_MAGNITUDES = np.concatenate([np.linspace(0.05, 8, 60), np.geomspace(10, 1e6, 6)])
_POINTS = np.concatenate([-_MAGNITUDES, _MAGNITUDES]).astype("float32")

_FORMULAS: tuple[tuple[str, dict[str, bool], Callable[[np.ndarray], tf.Tensor]], ...] = (
    ("relu", {}, tf.nn.relu),
    ("relu6", {}, tf.nn.relu6),
    ("gelu", {"approximate": False}, tf.nn.gelu),
    ("gelu", {"approximate": True}, lambda x: tf.nn.gelu(x, approximate=True)),
    ("silu", {}, lambda x: x * tf.sigmoid(x)),
    ("hard_sigmoid", {}, lambda x: tf.nn.relu6(x + 3) / 6),
    ("hard_silu", {}, lambda x: x * tf.nn.relu6(x + 3) / 6),
)


def activation(node: Node, graph: Graph) -> Node | None:
    if node.op in _OPS:
        return _become(node, node.inputs[0], _OPS[node.op], {})
    if node.op == "LeakyRelu":
        slope = round(node.attrs["alpha"], 7)
        return _become(node, node.inputs[0], "leaky_relu", {"negative_slope": slope})
    if node.op not in _LAST or not node.dtype.startswith("float"):
        return None
    for x in _arguments(node):
        if (values := _values(node, x)) is None:
            return None
        slope = float(f"{values[20] / _POINTS[20]:.6g}")
        for function, arguments, formula in _FORMULAS:
            wanted = np.asarray(formula(_POINTS))
            # `maximum(x, 1e-12)` is as near to `relu` as can be, and is there to differ from it.
            is_exact = function.startswith("relu")
            if np.allclose(values, wanted, rtol=2e-6, atol=0 if is_exact else 2e-6):
                return _become(node, x, function, arguments)
        if 1e-4 < slope < 1 and np.allclose(values, np.maximum(_POINTS, slope * _POINTS), 2e-6, 0):
            return _become(node, x, "leaky_relu", {"negative_slope": slope})
    return None


def _become(node: Node, x: Node, function: str, arguments: dict) -> Node:
    node.attrs = {
        "function": function,
        "arguments": arguments,
        "was": (node.op, node.inputs, node.attrs),
    }
    node.op, node.inputs = "Activation", [x]
    return node


def _original(node: Node) -> Node:
    if node.op != "Activation":
        return node
    op, inputs, attrs = node.attrs["was"]
    return Node(op, inputs, attrs, dtype=node.dtype)


def _is_elementwise(node: Node) -> bool:
    if node.op == "Activation":
        return "softmax" not in node.attrs["function"]
    return node.op in _ELEMENTWISE


def _arguments(node: Node) -> Iterator[Node]:
    """The nodes of which alone `node` is an element-wise function, nearest first."""
    depth, level = {node: 0}, [node]
    for step in range(1, _MOST_OPS):
        level = list({each for n in level if _is_elementwise(n) for each in n.inputs})
        level = [each for each in level if scalar(each) is None]
        depth |= dict.fromkeys(level, step)
    for x in sorted(depth, key=depth.__getitem__)[1:]:
        inner = ancestors([node], lambda n, x=x: n is x or n not in depth or not _is_elementwise(n))  # type: ignore[misc]
        if all(
            n is x or scalar(n) is not None or (n in depth and _is_elementwise(n)) for n in inner
        ):
            yield x


def _values(node: Node, x: Node) -> np.ndarray | None:
    known = {x: _POINTS}
    for each in ancestors([node], stop=lambda other: other is x):
        if each is not x and each.op != "Const":
            if (value := evaluate(_original(each), known.get)) is None:
                return None
            known[each] = value
    return known[node]
