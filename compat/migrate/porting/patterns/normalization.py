"""Batch, layer and instance normalisation."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from compat.migrate.porting.graph import Graph, Layer, Node, ancestors
from compat.migrate.porting.matching import (
    Found,
    Pattern,
    axes,
    match,
    matches,
    scalar,
    scope_of,
    stored,
)
from compat.migrate.porting.patterns import switches

_Weight = tuple[Node, np.ndarray]

_WIDENED = ("Add", "variance", "epsilon")
_INVERSE = ("Rsqrt", _WIDENED)
_CENTRED = ("Sub", "x", "mean")


def _forms() -> Iterator[Pattern]:
    gain = ("Mul", _INVERSE, "gamma")  # contrib.layers.group_norm
    yield (
        "Add",
        ("Mul", "x", gain),
        ("Add", ("Mul", ("Mul", ("Neg", "mean"), _INVERSE), "gamma"), "beta"),
    )
    for factor in (("Mul", _INVERSE, "gamma"), _INVERSE):  # tf.nn.batch_normalization
        yield ("Add", ("Mul", "x", factor), ("Sub", "beta", ("Mul", "mean", factor)))
        yield ("Add", ("Mul", "x", factor), ("Mul", ("Neg", "mean"), factor))
    for root in (("Sqrt", _WIDENED), ("Pow", _WIDENED, 0.5)):
        yield ("Add", ("Mul", ("RealDiv", _CENTRED, root), "gamma"), "beta")
        yield ("Add", ("RealDiv", ("Mul", _CENTRED, "gamma"), root), "beta")
    yield ("Add", ("Mul", ("Mul", _CENTRED, _INVERSE), "gamma"), "beta")


_FORMS = tuple(_forms())


def switched(node: Node, graph: Graph) -> Node | None:
    """A branch between the batch's statistics and the moving ones."""
    if node.op != "Cond" or any(each.op != "FusedBatchNorm" for each in node.inputs[1:]):
        return None
    predicate, yes, no = node.inputs
    moving, batch = (no, yes) if yes.attrs["is_training"] else (yes, no)
    is_a_pair = batch.attrs["is_training"] and not moving.attrs["is_training"]
    is_a_pair &= all(a is b or a.op == b.op == "Const" for a, b in zip(yes.inputs[:3], no.inputs))
    if is_a_pair and switches.settle(predicate, moving is yes, graph):
        return node.become(moving.op, *moving.inputs, **moving.attrs)
    return None


def fused(node: Node, graph: Graph) -> Node | None:
    if node.op != "FusedBatchNorm":
        return None
    x, gamma, beta, *moving = node.inputs
    axis = -1 if node.attrs["data_format"].endswith("C") else 1
    epsilon = float(str(np.float32(node.attrs["epsilon"])))
    found = {"x": x, "gamma": gamma, "beta": beta}
    if node.attrs["is_training"]:
        return _batch_norm(node, found, node.attrs["averages"], axis, epsilon, graph, always=True)
    return _batch_norm(node, found, moving, axis, epsilon, graph)


def spelt_out(node: Node, graph: Graph) -> Node | None:
    if node.op != "Add":
        return None
    for found in itertools.chain.from_iterable(matches(node, form) for form in _FORMS):
        if (epsilon := scalar(found["epsilon"])) is None or found["x"].rank < 2:
            continue
        if over := _moments(found["x"], found["mean"], found["variance"]):
            new = _by_own_statistics(node, found, over, epsilon, graph)
        elif moving := _moving(found, graph):
            long = [axis for axis in range(-moving[0].rank, 0) if moving[0].size(axis) != 1] or [-1]
            axis = -1 if long[0] == -1 else long[0] + node.rank
            new = _batch_norm(node, found, moving, axis, epsilon, graph) if len(long) < 2 else None
        else:
            continue
        if new:
            return new
    return None


def _moments(x: Node, mean: Node, variance: Node) -> list[int] | None:
    """The axes over which these are the mean and the variance of `x`."""
    mean, variance = (n.inputs[0] if n.op == "Squeeze" else n for n in (mean, variance))
    squares: list[Pattern] = [("SquaredDifference", "x", ("StopGradient", "mean"))]
    squares += [("SquaredDifference", "x", "mean"), ("Square", _CENTRED), ("Pow", _CENTRED, 2.0)]
    # Later versions take off the square of the mean's rounding error.
    gap = ("Sub", "x", ("StopGradient", "mean"))
    corrected = ("Sub", "variance", ("Square", ("Mean", gap, "_")))
    for form in (("Relu", corrected), ("Maximum", corrected, 0.0)):
        for found in matches(variance, form, {"x": x, "mean": mean}):
            variance = found["variance"]
    squares.append(("Square", gap))
    if mean.op != "Mean" or mean.inputs[0] is not x:
        return None
    for square in squares:
        for found in matches(variance, ("Mean", square, "axes"), {"x": x, "mean": mean}):
            over = axes(found["axes"], x.rank)
            return over if over == axes(mean.inputs[1], x.rank) else None
    return None


