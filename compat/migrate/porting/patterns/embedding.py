"""Lookups in a stored table, by plain ids and by the sparse ones of feature columns."""

from __future__ import annotations

import re

import numpy as np

from compat.migrate.porting.graph import Graph, Layer, Node, ancestors, constant
from compat.migrate.porting.matching import integers, layer_with, match, scalar, scope_of, stored
from compat.migrate.porting.simplifying.constants import evaluate

_COMBINERS = {"SparseSegmentSum": "sum", "SparseSegmentMean": "mean", "SparseSegmentSqrtN": "sqrtn"}
_GENERIC = re.compile(r"embeddings?|(embedding_)?weights|kernel|[wW]|Variable.*")
_ON_IDS = ("Cast", "FloorDiv", "FloorMod", "Less", "Maximum", "Select", "Sub")


def _table_and_ids(node: Node) -> tuple[Node, Node] | None:
    found = match(node, ("Gather", "table", "ids"), ("GatherV2", "table", "ids", 0))
    return (found["table"], found["ids"]) if found and not node.attrs.get("batch_dims") else None


def _name(table: Node) -> str:
    """Tables often share a scope, and then have telling names of their own."""
    own = table.name.partition(":")[0]
    return scope_of(table) if _GENERIC.fullmatch(own.rpartition("/")[2]) else own


def lookup(node: Node, graph: Graph) -> Node | None:
    found = _table_and_ids(node)
    table = found and stored(found[0], graph)
    if not found or not table or table[1].ndim != 2 or found[1].op == "Const":
        return None
    rows, width = table[1].shape
    layer = layer_with("Embedding", {"input_dim": rows, "output_dim": width}, table)
    layer.name = _name(table[0])
    return node.become("Layer", found[1], layer=layer)


def by_product(node: Node, graph: Graph) -> Node | None:
    """The product of one-hot rows and a table, which was faster on a TPU."""
    hot = node.inputs[0] if node.is_layer("Dense") else node
    found = match(hot, ("OneHot", "ids", "_", 1.0, 0.0))
    if hot is node or not found or hot.attrs["axis"] != -1:
        return None
    (rows, width), dense = node.layer.weights[0].shape, node.layer
    arguments = {"input_dim": rows, "output_dim": width}
    name = _name(dense.sources[0])
    graph.note(f"{name} gave zeros for an id outside 0 to {rows - 1}. Embedding takes no such id.")
    layer = Layer("Embedding", arguments, dense.sources, dense.weights, name)
    return node.become("Layer", found["ids"], layer=layer)


def partitioned(node: Node, graph: Graph) -> Node | None:
    """A lookup in the parts of a table. Trying every id tells in which part each row is."""
    if node.op != "ParallelDynamicStitch":
        return None
    lookups = [_table_and_ids(each) for each in node.inputs[len(node.inputs) // 2 :]]
    parts = [each[0] for each in lookups if each and each[0].op == "Weight"]
    found = lookups[0] and match(lookups[0][1], ("DynamicPartition", "row", "part"))
    if not found or len(parts) < len(lookups):
        return None
    behind = [
        ancestors([found[word]], stop=lambda n: n.op not in _ON_IDS) for word in ("row", "part")
    ]
    ids, *others = {n for each in behind for n in each if n.op not in (*_ON_IDS, "Const")}
    every = np.arange(sum(len(part.value) for part in parts))
    row, part = (evaluate(found[word], {ids: every}.get) for word in ("row", "part"))
    if others or row is None or part is None:
        return None
    value = np.empty((len(every), *parts[0].value.shape[1:]), parts[0].dtype)
    for index, each in enumerate(parts):
        value[part == index] = each.value[row[part == index]]
    name = f"{parts[0].name.rpartition('/')[0]}:0"
    table = Node("Weight", [], parts[0].attrs, name, value.shape, node.dtype, value)
    node.shape = (ids.size(0), *value.shape[1:])
    return node.become("Gather", graph.tables.setdefault(name, table), ids)


def bag(node: Node, graph: Graph) -> Node | None:
    """A column's sum or mean of embeddings, or its indicators, where -1 stands for no id."""
    if node.op == "SparseToDense" and scalar(node.inputs[3]) == -1:
        return _dense_ids(node.inputs[2])
    found = match(node, ("Select", "_", ("ZerosLike", "combined"), "combined"))
    if not found or found["combined"].op not in _COMBINERS:
        return None
    rows, chosen, _ = found["combined"].inputs
    table, wanted = _table_and_ids(rows) or (rows, chosen)  # Later versions do not gather first.
    sparse = match(wanted, ("Unique", ("Item", "filled")), ("Item", "filled"))
    if not sparse or sparse["filled"].op != "SparseFillEmptyRows":
        return None
    ids = _dense_ids(sparse["filled"].inputs[1])
    if ids is None or ids.shape is None or ids.rank != 2 or table.rank != 2:
        return None
    safe = Node("Maximum", [ids, constant(0, ids.dtype)], shape=ids.shape, dtype=ids.dtype)
    vectors = Node("Gather", [table, safe], shape=(*ids.shape, table.size(1)), dtype=table.dtype)
    layer = Layer("Combine", {"combiner": _COMBINERS[found["combined"].op]})
    return node.become("Layer", vectors, ids, layer=layer)


def _dense_ids(values: Node) -> Node | None:
    """The dense tensor of which a sparse one holds the values, row by row."""
    valid = ("Reshape", ("Where", ("GreaterEqual", "all", 0)), "_")
    while found := match(values, ("GatherV2", "all", valid, 0), ("Cast", "all")):
        values = found["all"]
    if found := match(values, ("GatherNd", "ids", ("Where", ("NotEqual", "ids", -1)))):
        return found["ids"]
    outside = ("LogicalOr", ("Less", "ids", 0), ("GreaterEqual", "ids", "count"))
    found = match(values, ("Select|SelectV2", outside, ("Fill", "_", "default"), "ids"))
    if found and (given := _dense_ids(found["ids"])):  # an identity column's `default_value`

        def test(op: str, *inputs: Node) -> Node:
            return Node(op, list(inputs), shape=given.shape, dtype="bool")

        below = test("Less", given, constant(-1, given.dtype))
        wrong = test("LogicalOr", below, test("GreaterEqual", given, found["count"]))
        inputs = [wrong, found["default"], given]
        return Node("SelectV2", inputs, shape=given.shape, dtype=given.dtype)
    # A bucketized column gives each of its dimensions a range of ids of its own.
    found = match(values, ("Add", ("Reshape", "ids", "_"), ("Mul", "step", ("Tile", "range", "_"))))
    places, step = (integers(found["range"]), scalar(found["step"])) if found else (None, None)
    if not (found and places and step) or found["ids"].op != "Bucketize":
        return None
    ids = found["ids"]
    if places == [0]:
        return ids
    offsets = constant([step * place for place in places])
    return Node("Add", [ids, offsets], shape=ids.shape, dtype=ids.dtype)
