"""The loop of `dynamic_rnn`, as one recurrent layer for each of its cells."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Node, constant
from compat.migrate.porting.matching import integers, is_zeros, match, scalar
from compat.migrate.porting.patterns.recurrent import cells, keras_cells
from compat.migrate.porting.patterns.recurrent.cells import RECURRENT, SWAP, Cell


class _Unfit(Exception):
    """The loop does something that recurrent layers do not."""


def loop(node: Node, graph: Graph) -> Node | None:
    """Replaces each result of a loop: the gathered outputs, or a final state."""
    result = node.inputs[2] if node.op in ("TensorArrayGatherV3", "TensorArrayReadV3") else node
    if result.op != "Item" or result.inputs[0].op != "Loop":
        return None
    body = result.inputs[0].attrs.setdefault("body", _Body(result.inputs[0], graph))
    try:
        if result is node:
            return body.final_state(body.carried[result.attrs["index"]])
        written = body.following[body.carried[result.attrs["index"]]]
        found = match(written, ("TensorArrayWriteV3", "_", "time", "value", "_"))
        if not found or not body.counts(found["time"]):
            return None
        sequence = body.outputs(found["value"])
        if node.op == "TensorArrayGatherV3":
            return node.become("Transpose", sequence, constant(SWAP))
        last = match(node.inputs[1], ("Sub", ("Item", "loop"), 1))
        if not last or last["loop"] is not result.inputs[0]:
            return None
        return node.become("Item", Node("Unpack", [sequence], {"axis": 1}), index=-1)
    except _Unfit:
        return None


class _Body:
    """Turns values within a step into whole sequences, batch first."""

    def __init__(self, loop: Node, graph: Graph) -> None:
        count = len(loop.inputs) // 2
        self.carried = loop.inputs[1 : count + 1]
        self.following = dict(zip(self.carried, loop.inputs[count + 1 :]))
        self._graph = graph
        self._sequences: dict[Node, Node] = {}
        self._finals: dict[Node, Node] = {}
        self._mask: Node | None = None

    def counts(self, node: Node) -> bool:
        """Whether this is the number of the step."""
        found = match(self.following[node], ("Add", "n", 1)) if node in self.following else None
        return bool(found and found["n"] is node and scalar(node.inputs[0]) == 0)

    def outputs(self, value: Node) -> Node:
        value, past_end, lengths = self._unmasked(value)
        sequence = self._sequence(value)
        if past_end is not None and not is_zeros(past_end):
            raise _Unfit
        layer = sequence.inputs[0] if sequence.op == "Item" else sequence
        if lengths is None or self._mask is None:
            return sequence
        if layer.is_layer(*RECURRENT):
            layer.layer.arguments["zero_output_for_mask"] = True
            return sequence
        mask = Node("ExpandDims", [self._mask, constant(-1)], dtype="bool")
        zero = constant(0, sequence.dtype)
        return Node("SelectV2", [mask, sequence, zero], shape=sequence.shape, dtype=sequence.dtype)

    def final_state(self, carried: Node) -> Node | None:
        if not carried.dtype.startswith("float") or carried.rank == 0:
            return None
        for following in self.following.values():
            output = self._unmasked(following)[0]
            if self._cell(output):
                self._sequence(output)
        if carried not in self._finals:
            return None
        final = self._finals[carried]
        call = final.inputs[0]
        call.layer.arguments["return_state"] = True
        return final

    def _unmasked(self, value: Node) -> tuple[Node, Node | None, Node | None]:
        """Splits `where(time >= lengths, past_end, value)`."""
        past = ("GreaterEqual", "time", "lengths")
        found = match(value, ("Select", past, "past_end", "value"))
        if not found or not self.counts(found["time"]):
            return value, None, None
        return found["value"], found["past_end"], found["lengths"]

    def _sequence(self, value: Node) -> Node:
        if value not in self._sequences:
            self._sequences[value] = self._lifted(value)
        return self._sequences[value]

    def _lifted(self, value: Node) -> Node:
        source = ("TensorArrayScatterV3", "_", "_", "steps", "_")
        if found := match(value, ("TensorArrayReadV3", "_", "time", source)):
            steps = found["steps"]
            if not self.counts(found["time"]) or steps.rank != 3:
                raise _Unfit
            return _batch_first(steps)
        if cell := self._cell(value):
            return self._layer(cell)
        is_dropout = value.is_layer("Dropout") and "noise_shape" not in value.layer.arguments
        if not (is_dropout or value.op == "Add"):  # as DropoutWrapper and ResidualWrapper make
            raise _Unfit
        inputs = [self._sequence(each) for each in value.inputs]
        return Node(value.op, inputs, value.attrs, shape=inputs[0].shape, dtype=value.dtype)

    def _cell(self, output: Node) -> Cell | None:
        known = cells.cell_of(output, self._graph)
        return known or keras_cells.cell_of(output, self.following, self._graph)

    def _layer(self, cell: Cell) -> Node:
        x = self._sequence(cell.x)
        for before, after in cell.states:
            value, past_end, lengths = self._unmasked(self.following.get(before, before))
            if not cells.is_same(value, after) or past_end not in (None, before):
                raise _Unfit
        if lengths is not None:
            self._mask = self._mask or cells.mask_for(lengths, x)
        initial = [before.inputs[0] for before, _ in cell.states]
        sequence, *finals = cell.over(x, lengths and self._mask, initial)
        self._finals |= {before: final for (before, _), final in zip(cell.states, finals)}
        return sequence


def _batch_first(steps: Node) -> Node:
    shape = tuple(steps.size(axis) for axis in SWAP)
    if steps.op == "Transpose" and integers(steps.inputs[1]) == SWAP:
        return steps.inputs[0]
    if steps.op == "ReverseV2" and integers(steps.inputs[1]) == [0]:
        inputs = [_batch_first(steps.inputs[0]), constant([1])]
        return Node("ReverseV2", inputs, shape=shape, dtype=steps.dtype)
    return Node("Transpose", [steps, constant(SWAP)], shape=shape, dtype=steps.dtype)
