"""The cells of Keras 2, which each version spelt anew: a step is known by the values it gives."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from compat.migrate.porting.graph import Code, Graph, Layer, Node, ancestors
from compat.migrate.porting.matching import stored
from compat.migrate.porting.patterns.recurrent.cells import Cell, scope_for
from compat.migrate.porting.simplifying.constants import evaluate

_Function = Callable[[np.ndarray], np.ndarray]

_KINDS = {1: "SimpleRNN", 3: "GRU", 4: "LSTM"}
_GATES: dict[str, _Function] = {
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    Code("old_hard_sigmoid"): lambda x: np.clip(0.2 * x + 0.5, 0, 1),
}
_ACTIVATIONS: dict[str, _Function] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": _GATES["sigmoid"],
    "linear": lambda x: x,
}


def cell_of(output: Node, following: Mapping[Node, Node], graph: Graph) -> Cell | None:
    """`following` gives each of a loop's variables its next value."""
    inner = ancestors([output], stop=lambda n: n.op in ("Carried", "Layer", "TensorArrayReadV3"))
    reads = [each for each in inner if each.op == "TensorArrayReadV3"]
    states = sorted((n for n in inner if n in following), key=lambda n: following[n] is not output)
    sources = [each for each in inner if each.op == "Weight" and stored(each, graph)]
    if len(reads) != 1 or not states or len(sources) != 3 or any(n.rank != 2 for n in states):
        return None
    masks = [each for each in inner if each.is_layer("Dropout") and each.inputs[0].op == "OnesLike"]
    bias, *kernels = sorted(sources, key=lambda each: (each.rank, each.size(0) != 2))
    random = np.random.default_rng(0)
    for order in ([*kernels, bias], [*kernels[::-1], bias]):
        widths = [order[0].size(0), *[order[1].size(0)] * len(states)]
        known = {n: random.normal(size=(4, w or 0)) for n, w in zip([*reads, *states], widths)}
        known |= {n: random.normal(size=n.value.shape) / len(n.value) ** 0.5 for n in order}
        given: dict[Node, object] = {**known, **dict.fromkeys(masks, 1.0)}
        wanted = [evaluate(following[each], given.get) for each in states]
        if layer := _fitting(list(known.values()), wanted):
            layer.sources, layer.weights = order, [each.value for each in order]
            layer.name = scope_for(order[0])
            for mask in masks:
                is_input = reads[0] in mask.inputs[0].inputs
                layer.arguments["dropout" if is_input else "recurrent_dropout"] = (
                    mask.layer.arguments["rate"]
                )
            return Cell(layer, reads[0], [(each, following[each]) for each in states])
    return None


def _fitting(values: Sequence[np.ndarray], wanted: Sequence[np.ndarray | None]) -> Layer | None:
    """`values` are the input, the states, the two kernels and the bias."""
    x, *states, kernel, recurrent, bias = values
    units, columns = recurrent.shape[0], recurrent.shape[-1]
    kind = _KINDS.get(columns // units)
    if not kind or len(states) != 1 + (kind == "LSTM") or any(each is None for each in wanted):
        return None
    if recurrent.ndim != 2 or kernel.shape[1:] != (columns,) or bias.shape[-1] != columns:
        return None
    for gate, activation in itertools.product(_GATES, _ACTIVATIONS):
        got = _step(
            kind, x @ kernel, states, recurrent, bias, _GATES[gate], _ACTIVATIONS[activation]
        )
        if np.allclose(got, np.array(wanted), atol=1e-4):
            arguments: dict[str, object] = {"units": units}
            arguments |= {"activation": activation} if activation != "tanh" else {}
            arguments |= {"recurrent_activation": gate} if gate != "sigmoid" else {}
            arguments |= {"reset_after": False} if kind == "GRU" and bias.ndim == 1 else {}
            return Layer(kind, arguments)
    return None


def _step(
    kind: str,
    product: np.ndarray,
    states: Sequence[np.ndarray],
    recurrent: np.ndarray,
    bias: np.ndarray,
    gate: _Function,
    activation: _Function,
) -> list[np.ndarray]:
    from_x = product + (bias[0] if bias.ndim == 2 else bias)
    from_h = states[0] @ recurrent + (bias[1] if bias.ndim == 2 else 0)
    if kind == "SimpleRNN":
        return [activation(from_x + from_h)]
    if kind == "LSTM":
        i, f, j, o = np.split(from_x + from_h, 4, -1)
        memory = gate(f) * states[1] + gate(i) * activation(j)
        return [gate(o) * activation(memory), memory]
    update, reset, _ = np.split(gate(from_x + from_h), 3, -1)
    own = reset * np.split(from_h, 3, -1)[2]
    own = own if bias.ndim == 2 else (reset * states[0]) @ np.split(recurrent, 3, -1)[2]
    return [update * states[0] + (1 - update) * activation(np.split(from_x, 3, -1)[2] + own)]
