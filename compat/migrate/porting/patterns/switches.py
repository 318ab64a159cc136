"""Placeholders that told the old graph whether it was training."""

from __future__ import annotations

import itertools

from compat.migrate.porting.graph import Graph, Layer, Node, ancestors
from compat.migrate.porting.simplifying.constants import evaluate


def behind(node: Node) -> list[Node]:
    """The placeholders that a node depends on."""
    found = ancestors([node], stop=lambda each: each.op == "Input")
    return [each for each in found if each.op == "Input"]


def value_with(node: Node, settings: dict[str, bool | float]) -> float | None:
    value = evaluate(node, lambda each: settings.get(each.name) if each.op == "Input" else None)
    return None if value is None or value.size != 1 else value.item()


def settle(node: Node, in_inference: bool | float, graph: Graph) -> bool:
    """Records how to set the placeholders behind `node` for it to have this value, if one can."""
    placeholders = behind(node)
    if not 0 < len(placeholders) < 4 or any(each.rank > 0 for each in placeholders):
        return False
    choices = [
        [graph.settings[each.name]]
        if each.name in graph.settings
        else ([False, True] if each.dtype == "bool" else [1.0, 0.0])
        for each in placeholders
    ]
    for values in itertools.product(*choices):
        settings = {each.name: value for each, value in zip(placeholders, values)}
        if value_with(node, settings) == in_inference:
            graph.settings |= settings
            return True
    return False


def other_branches(node: Node, graph: Graph) -> Node | None:
    """A branch on a training switch that is part of no layer."""
    if node.op != "Cond" or (taken := value_with(node.inputs[0], graph.settings)) is None:
        return None
    _, training, inference = node.inputs
    if taken:
        training, inference = inference, training
    return node.become("Layer", training, inference, layer=Layer("InTraining", {}))


def defaults(node: Node, graph: Graph) -> Node | None:
    """A placeholder with a default that is not among the inputs."""
    if node.op != "Input" or not node.inputs or node.name in graph.settings:
        return None
    graph.note(f"{node.name} keeps its default. To feed it, add it to the inputs.")
    return node.inputs[0]
