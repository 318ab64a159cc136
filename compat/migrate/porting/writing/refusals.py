"""Says what cannot be written, and how to port the parts around it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from compat.migrate.porting.graph import Graph, Node, ancestors

_TUPLES = ("Loop", "Split", "SplitV", "TopKV2", "Unpack")


def explain(node: Node, graph: Graph) -> str:
    culprit = node.inputs[0] if node.op == "Item" else node
    nodes, behind = graph.nodes(), ancestors([node])
    loop = next((each for each in behind if each.op == "Loop"), None)
    place = (loop or culprit).name.partition(":")[0]
    lines = [
        f"Keras has nothing for {'a while loop' if loop else f'the op {culprit.op}'} at {place}."
    ]
    if culprit.op.startswith(("Random", "Multinomial", "Truncated")):
        lines = [f"The op {culprit.op} at {place} is random, so no port of it could be compared."]

    inside = {node, culprit}
    data: set[Node] = set()
    for each in behind:
        if (
            each.op in ("Carried", "Loop")
            or "TensorArray" in each.op
            or not inside.isdisjoint(each.inputs)
        ):
            inside.add(each)
        if each.op == "Input" or (each.op != "Dim" and not data.isdisjoint(each.inputs)):
            data.add(each)
    operands = dict.fromkeys(each for n in nodes if n in inside for each in n.inputs)
    before = [
        n for n in operands if n in data - inside and n.name and n.rank > 0 and n.op != "Input"
    ]
    if before:
        needed = ancestors(before)
        lines.append(
            f"The part before it: {_flags((n for n in graph.inputs if n in needed), before)}"
        )

    results = [n for n in nodes if n.op == "Item" and n.inputs[0] is culprit and n.rank != 0]
    results = results if results and culprit.op in _TUPLES else [culprit, *results]
    after = ancestors(graph.outputs, stop=lambda each: each in results)
    if rest := [each for each in graph.outputs if each not in results]:
        inputs = (each for each in (*results, *graph.inputs) if each in after)
        lines.append(f"The part after it: {_flags(inputs, rest)}")
    return "\n".join(lines)


def _flags(*sides: Iterable[Node]) -> str:
    taken, given = (shlex.quote(",".join(each.name for each in side)) for side in sides)
    return f"--inputs {taken} --outputs {given}"
