"""One statement for each node that the code must compute, in the order of reading."""

from __future__ import annotations

import collections
from dataclasses import dataclass, field

from compat.migrate.porting.graph import Graph, Layer, Node, ancestors, count_uses
from compat.migrate.porting.report import PortError
from compat.migrate.porting.writing import operations, refusals
from compat.migrate.porting.writing.operations import Expression

OWN_LAYERS = (
    "BatchStatistics",
    "Combine",
    "CropLike",
    "InTraining",
    "LocalResponseNorm",
    "Resize",
    "ReverseSequence",
    "SequenceMask",
    "TiedDense",
    "Weight",
)
_SIZE_OPS = ("Add", "Cast", "FloorDiv", "FloorMod", "Mul", "Pack", "Sub")
# The input of each op that is a shape, and so must be a tuple.
_SHAPE_INPUT = {"BroadcastTo": 1, "Fill": 0, "Reshape": 1, "Tile": 1}


@dataclass(eq=False)
class Statement:
    """An assignment.

    Attributes:
        form: For an op, an expression with a numbered field for each input and a named one for
            each value. For a layer, its class. For a call, the function's name.
        values: The constants that may differ between repeats.
        call: For a layer, the arguments of its call, or None if it is only being constructed.
        name: The scope of a layer or a call, with slashes. Without one, Keras names the layer.
        members: For a call, the statements that it stands for.
        defaults: For a call, the values that need not be passed.
        place: The old op's name, which tells where its author's blocks end.
        parts: If it returns several tensors, a word for each.
        item: If it only picks one of its input's `parts`, which.
    """

    kind: str  # input, op, layer or call
    form: str
    inputs: list[Statement] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)
    call: str | None = None
    name: str = ""
    layer: Layer | None = None
    members: list[Statement] = field(default_factory=list)
    hint: str = ""
    defaults: dict[str, object] = field(default_factory=dict)
    place: str = ""
    parts: tuple[str, ...] = ()
    item: int | None = None


@dataclass
class Program:
    """`leftovers` counts the old ops that became plain `keras.ops`."""

    inputs: list[Statement]
    body: list[Statement]
    outputs: list[Statement]
    leftovers: collections.Counter[str]


