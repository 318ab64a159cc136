"""How the variables in one scope become a layer's weights."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import keras
import numpy as np

from compat.migrate.weights.source import Unfit
from compat.migrate.weights.targets import Target

Read = Callable[[str], np.ndarray]
Recipe = Callable[[Read], Any]

# What tf.layers, slim, feature columns and hand-written code call each Keras weight.
_KERNELS = ("kernel", "weights", "weight", "W", "w", "Matrix", "filter", "DW")
_ALIASES = {
    "kernel": (*_KERNELS, "depthwise_kernel", "depthwise_weights"),
    "bias": ("bias", "biases", "b", "B", "Bias", "bias_weights"),
    "embeddings": ("embeddings", "embedding", "embedding_weights", *_KERNELS),
    "depthwise_kernel": ("depthwise_kernel", "depthwise_weights"),
    "pointwise_kernel": ("pointwise_kernel", "pointwise_weights"),
    "gamma": ("gamma", "scale"),
    "beta": ("beta", "offset"),
}
SWITCHES = {"bias": "use_bias", "gamma": "scale", "beta": "center"}
_GRU_LAYOUTS = (
    ("gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias"),
    ("gates/weights", "gates/biases", "candidate/weights", "candidate/biases"),
    ("w_ru", "b_ru", "w_c", "b_c"),
)
_CUDNN_INPUT, _CUDNN_STATE = "candidate/input_projection", "candidate/hidden_projection"


def direct_names(target: Target, names: Collection[str]) -> dict[str, str]:
    """The variable that has each weight's name. The name "" is the scope as a variable itself."""
    if "" in names and len(target.weights) == 1:
        return dict.fromkeys(target.weights, "")
    found = {}
    for weight in target.weights:
        others = [n for n in _ALIASES.get(weight, ()) if n not in target.weights]
        if name := next((n for n in (weight, *others) if n in names), None):
            found[weight] = name
    return found


def is_gru(names: Collection[str]) -> bool:
    return any(layout[0] in names for layout in _GRU_LAYOUTS)


def has_joint_kernel(target: Target, names: Collection[str]) -> bool:
    """Whether this is a TF1 cell, which keeps the input's rows above the state's in one matrix."""
    return target.is_cell and "recurrent_kernel" not in names


def recipes_for(target: Target, names: Collection[str], forget_bias: float) -> dict[str, Recipe]:
    """A recipe for each weight that a scope with these variables can give."""
    for weight, switch in SWITCHES.items():
        stored = any(name in names for name in (*_ALIASES[weight], f"gates/{weight}"))
        if stored and getattr(target.layer, switch, None) is False:
            raise Unfit(f"there is a {weight}, which this layer lacks. Use {switch}=True")
    found = direct_names(target, names)
    if not has_joint_kernel(target, names):
        return {weight: _copy(name) for weight, name in found.items()}
    cell = target.layer
    if isinstance(cell, keras.layers.GRUCell):
        return _gru(cell, names)
    if "kernel" not in found:
        raise Unfit(f"it holds no kernel for a {type(cell).__name__}")
    is_lstm = isinstance(cell, keras.layers.LSTMCell)
    if is_lstm and any(name.startswith(("projection/", "w_f_diag", "wcf")) for name in names):
        raise Unfit(
            "the cell has peepholes or a projection, which keras.layers.LSTM cannot compute. "
            "Write a cell that does, and map each of its weights"
        )
    order = (0, 2, 1, 3) if is_lstm else (0,)  # input, candidate, forget, output in TF1
    recipes = _split(cell, lambda read: _reorder(read(found["kernel"]), order, cell))
    if "bias" in found:
        # TF1 adds the forget bias on every step, and Keras keeps it in the weight.
        offset = np.repeat([0.0, forget_bias, 0.0, 0.0], cell.units) if is_lstm else 0.0
        recipes["bias"] = lambda read: _reorder(read(found["bias"]), order, cell) + offset
    return recipes


def _copy(name: str) -> Recipe:
    return lambda read: read(name)


def _split(cell: Any, joint: Recipe) -> dict[str, Recipe]:
    return {
        "kernel": lambda read: joint(read)[: -cell.units],
        "recurrent_kernel": lambda read: joint(read)[-cell.units :],
    }


def _reorder(value: np.ndarray, order: tuple[int, ...], cell: Any) -> np.ndarray:
    if value.shape[-1:] != (len(order) * cell.units,):
        raise Unfit(
            f"a variable has shape {value.shape}, where a {type(cell).__name__} of {cell.units} "
            f"units needs {len(order) * cell.units} columns"
        )
    gates = np.split(value, len(order), axis=-1)
    return np.concatenate([gates[index] for index in order], axis=-1)


def _gru(cell: Any, names: Collection[str]) -> dict[str, Recipe]:
    if not is_gru(names):
        raise Unfit("it holds no GRU cell")
    cudnn = f"{_CUDNN_STATE}/kernel" in names
    if cell.reset_after != cudnn:
        raise Unfit(
            f"the cell applies its reset gate {'after' if cudnn else 'before'} the recurrent "
            f"product, and no weights make the other order equal. Use reset_after={cudnn}"
        )
    layout = next(layout for layout in _GRU_LAYOUTS if layout[0] in names)
    gate_kernel, gate_bias, kernel, bias = layout

    def beside_gates(gates: np.ndarray, candidate: np.ndarray) -> np.ndarray:
        # TF1 has reset and then update, and Keras has update, reset, candidate.
        return np.concatenate([_reorder(gates, (1, 0), cell), candidate], axis=-1)

    def joint_kernel(read: Read) -> np.ndarray:
        parts = [f"{_CUDNN_INPUT}/kernel", f"{_CUDNN_STATE}/kernel"] if cudnn else [kernel]
        return beside_gates(read(gate_kernel), np.concatenate([read(part) for part in parts]))

    def joint_bias(read: Read) -> np.ndarray:
        gates = read(gate_bias)
        if not cudnn:
            return beside_gates(gates, read(bias))
        on_input = beside_gates(gates, read(f"{_CUDNN_INPUT}/bias"))
        on_state = beside_gates(np.zeros_like(gates), read(f"{_CUDNN_STATE}/bias"))
        return np.stack([on_input, on_state])

    return {**_split(cell, joint_kernel), "bias": joint_bias}
