"""Lookups in a stored table, by plain ids and by the sparse ones of feature columns."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Layer, Node, constant
from compat.migrate.porting.matching import integers, layer_with, match, scalar, stored

_COMBINERS = {"SparseSegmentSum": "sum", "SparseSegmentMean": "mean", "SparseSegmentSqrtN": "sqrtn"}


def _table_and_ids(node: Node) -> tuple[Node, Node] | None:
    found = match(node, ("Gather", "table", "ids"), ("GatherV2", "table", "ids", 0))
    return (found["table"], found["ids"]) if found and not node.attrs.get("batch_dims") else None


def lookup(node: Node, graph: Graph) -> Node | None:
    found = _table_and_ids(node)
    table = found and stored(found[0], graph)
    if not found or not table or table[1].ndim != 2 or found[1].op == "Const":
        return None
    rows, width = table[1].shape
    layer = layer_with("Embedding", {"input_dim": rows, "output_dim": width}, table)
    return node.become("Layer", found[1], layer=layer)


def bag(node: Node, graph: Graph) -> Node | None:
    """A column's sum or mean of embeddings, or its indicators, where -1 stands for no id."""
    if node.op == "SparseToDense" and scalar(node.inputs[3]) == -1:
        return _dense_ids(node.inputs[2])
    found = match(node, ("Select", "_", ("ZerosLike", "combined"), "combined"))
    if not found or found["combined"].op not in _COMBINERS:
        return None
    gathered = _table_and_ids(found["combined"].inputs[0])
    unique = gathered and match(gathered[1], ("Unique", ("Item", "filled")))
    if not gathered or not unique or unique["filled"].op != "SparseFillEmptyRows":
        return None
    table, ids = gathered[0], _dense_ids(unique["filled"].inputs[1])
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