def program_for(graph: Graph) -> Program:
    """Raises `PortError` for the first op that cannot be written."""
    writer = _Writer(graph)
    inputs = [writer.statement(node) for node in graph.inputs]
    for node in writer.order():
        writer.statement(node)
    outputs = [writer.statement(node) for node in graph.outputs]
    return Program(inputs, writer.shared + writer.body, outputs, writer.leftovers)


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.shared: list[Statement] = []
        self.body: list[Statement] = []
        self.leftovers: collections.Counter[str] = collections.Counter()
        self._graph = graph
        self._done: dict[Node | Layer, Statement] = {}
        self._sizes: set[Node] = set()
        for node in graph.nodes():
            varying = [each for each in node.inputs if each.op != "Const"]
            is_arithmetic = node.op in _SIZE_OPS and node.dtype.startswith("int") and node.rank < 2
            if node.op == "Dim" or (is_arithmetic and varying and self._sizes.issuperset(varying)):
                self._sizes.add(node)
        self._mirrors = self._written_nodes()
        nodes = [node for node in self._mirrors if node.op == "Layer"]
        self._calls = collections.Counter(node.layer for node in nodes)
        self._calls.update(node.layer.lender for node in nodes if node.layer.lender)

    def _written_nodes(self) -> dict[Node, Expression]:
        """The expression of each node that is needed once shapes have become constants."""
        written: dict[Node, Expression] = {}
        stack, failed = list(self._graph.outputs), set()
        while stack:
            node = stack.pop()
            if node not in written and node not in failed:
                found = self._expression(node)
                if found is None:
                    failed.add(node)
                else:
                    written[node] = found
                    stack += found.inputs
        for node in self._graph.nodes():
            if node in failed:
                raise PortError(refusals.explain(node, self._graph))
        for node, found in written.items():
            node.inputs = found.inputs
        return written

    def order(self) -> list[Node]:
        """What is made from the inputs alone and used often comes first, clear of any block."""
        nodes = self._graph.nodes()
        uses = count_uses(nodes, self._graph.outputs)
        learnt: set[Node] = set()
        for node in nodes:
            if (node.op == "Layer" and node.layer.weights) or not learnt.isdisjoint(node.inputs):
                learnt.add(node)
        early = [node for node in nodes if node not in learnt and uses[node] > 2]
        items = collections.defaultdict(list)
        for node in (each for each in nodes if each.op == "Item" and _parts(each.inputs[0])):
            items[node.inputs[0]].append(node)
        ordered = ancestors([*early, *self._graph.outputs])
        return [each for node in ordered for each in (node, *items[node])]

    def statement(self, node: Node) -> Statement:
        if node not in self._done:
            self._done[node] = made = self._new(node)
            made.place, made.parts = node.name.partition(":")[0], _parts(node)
            if node.op == "Item" and _parts(node.inputs[0]) and "index" in node.attrs:
                made.item = node.attrs["index"]
        return self._done[node]

    def _new(self, node: Node) -> Statement:
        if node.op == "Input":
            values: dict[str, object] = {"shape": node.shape, "dtype": node.dtype}
            name = self._graph.labels.get(node.name, node.name.partition(":")[0])
            return Statement("input", "", values=values, name=name)
        found = self._mirrors[node]
        inputs = [self.statement(each) for each in found.inputs]
        if node.op != "Layer":
            self.leftovers[node.attrs.get("function", node.op)] += node.op != "Item"
            self.body.append(Statement("op", found.form, inputs, found.values, hint=_hint(node)))
            return self.body[-1]
        layer = node.layer
        kind = layer.kind if layer.kind in OWN_LAYERS else f"layers.{layer.kind}"
        new = Statement("layer", kind, inputs, dict(layer.arguments), found.form, layer.name, layer)
        if layer.lender:
            new.values = {"layer": None, **new.values}
            new.inputs.append(self._done[layer.lender])
        elif self._calls[layer] > 1 and layer.weights:
            if layer not in self._done:
                new.inputs, new.call, self._done[layer] = [], None, new
                self.shared.append(new)
            call = found.form.format(*(f"{{{i + 1}}}" for i in range(len(inputs))))
            new = Statement("op", f"{{0}}({call})", [self._done[layer], *inputs], hint="call")
        self.body.append(new)
        return new

    def _expression(self, node: Node) -> Expression | None:
        if node.op == "Input":
            return Expression("", [])
        if node.op == "Const":
            form = "ops.convert_to_tensor({value})"
            return Expression(form, [], {"value": operations.array(node)})
        _as_own_layer(node)
        if node.op == "Layer":
            fields = ", ".join(f"{{{index}}}" for index in range(len(node.inputs)))
            return Expression(node.layer.call or fields, node.inputs)
        if node in self._sizes:
            found: Expression | None = Expression(f"ops.array({{0}}, {node.dtype!r})", [node])
        else:
            found = operations.expression(node)
        return found and self._with_operands(node, found)

    def _with_operands(self, node: Node, found: Expression) -> Expression | None:
        """Writes constants and sizes in place. Sizes that are unknown need a `Dynamic` layer."""
        tensors: list[Node] = []
        values = dict(found.values)
        shapes = (
            found.inputs if node.op == "Range" else found.inputs[_SHAPE_INPUT.get(node.op, 9) :][:1]
        )
        if by_value := [each for each in shapes if each.op != "Const" and each not in self._sizes]:
            self._graph.note(
                f"The shape of {node.name} depends on an input's values. On JAX, compile the model "
                "with run_eagerly=True."
            )
        dynamic = bool(by_value) or found.is_dynamic or not self._sizes.isdisjoint(found.inputs)

        def text(each: Node, is_shape: bool = False) -> str:
            if each.op == "Const":
                key = "value" + f"_{len(values)}" * ("value" in values)
                values[key] = operations.literal(each) if is_shape else operations.array(each)
                return f"{{{key}}}"
            if each not in self._sizes:
                tensors.extend([] if each in tensors else [each])
                return _word(tensors.index(each)) if dynamic else f"{{{tensors.index(each)}}}"
            parts = [text(part) for part in each.inputs]
            if each.op == "Dim":
                return f"ops.shape({parts[0]})[{each.attrs['axis']}]"
            if each.op in ("Cast", "Pack"):
                return f"({', '.join(parts)}{',' * (each.op == 'Pack')})"
            return f"({(operations.expression(each) or found).form.format(*parts)})"

        operands = [text(n, _SHAPE_INPUT.get(node.op) == i) for i, n in enumerate(found.inputs)]
        form = found.form.format(*operands, **{key: f"{{{key}}}" for key in found.values})
        if not dynamic:
            return Expression(form, tensors, values)
        if node.shape is None:
            return None
        words = ", ".join(map(_word, range(len(tensors))))
        fields = ", ".join(f"{{{index}}}" for index in range(len(tensors)))
        dtype = f", {node.dtype!r}" * (node.dtype != "float32")
        form = f"Dynamic(lambda {words}: {form}, {{result}}{dtype})({fields})"
        return Expression(form, tensors, {**values, "result": node.shape})


def _as_own_layer(node: Node) -> None:
    """Ops that Keras lacks, and for which there is a small layer."""
    attrs = node.attrs
    if node.op == "LRN":
        arguments = {key: round(attrs[key], 9) for key in ("depth_radius", "bias", "alpha", "beta")}
        node.become("Layer", *node.inputs, layer=Layer("LocalResponseNorm", arguments))
    elif node.op == "ReverseSequence" and (attrs["batch_dim"], attrs["seq_dim"], node.rank) == (
        0,
        1,
        3,
    ):
        node.become("Layer", *node.inputs, layer=Layer("ReverseSequence", {}))


def _word(index: int) -> str:
    return "abcdefgh"[index] if index < 8 else f"t{index}"


def _hint(node: Node) -> str:
    if node.op == "MatMul" and node.rank > 2 and node.attrs.get("adj_y"):
        return "scores"
    return {"Split": "parts", "SplitV": "parts", "Bucketize": "buckets"}.get(node.op, "")


def _parts(node: Node) -> tuple[str, ...]:
    if node.op == "Layer" and node.layer.arguments.get("return_state"):
        return ("", "state_h", "state_c") if node.layer.kind in ("LSTM", "RNN") else ("", "state")
    if node.op == "TopKV2":
        return ("values", "indices")
    count = node.attrs["num_split"] if node.op in ("Split", "SplitV") else 0
    return ("",) * count if 1 < count < 7 else ()
