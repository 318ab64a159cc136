"""Dropout, as each version of TensorFlow spelt it."""

from __future__ import annotations

import math

from compat.migrate.porting.graph import Code, Graph, Layer, Node, constant
from compat.migrate.porting.matching import match, scalar
from compat.migrate.porting.patterns import switches
from compat.migrate.porting.simplifying import sizes

FED_RATE = Code("DROPOUT_RATE")

_NOISE = ("RandomUniform", "shape")
_KEPT = ("GreaterEqual", _NOISE, "rate")
_FORMS = (
    ("Mul", "scaled", ("Cast", _KEPT)),
    ("Mul", "scaled", ("Floor", ("Add", "keep", _NOISE))),
    ("SelectV2", _KEPT, "scaled", 0.0),
)


def dropout(node: Node, graph: Graph) -> Node | None:
    found = match(node, *_FORMS)
    scaled = found and match(found["scaled"], ("RealDiv", "x", "divisor"), ("Mul", "x", "factor"))
    if not found or not scaled:
        return None
    one = constant(1, node.dtype)
    rate = found.get("rate") or Node("Sub", [one, found["keep"]], dtype=node.dtype)
    keep = scaled.get("divisor") or Node("RealDiv", [one, scaled["factor"]], dtype=node.dtype)
    fed = switches.behind(rate)
    if fed and not switches.settle(rate, 0.0, graph):
        return None
    trial = {p.name: not graph.settings[p.name] if p.dtype == "bool" else 0.25 for p in fed}
    dropped, kept = switches.value_with(rate, trial), switches.value_with(keep, trial)
    if dropped is None or kept is None or not math.isclose(dropped + kept, 1, rel_tol=1e-5):
        return None
    arguments: dict[str, object] = {"rate": round(dropped, 6)}
    for knob in (each for each in fed if each.dtype != "bool"):
        arguments["rate"] = FED_RATE
        graph.note(f"{knob.name} was fed, so its value is not stored. Set {FED_RATE} to train.")
    x, noise = scaled["x"], sizes.elements(found["shape"]) or []
    if any(scalar(size) == 1 != x.size(axis) for axis, size in enumerate(noise)):
        arguments["noise_shape"] = tuple(1 if scalar(size) == 1 else None for size in noise)
    return node.become("Layer", x, layer=Layer("Dropout", arguments), always=not fed)


def switched(node: Node, graph: Graph) -> Node | None:
    """`cond(training, dropout(x), x)`."""
    if node.op != "Cond":
        return None
    predicate, yes, no = node.inputs
    for dropped, x, in_inference in ((yes, no, False), (no, yes, True)):
        is_a_pair = dropped.is_layer("Dropout") and dropped.inputs[0] is x
        if is_a_pair and switches.settle(predicate, in_inference, graph):
            return node.become("Layer", x, layer=dropped.layer, always=False)
    return None


def noise(node: Node, graph: Graph) -> Node | None:
    """`cond(training, x + random_normal(...), x)`."""
    normal = ("RandomStandardNormal", "_")
    for drawn in (("Mul", normal, "deviation"), normal):
        found = match(node, ("Cond", "training", ("Add", "x", drawn), "x"))
        deviation = scalar(found["deviation"]) if found and "deviation" in found else 1.0
        if (
            found
            and deviation
            and 0 < deviation <= 1
            and switches.settle(found["training"], False, graph)
        ):
            layer = Layer("GaussianNoise", {"stddev": deviation})
            return node.become("Layer", found["x"], layer=layer)
    return None


def unswitched(node: Node, graph: Graph) -> None:
    """The dropout of a graph that was built for training alone."""
    if node.is_layer("Dropout") and node.attrs["always"]:
        graph.bypassed[node.name] = node.inputs[0].name
        graph.note(
            "The old graph always applies dropout, and the new model does so only in training. "
            "They were compared without it."
        )