def _moving(found: Found, graph: Graph) -> list[Node]:
    """The moving mean and variance, which a training switch may choose."""
    pair = [found["mean"], found["variance"]]
    if all(stored(each, graph) for each in pair):
        return pair
    conds = [
        match(each, ("Cond", "p", "yes", "no"), ("Reshape", ("Cond", "p", "yes", "no"), "_"))
        for each in pair
    ]
    if not (conds[0] and conds[1]) or any(
        each.op == "Reshape" and each.size(-1) == 1 for each in pair
    ):
        return []
    for side, other in (("no", "yes"), ("yes", "no")):
        moving = [conds[0][side], conds[1][side]]
        is_own = found["x"] in ancestors([conds[0][other]], stop=lambda each: each is found["x"])
        is_a_pair = is_own and all(stored(each, graph) for each in moving)
        if is_a_pair and switches.settle(conds[0]["p"], side == "yes", graph):
            return moving
    return []


def _affine(found: Found, size: int | None, graph: Graph) -> tuple[dict, list[_Weight]] | None:
    """The `scale` and `center` arguments, and the weights that go with them."""
    arguments, weights = {}, []
    for word, switch, neutral in (("gamma", "scale", 1), ("beta", "center", 0)):
        node = found.get(word)
        if node is None or (node.op == "Const" and (node.value == neutral).all()):
            arguments[switch] = False
        elif (weight := stored(node, graph)) and weight[1].size == size:
            weights.append((weight[0], weight[1].reshape(-1)))
        else:
            return None
    return arguments, weights


def _become(node: Node, x: Node, kind: str, arguments: dict, weights: list[_Weight]) -> Node:
    sources = [source for source, _ in weights]
    name = scope_of(next((each for each in sources if each.op == "Weight"), node))
    layer = Layer(kind, arguments, sources, [value for _, value in weights], name)
    return node.become("Layer", x, layer=layer)


def _by_own_statistics(
    node: Node, found: Found, over: list[int], epsilon: float, graph: Graph
) -> Node | None:
    x, last = found["x"], found["x"].rank - 1
    if over == list(range(last)):
        return _batch_norm(node, found, [], -1, epsilon, graph, always=True)
    whole = x.inputs[0] if x.op == "Reshape" and over == [1, 2, 4] and x.rank == 5 else None
    if whole and whole.shape and x.shape and whole.shape[:-1] == x.shape[:3] and x.size(3):
        if not (affine := _affine(found, whole.size(-1), graph)):
            return None
        grouped = Node("", shape=whole.shape, dtype=node.dtype)
        options = {"groups": x.size(3), "epsilon": epsilon, **affine[0]}
        _become(grouped, whole, "GroupNormalization", options, affine[1])
        return node.become("Reshape", grouped, x.inputs[1])
    affine = _affine(found, x.size(-1), graph)
    if not affine or any(found[w].size(-1) != x.size(-1) for w in ("gamma", "beta") if w in found):
        return None
    arguments = {"epsilon": epsilon, **affine[0]}
    if over == [last]:
        return _become(node, x, "LayerNormalization", arguments, affine[1])
    groups = {tuple(range(1, last + 1)): 1, tuple(range(1, last)): -1}.get(tuple(over))
    if groups is None:
        return None
    return _become(node, x, "GroupNormalization", {"groups": groups, **arguments}, affine[1])


def _batch_norm(
    node: Node,
    found: Found,
    moving: list[Node],
    axis: int,
    epsilon: float,
    graph: Graph,
    always: bool = False,
) -> Node | None:
    """`always` is for a graph that takes the batch's statistics, with no way to do otherwise."""
    size = found["x"].size(axis)
    affine = _affine(found, size, graph)
    statistics = [weight for each in moving if (weight := stored(each, graph))]
    if not affine or size is None or any(value.size != size for _, value in statistics):
        return None
    if len(statistics) != 2 and not always:
        return None
    if always:
        graph.note(
            "The old graph normalises by each batch's own statistics, as in training, and so does "
            "BatchStatistics. "
            + (
                "Put layers.BatchNormalization in its place to use the moving averages."
                if len(statistics) == 2
                else "Its moving averages start afresh."
            )
        )
    momentum = statistics[0][0].attrs.get("momentum") if statistics else None
    arguments = {"axis": axis, "momentum": momentum or 0.99, "epsilon": epsilon, **affine[0]}
    known = [(source, value.reshape(-1)) for source, value in statistics] * (len(statistics) == 2)
    kind = "BatchStatistics" if always else "BatchNormalization"
    _become(node, found["x"], kind, arguments, affine[1] + known)
    node.layer.weights += [] if known else [np.zeros(size), np.ones(size)]
    return node
