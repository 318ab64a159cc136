"""Several ops for what `keras.ops` has one."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Node, constant
from compat.migrate.porting.matching import integers, match, scalar
from compat.migrate.porting.simplifying import origins, sizes


def clip(node: Node, graph: Graph) -> Node | None:
    found = match(node, ("Maximum", ("Minimum", "x", "high"), "low"))
    low, high = (scalar(found[word]) if found else None for word in ("low", "high"))
    if not found or low is None or high is None or low > high:
        return None
    return node.become("ClipByValue", found["x"], found["low"], found["high"])


def softmax(node: Node, graph: Graph) -> Node | None:
    """Spelt out, or between two transposes."""
    powers = ("Exp", ("Sub", "x", ("Max", "x", "axis")))
    found = match(node, ("RealDiv", powers, ("Sum", powers, "over")))
    if (
        found
        and node.inputs[1].attrs["keep_dims"]
        and node.inputs[0].inputs[0].inputs[1].attrs["keep_dims"]
    ):
        axis = integers(found["axis"]) or []
        if len(axis) == 1 and axis == integers(found["over"]):
            return _softmax(node, found["x"], axis[0])
    found = match(node, ("Transpose", ("Activation", ("Transpose", "x", "there")), "back"))
    if (
        found
        and node.inputs[0].attrs["function"] == "softmax"
        and not node.inputs[0].attrs["arguments"]
    ):
        there, back = integers(found["there"]), integers(found["back"])
        if there and back and [there[axis] for axis in back] == sorted(back):
            return _softmax(node, found["x"], there[-1])
    return None


def _softmax(node: Node, x: Node, axis: int) -> Node:
    arguments = {} if axis in (-1, x.rank - 1) else {"axis": axis}
    return node.become("Activation", x, function="softmax", arguments=arguments)


def product(node: Node, graph: Graph) -> Node | None:
    """The transpose of a product of transposes, which is how `einsum` was carried out."""
    swap = [*range(node.rank - 2), node.rank - 1, node.rank - 2]
    inner = node.inputs[0] if node.op == "Transpose" and node.rank > 2 else node
    if inner is node or inner.op != "MatMul" or integers(node.inputs[1]) != swap:
        return None
    orders = [integers(each.inputs[1]) if each.op == "Transpose" else None for each in inner.inputs]
    if not orders[1] or inner.attrs.get("adj_x") or inner.attrs.get("adj_y"):
        return None
    right = inner.inputs[1]
    order, shape = [orders[1][axis] for axis in swap], tuple(map(right.size, swap))
    left = Node("Transpose", [right.inputs[0], constant(order)], {}, "", shape, node.dtype)
    return node.become("MatMul", left, inner.inputs[0], adj_x=False, adj_y=True)


def one_step(node: Node, graph: Graph) -> Node | None:
    """`squeeze(x[:, 0:1], 1)`."""
    part = node.inputs[0] if node.op == "Squeeze" and len(node.attrs["squeeze_dims"]) == 1 else node
    if part is node or part.op != "StridedSlice" or part.rank != part.inputs[0].rank:
        return None
    axis = node.attrs["squeeze_dims"][0] % part.rank
    begin, end, attrs = integers(part.inputs[1]) or [], integers(part.inputs[2]) or [], part.attrs
    others = attrs["ellipsis_mask"] | attrs["new_axis_mask"] | (attrs["end_mask"] >> axis & 1)
    if others or axis >= min(len(begin), len(end)) or end[axis] != begin[axis] + 1:
        return None
    return node.become("StridedSlice", *part.inputs, **attrs | {"shrink_axis_mask": 1 << axis})


def unit_axes(node: Node, graph: Graph) -> Node | None:
    """A reshape that only adds axes, or a constant that has the shape of an input with some."""
    wanted = (
        sizes.elements(node.inputs[node.op == "Reshape"])
        if node.op in ("Fill", "Reshape")
        else None
    )
    if not wanted or not (unknown := [size for size in wanted if size.op == "Dim"]):
        return None
    x = node.inputs[0] if node.op == "Reshape" else unknown[0].inputs[0]
    extents = [origins.extent_in(size) for size in wanted]
    kept = [each for each in extents if each != 1]
    if node.op == "Fill":
        function = {0.0: "ZerosLike", 1.0: "OnesLike"}.get(scalar(node.inputs[1]) or 0)
        if kept != origins.extents_of(x) or not function or node.inputs[1].op != "Const":
            return None
        if x.dtype != node.dtype:
            x = Node("Cast", [x], shape=x.shape, dtype=node.dtype)
        x = Node(function, [x], shape=x.shape, dtype=node.dtype)
    elif not origins.are_alike(origins.extents_of(x), kept):
        return None
    added = [axis for axis, each in enumerate(extents) if each == 1]
    for axis in added[:-1]:
        x = Node("ExpandDims", [x, constant(axis)], dtype=x.dtype)
    return node.become("ExpandDims", x, constant(added[-1])) if added else x
