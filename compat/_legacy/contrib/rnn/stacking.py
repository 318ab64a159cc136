"""Deep bidirectional networks, in which each layer reads both directions of the one below."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import State, v1
from compat._types import Nest, Scope, TensorLike
from compat.runtime.internals.sequence import RNNCell

Stacked = tuple[Any, tuple[Any, ...], tuple[Any, ...]]
"""The top layer's outputs, then every layer's last forward state, then its last backward one."""


def _stack(
    run_layer: Callable[..., Any],
    inputs: tf.Tensor | list[tf.Tensor],
    scope: Scope | None,
    **per_layer: Any,
) -> Stacked:
    depth = len(per_layer["cells_fw"]) if isinstance(per_layer["cells_fw"], list | tuple) else 0
    for name, given in per_layer.items():
        if given is None and name.startswith("initial"):
            per_layer[name] = [None] * depth
        elif not depth or not isinstance(given, list | tuple) or len(given) != depth:
            raise ValueError(f"{name} must be a list with one entry for each layer, not {given}.")
    states = []
    with v1.variable_scope(scope or "stack_bidirectional_rnn"):
        for index, layer in enumerate(zip(*per_layer.values())):
            with v1.variable_scope(f"cell_{index}"):
                inputs, *last = run_layer(inputs, *layer)
            states.append(last)
    forward, backward = zip(*states)
    return inputs, forward, backward


def stack_bidirectional_rnn(
    cells_fw: list[RNNCell],
    cells_bw: list[RNNCell],
    inputs: list[tf.Tensor],
    initial_states_fw: list[State] | None = None,
    initial_states_bw: list[State] | None = None,
    dtype: tf.DType | None = None,
    sequence_length: TensorLike | None = None,
    scope: Scope | None = None,
) -> Stacked:
    """Stacks `static_bidirectional_rnn` over a list of steps."""

    def run_layer(
        steps: tf.Tensor | list[tf.Tensor], forward: RNNCell, backward: RNNCell, *states: Any
    ) -> tuple[Nest, State, State]:
        return v1.nn.static_bidirectional_rnn(
            forward,
            backward,
            steps,
            *states,
            dtype=dtype,
            sequence_length=sequence_length,
            scope=v1.get_variable_scope(),
        )

    return _stack(
        run_layer,
        inputs,
        scope,
        cells_fw=cells_fw,
        cells_bw=cells_bw,
        initial_states_fw=initial_states_fw,
        initial_states_bw=initial_states_bw,
    )


def stack_bidirectional_dynamic_rnn(
    cells_fw: list[RNNCell],
    cells_bw: list[RNNCell],
    inputs: tf.Tensor,
    initial_states_fw: list[State] | None = None,
    initial_states_bw: list[State] | None = None,
    dtype: tf.DType | None = None,
    sequence_length: TensorLike | None = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Scope | None = None,
    swap_memory: bool = False,
) -> Stacked:
    """Stacks `bidirectional_dynamic_rnn` over a tensor of sequences."""

    def run_layer(
        steps: tf.Tensor | list[tf.Tensor], forward: RNNCell, backward: RNNCell, *states: Any
    ) -> tuple[Nest, State, State]:
        outputs, last = v1.nn.bidirectional_dynamic_rnn(
            forward,
            backward,
            steps,
            sequence_length,
            *states,
            dtype=dtype,
            parallel_iterations=parallel_iterations,
            swap_memory=swap_memory,
            time_major=time_major,
        )
        return tf.concat(outputs, 2), *last

    return _stack(
        run_layer,
        inputs,
        scope,
        cells_fw=cells_fw,
        cells_bw=cells_bw,
        initial_states_fw=initial_states_fw,
        initial_states_bw=initial_states_bw,
    )
