"""Unrolled decoders. Each returns a list of outputs, one a step, and the last state."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import State, Step, v1, width
from compat._legacy.contrib.rnn.linear import linear
from compat._legacy.contrib.rnn.wrappers import additive_read
from compat._types import Scope, TensorLike
from compat.runtime.internals.sequence import RNNCell

# The weights and biases that turn a cell's output into logits.
Projection = tuple[TensorLike, TensorLike]
LoopFunction = Callable[[tf.Tensor, int], tf.Tensor]
"""Makes the input of a step from the output before it and the step's number."""


def extract_argmax_and_embed(
    embedding: tf.Tensor | tf.Variable,
    output_projection: Projection | None = None,
    update_embedding: bool = True,
) -> LoopFunction:
    """Returns a loop function that feeds back the embedding of the likeliest symbol."""

    def feed_back(output: tf.Tensor, _: int) -> tf.Tensor:
        if output_projection is not None:
            output = v1.nn.xw_plus_b(output, *output_projection)
        embedded = v1.nn.embedding_lookup(embedding, tf.argmax(output, 1))
        return embedded if update_embedding else tf.stop_gradient(embedded)

    return feed_back


def _unroll(
    step: Callable[[Any, Any], Step],
    inputs: Sequence[tf.Tensor],
    state: State,
    loop_function: LoopFunction | None,
) -> Step:
    outputs: list[Any] = []
    for time, given in enumerate(inputs):
        if time:
            v1.get_variable_scope().reuse_variables()
            if loop_function is not None:
                with v1.variable_scope("loop_function"):
                    given = loop_function(outputs[-1], time)
        output, state = step(given, state)
        outputs.append(output)
    return outputs, state


def rnn_decoder(
    decoder_inputs: Sequence[tf.Tensor],
    initial_state: State,
    cell: RNNCell,
    loop_function: LoopFunction | None = None,
    scope: Scope | None = None,
) -> Step:
    """Runs `cell` over the inputs. A `loop_function` replaces every input but the first."""
    with v1.variable_scope(scope or "rnn_decoder"):
        return _unroll(cell, decoder_inputs, initial_state, loop_function)


def attention_decoder(
    decoder_inputs: Sequence[tf.Tensor],
    initial_state: State,
    attention_states: tf.Tensor,
    cell: RNNCell,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: LoopFunction | None = None,
    dtype: tf.DType | None = None,
    scope: Scope | None = None,
    initial_state_attention: bool = False,
) -> Step:
    """`rnn_decoder` with attention over `[batch, time, size]` states (Vinyals et al., 2015).

    The first step sees a context of zeros, unless `initial_state_attention`.
    """
    if not decoder_inputs or num_heads < 1:
        raise ValueError(
            "attention_decoder needs at least one input and one head, but got "
            f"{len(decoder_inputs)} inputs and num_heads={num_heads}."
        )
    size = width(attention_states.shape)
    with v1.variable_scope(scope or "attention_decoder", dtype=dtype):
        heads = []
        for head in range(num_heads):
            kernel = tf.reshape(v1.get_variable(f"AttnW_{head}", [1, 1, size, size]), [size, size])
            keys = tf.tensordot(attention_states, kernel, 1)
            heads.append((keys, v1.get_variable(f"AttnV_{head}", [size])))

        def attend(state: State, reuse: bool | None) -> list[tf.Tensor]:
            contexts = []
            for head, (keys, v) in enumerate(heads):
                with v1.variable_scope(f"Attention_{head}", reuse=reuse):
                    query = linear(state, size, True)
                contexts.append(additive_read(query, keys, v, attention_states))
            return contexts

        def step(inputs: tf.Tensor, carried: tuple[State, list[tf.Tensor]]) -> Step:
            state, contexts = carried
            output, state = cell(linear([inputs, contexts], width(inputs.shape), True), state)
            contexts = attend(state, initial_state_attention or None)
            with v1.variable_scope("AttnOutputProjection"):
                output = linear([output, contexts], output_size or cell.output_size, True)
            return output, (state, contexts)

        if initial_state_attention:
            first = attend(initial_state, None)
        else:
            batch = tf.shape(decoder_inputs[0])[0]
            first = [tf.zeros([batch, size], attention_states.dtype)] * num_heads
        outputs, (state, _) = _unroll(step, decoder_inputs, (initial_state, first), loop_function)
    return outputs, state


def embed(
    symbols: Sequence[tf.Tensor],
    table: tf.Tensor | tf.Variable,
    output_projection: Projection | None,
    feed_previous: bool,
    update: bool,
) -> tuple[list[tf.Tensor], LoopFunction | None]:
    """Returns a decoder's embedded inputs, and its loop function if it feeds on its own output."""
    inputs = [v1.nn.embedding_lookup(table, step) for step in symbols]
    if not feed_previous:
        return inputs, None
    return inputs, extract_argmax_and_embed(table, output_projection, update)


def check_projection(output_projection: Projection | None, num_symbols: int) -> None:
    for name, weights in zip(("weights", "biases"), output_projection or ()):
        shape = tf.convert_to_tensor(weights).shape
        if not shape[-1:].is_compatible_with([num_symbols]):
            raise ValueError(
                f"output_projection must lead to {num_symbols} symbols, but its {name} have the "
                f"shape {shape}."
            )


def embedding_rnn_decoder(
    decoder_inputs: Sequence[tf.Tensor],
    initial_state: State,
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    output_projection: Projection | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Scope | None = None,
) -> Step:
    """`rnn_decoder` over symbols, which decodes greedily from the first one if `feed_previous`."""
    check_projection(output_projection, num_symbols)
    with v1.variable_scope(scope or "embedding_rnn_decoder"):
        table = v1.get_variable("embedding", [num_symbols, embedding_size])
        inputs, loop_function = embed(
            decoder_inputs, table, output_projection, feed_previous, update_embedding_for_previous
        )
        return rnn_decoder(inputs, initial_state, cell, loop_function)


def embedding_attention_decoder(
    decoder_inputs: Sequence[tf.Tensor],
    initial_state: State,
    attention_states: tf.Tensor,
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Projection | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: tf.DType | None = None,
    scope: Scope | None = None,
    initial_state_attention: bool = False,
) -> Step:
    """`attention_decoder` over symbols, which decodes greedily if `feed_previous`."""
    check_projection(output_projection, num_symbols)
    with v1.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        table = v1.get_variable("embedding", [num_symbols, embedding_size])
        inputs, loop_function = embed(
            decoder_inputs, table, output_projection, feed_previous, update_embedding_for_previous
        )
        return attention_decoder(
            inputs,
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            loop_function,
            initial_state_attention=initial_state_attention,
        )
