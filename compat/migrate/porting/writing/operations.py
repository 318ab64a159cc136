"""How each op that is no layer is written with `keras.ops`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from compat.migrate.porting.graph import Code, Node
from compat.migrate.porting.matching import integers, plain_number, scalar
from compat.migrate.porting.patterns.convolution import window
from compat.migrate.porting.simplifying import sizes


@dataclass
class Expression:
    """`form` has a numbered field for each of `inputs`, and a named one for each of `values`.

    It `is_dynamic` if it needs real tensors, and not Keras's symbolic ones.
    """

    form: str
    inputs: list[Node]
    values: dict[str, object] = field(default_factory=dict)
    is_dynamic: bool = False


_SAME_NAME = "Abs Ceil Cos Cosh Erf Exp Expm1 Floor Log Log1p Maximum Minimum Reciprocal Round"
_SAME_NAME += " Rsqrt Sign Sin Sinh Sqrt Square Tan Equal Greater Less"
_FUNCTIONS = {op: op.lower() for op in _SAME_NAME.split()} | {
    "Acos": "arccos",
    "Acosh": "arccosh",
    "Asinh": "arcsinh",
    "Atanh": "arctanh",
    "Inv": "reciprocal",
    "Add": "add",
    "Asin": "arcsin",
    "Atan": "arctan",
    "Atan2": "arctan2",
    "ClipByValue": "clip",
    "Cond": "where",
    "DivNoNan": "divide_no_nan",
    "FloorDiv": "floor_divide",
    "FloorMod": "mod",
    "GreaterEqual": "greater_equal",
    "IsFinite": "isfinite",
    "IsInf": "isinf",
    "IsNan": "isnan",
    "LessEqual": "less_equal",
    "LogicalAnd": "logical_and",
    "LogicalNot": "logical_not",
    "LogicalOr": "logical_or",
    "Mul": "multiply",
    "Neg": "negative",
    "NotEqual": "not_equal",
    "OnesLike": "ones_like",
    "Pow": "power",
    "RealDiv": "divide",
    "SelectV2": "where",
    "StopGradient": "stop_gradient",
    "Sub": "subtract",
    "ZerosLike": "zeros_like",
}
_OPERATORS = {
    "Add": "+",
    "FloorDiv": "//",
    "FloorMod": "%",
    "Mul": "*",
    "Pow": "**",
    "RealDiv": "/",
    "Sub": "-",
}
_REDUCTIONS = ("All", "Any", "Max", "Mean", "Min", "Prod", "Sum")
# Ops whose other inputs must be constants: the form, and those inputs' names.
_WITH_CONSTANTS = {
    "ArgMax": ("ops.argmax({0}, axis={axis})", "axis"),
    "ArgMin": ("ops.argmin({0}, axis={axis})", "axis"),
    "Pad": ("ops.pad({0}, {pads})", "pads"),
    "PadV2": ("ops.pad({0}, {pads}, constant_values={fill})", "pads fill"),
    "ReverseV2": ("ops.flip({0}, {axis})", "axis"),
    "Transpose": ("ops.transpose({0}, {axes})", "axes"),
}
_FORMS = {
    "BroadcastTo": "ops.broadcast_to({0}, {1})",
    "L2Loss": "ops.sum(ops.square({0})) / 2",
    "Erfc": "1 - ops.erf({0})",
    "Range": "ops.arange({0}, {1}, {2})",
    "SquaredDifference": "ops.square(ops.subtract({0}, {1}))",
    "Tile": "ops.tile({0}, {1})",
}
_WRITERS: dict[str, Callable[[Node], Expression | None]] = {}


def expression(node: Node) -> Expression | None:
    """None for an op that cannot be written."""
    op, inputs = node.op, node.inputs
    if node.dtype in ("string", "variant", "resource"):
        return None
    if op in _WRITERS:
        return _WRITERS[op](node)
    if op == "Div":
        op = "RealDiv" if node.dtype.startswith("float") else op
    if op in _OPERATORS and not (inputs[0].op == "Const" and inputs[0].rank):
        return Expression(f"{{0}} {_OPERATORS[op]} {{1}}", inputs)
    if op in _FUNCTIONS:
        return Expression(f"ops.{_FUNCTIONS[op]}({_fields(inputs)})", inputs)
    if op in _FORMS:
        return Expression(_FORMS[op], inputs)
    if op in _WITH_CONSTANTS and all(each.op == "Const" for each in inputs[1:]):
        form, words = _WITH_CONSTANTS[op]
        return Expression(form, inputs[:1], dict(zip(words.split(), map(literal, inputs[1:]))))
    return None


def literal(node: Node) -> object:
    """A constant as a number, or as nested tuples."""

    def nested(value: np.ndarray) -> object:
        return tuple(map(nested, value)) if value.ndim else plain_number(value.flat[0])

    return nested(node.value)


def _fields(inputs: list[Node]) -> str:
    return ", ".join(f"{{{index}}}" for index in range(len(inputs)))


def _writes(*ops: str) -> Callable[[Callable[[Node], Expression | None]], object]:
    return lambda writer: _WRITERS.update(dict.fromkeys(ops, writer))


@_writes("Activation")
def _activation(node: Node) -> Expression:
    arguments = node.attrs["arguments"]
    keywords = "".join(f", {key}={{{key}}}" for key in arguments)
    return Expression(
        f"ops.{node.attrs['function']}({{0}}{keywords})", node.inputs, dict(arguments)
    )


@_writes(*_REDUCTIONS)
def _reduction(node: Node) -> Expression | None:
    if (axes := integers(node.inputs[1])) is None:
        return None
    form = (
        f"ops.{node.op.lower()}({{0}}, axis={{axis}}{', keepdims=True' * node.attrs['keep_dims']})"
    )
    return Expression(form, node.inputs[:1], {"axis": axes[0] if len(axes) == 1 else tuple(axes)})


@_writes("AddN", "BiasAdd")
def _sum(node: Node) -> Expression | None:
    if node.attrs.get("data_format") == "NCHW" and node.rank > 2:
        return Expression(f"{{0}} + {{1}}[:{', None' * (node.rank - 2)}]", node.inputs)
    return Expression(_fields(node.inputs).replace(",", " +"), node.inputs)


@_writes("Cast")
def _cast(node: Node) -> Expression:
    return Expression(f"ops.cast({{0}}, {node.dtype!r})", node.inputs)


@_writes("ExpandDims")
def _expand(node: Node) -> Expression | None:
    axis = integers(node.inputs[1])
    return (
        Expression("ops.expand_dims({0}, {axis})", node.inputs[:1], {"axis": axis[0]})
        if axis
        else None
    )


@_writes("Fill")
def _fill(node: Node) -> Expression:
    return Expression(f"ops.full({{0}}, {{1}}, {node.dtype!r})", node.inputs)


@_writes("Reshape")
def _reshape(node: Node) -> Expression | None:
    if node.shape is not None and node.shape.count(None) < 2:
        shape = tuple(-1 if size is None else size for size in node.shape)
        return Expression("ops.reshape({0}, {shape})", node.inputs[:1], {"shape": shape})
    return (
        Expression("ops.reshape({0}, {1})", node.inputs) if sizes.elements(node.inputs[1]) else None
    )


@_writes("Squeeze")
def _squeeze(node: Node) -> Expression:
    x = node.inputs[0]
    axes = node.attrs["squeeze_dims"] or [axis for axis in range(x.rank) if x.size(axis) == 1]
    axis = axes[0] if len(axes) == 1 else tuple(axes)
    return Expression("ops.squeeze({0}, axis={axis})", [x], {"axis": axis})


@_writes("ConcatV2", "Pack")
def _join(node: Node) -> Expression | None:
    if node.op == "Pack":
        function, parts, axis = "stack", node.inputs, node.attrs["axis"]
    else:
        function, parts, axis = "concatenate", node.inputs[:-1], scalar(node.inputs[-1])
    form = f"ops.{function}([{_fields(parts)}], axis={{axis}})"
    return None if axis is None else Expression(form, parts, {"axis": axis})


@_writes("MatMul")
def _product(node: Node) -> Expression:
    sides = []
    for index, flags in enumerate((("transpose_a", "adj_x"), ("transpose_b", "adj_y"))):
        is_swapped = any(node.attrs.get(flag) for flag in flags)
        sides.append(f"ops.swapaxes({{{index}}}, -1, -2)" if is_swapped else f"{{{index}}}")
    return Expression(f"ops.matmul({', '.join(sides)})", node.inputs)


@_writes("Einsum")
def _einsum(node: Node) -> Expression:
    form = f"ops.einsum({{equation}}, {_fields(node.inputs)})"
    return Expression(form, node.inputs, {"equation": node.attrs["equation"]})


@_writes("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def _convolution(node: Node) -> Expression | None:
    values = {k: v for k, v in window(node).items() if v != 1}
    function = "conv" if node.op.startswith("Conv") else "depthwise_conv"
    form = f"ops.{function}({{0}}, {{1}}, {', '.join(f'{key}={{{key}}}' for key in values)})"
    return None if values["padding"] == "explicit" else Expression(form, node.inputs, values)


@_writes("Gather", "GatherV2")
def _gather(node: Node) -> Expression | None:
    axis = scalar(node.inputs[2]) if node.op == "GatherV2" else 0
    if axis is None or node.attrs.get("batch_dims"):
        return None
    return Expression("ops.take({0}, {1}, axis={axis})", node.inputs[:2], {"axis": axis})


@_writes("Select")
def _select(node: Node) -> Expression:
    by_row = ", None" * (node.rank - 1) * (node.inputs[0].rank == 1)
    return Expression(f"ops.where({{0}}{f'[:{by_row}]' * bool(by_row)}, {{1}}, {{2}})", node.inputs)


@_writes("OneHot")
def _one_hot(node: Node) -> Expression | None:
    depth, on, off = map(scalar, node.inputs[1:])
    if depth is None or on is None or off is None:
        return None
    form = "ops.one_hot({0}, {depth}" + f", axis={node.attrs['axis']}" * (node.attrs["axis"] != -1)
    form += f", dtype={node.dtype!r}" * (node.dtype != "float32") + ")"
    form += f" * {on - off} + {off}" * ((on, off) != (1, 0))
    return Expression(form, node.inputs[:1], {"depth": depth})


@_writes("Bucketize")
def _bucketize(node: Node) -> Expression:
    bins = [plain_number(np.float32(each)) for each in node.attrs["boundaries"]]
    return Expression("ops.digitize({0}, np.float32({bins}))", node.inputs, {"bins": bins})


@_writes("MirrorPad")
def _mirror(node: Node) -> Expression | None:
    if node.inputs[1].op != "Const":
        return None
    values = {"pads": literal(node.inputs[1]), "mode": node.attrs["mode"].lower()}
    return Expression("ops.pad({0}, {pads}, mode={mode})", node.inputs[:1], values)


@_writes("Cumprod", "Cumsum")
def _running(node: Node) -> Expression | None:
    if scalar(node.inputs[1]) is None or (node.attrs["exclusive"] and node.op == "Cumprod"):
        return None
    flip = "ops.flip({}, {{axis}})" if node.attrs["reverse"] else "{}"
    form = flip.format(f"ops.{node.op.lower()}({flip.format('{0}')}, {{axis}})")
    form += " - {0}" * node.attrs["exclusive"]
    return Expression(form, node.inputs[:1], {"axis": scalar(node.inputs[1])})


@_writes("DepthToSpace", "SpaceToDepth")
def _shuffle(node: Node) -> Expression | None:
    function = "depth_to_space" if node.op == "DepthToSpace" else "space_to_depth"
    found = Expression(
        f"{function}({{0}}, {{size}})", node.inputs, {"size": node.attrs["block_size"]}, True
    )
    return found if node.attrs["data_format"] == "NHWC" else None


@_writes("GatherNd")
def _gather_nd(node: Node) -> Expression | None:
    """Takes from the leading axes put into one."""
    x, indices = node.inputs
    depth, rest = indices.size(-1), (x.shape or (None,))[indices.size(-1) or 0 :]
    if not depth or None in rest:
        return None
    position = "{1}[..., 0]"
    for axis in range(1, depth):
        position = f"({position} * ops.shape({{0}})[{axis}] + {{1}}[..., {axis}])"
    form = f"ops.take(ops.reshape({{0}}, {(-1, *rest)}), {position}, axis=0)"
    return Expression(form, node.inputs, is_dynamic=x.op != "Const")


@_writes("MatrixBandPart")
def _band(node: Node) -> Expression | None:
    below, above = map(scalar, node.inputs[1:])
    if below is None or above is None:
        return None
    form = f"ops.triu({{0}}{f', {-below}' * bool(below)})" if below >= 0 else "{0}"
    form = f"ops.tril({form}{f', {above}' * bool(above)})" if above >= 0 else form
    return Expression(form, node.inputs[:1])


@_writes("TopKV2")
def _top(node: Node) -> Expression | None:
    k = scalar(node.inputs[1])
    return None if k is None else Expression("ops.top_k({0}, {k})", node.inputs[:1], {"k": k})


@_writes("Split", "SplitV")
def _split(node: Node) -> Expression | None:
    if node.op == "Split":
        (axis, x), parts = node.inputs, node.attrs["num_split"]
    else:
        x, listed, axis = node.inputs
        lengths = integers(listed) or [-1, -1]
        if -1 in lengths[:-1]:
            return None
        parts = np.cumsum(lengths[:-1]).tolist()
    values = {"parts": parts, "axis": scalar(axis)}
    return Expression("ops.split({0}, {parts}, axis={axis})", [x], values)


@_writes("Item")
def _item(node: Node) -> Expression | None:
    whole, index = node.inputs[0], node.attrs["index"]
    if whole.op == "Unpack":
        before = ":, " * (whole.attrs["axis"] % whole.inputs[0].rank)
        return Expression(f"{{0}}[{before}{{step}}]", whole.inputs, {"step": index})
    return (
        Expression(f"{{0}}[{index}]", [whole])
        if whole.op in ("Layer", "Split", "SplitV", "TopKV2")
        else None
    )


@_writes("Slice", "StridedSlice")
def _slice(node: Node) -> Expression | None:
    vectors = [sizes.elements(each) for each in node.inputs[1:]]
    if None in vectors:
        return None
    inputs, parts = node.inputs[:1], []

    def text(size: Node) -> str:
        if size.op == "Const":
            return str(scalar(size))
        inputs.append(size)
        return f"{{{len(inputs) - 1}}}"

    for axis, (start, stop, *step) in enumerate(zip(*(each or [] for each in vectors))):
        has = {
            key[:-5] for key in node.attrs if key.endswith("_mask") and node.attrs[key] >> axis & 1
        }
        first = "" if "begin" in has or (scalar(start) == 0 and not step) else text(start)
        if not step:
            last = "" if scalar(stop) == -1 else f"{first and first + ' + '}{text(stop)}"
            parts.append(f"{first}:{last}")
        elif has & {"ellipsis", "new_axis"}:
            parts.append("..." if "ellipsis" in has else "None")
        elif "shrink_axis" in has:
            parts.append(first or "0")
        else:
            stride = "" if scalar(step[0]) == 1 else f":{text(step[0])}"
            parts.append(f"{first}:{'' if 'end' in has else text(stop)}{stride}")
    while len(parts) > 1 and parts[-1] == ":" and "..." not in parts:
        parts.pop()
    if len(parts) == 1 and not parts[0].lstrip("-").isdecimal():
        parts.append("...")  # A symbolic tensor takes a number or a tuple.
    return Expression(f"{{0}}[{', '.join(parts)}]", inputs, is_dynamic=len(inputs) > 1)


def array(node: Node) -> object:
    """A constant as an operand."""
    if not node.rank:
        return literal(node)
    if node.value.size > 4 and (node.value == node.value.flat[0]).all():
        return Code(
            f"np.full({node.shape}, {text_of(plain_number(node.value.flat[0]))}, {node.dtype!r})"
        )
    if node.rank == 1 and node.value.size > 4 and (node.value == np.arange(node.value.size)).all():
        return Code(f"np.arange({node.value.size}, dtype={node.dtype!r})")
    return Code(f"np.array({text_of(literal(node), '[]')}, {node.dtype!r})")


def text_of(value: object, brackets: str = "") -> str:
    """Python source for a value. Whatever a string holds, it stays a string."""
    if isinstance(value, Code):
        return str(value)
    if isinstance(value, tuple | list):
        opening, closing = list(brackets) or list("()" if isinstance(value, tuple) else "[]")
        comma = "," * (len(value) == 1 and opening == "(")
        return f"{opening}{', '.join(text_of(each, brackets) for each in value)}{comma}{closing}"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float({str(value)!r})"
    return repr(value)
