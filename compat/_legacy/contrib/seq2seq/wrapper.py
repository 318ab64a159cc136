"""The cell that gives another cell attention over one or more memories."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from compat._legacy.contrib.rnn.base import Size, Step, v1, width
from compat._legacy.contrib.seq2seq.attention import AttentionMechanism, Function, projection
from compat._types import IntLike, Nest
from compat.runtime.internals.sequence import (
    Layer,
    RNNCell,
    assert_like_rnncell,
    zero_state_tensors,
)

T = TypeVar("T")

_BATCH_MISMATCH = (
    "The batch size of the attention's memory differs from the decoder's. For beam search, repeat "
    "the memory, its lengths and the initial state with tf.contrib.seq2seq.tile_batch, and call "
    "zero_state with batch_size * beam_width."
)


class AttentionWrapperState(
    collections.namedtuple(
        "AttentionWrapperState",
        "cell_state attention time alignments alignment_history attention_state",
    )
):
    """The state of an `AttentionWrapper`. With a list of mechanisms, the last three are tuples."""

    def clone(self, **kwargs: Any) -> "AttentionWrapperState":
        """Replaces the given fields, whose tensors must be shaped like those that they replace."""

        def shaped_like(
            old: tf.Tensor | tf.TensorArray, new: tf.Tensor | tf.TensorArray
        ) -> tf.Tensor | tf.TensorArray:
            if not (isinstance(old, tf.Tensor) and isinstance(new, tf.Tensor)) or old is new:
                return new
            if tf.executing_eagerly() or old.shape.is_fully_defined():
                return tf.ensure_shape(new, old.shape)
            message = "clone was given a tensor of another shape than the one it replaces."
            with tf.control_dependencies(
                [v1.assert_equal(tf.shape(old), tf.shape(new), message=message)]
            ):
                return tf.ensure_shape(new, old.shape)

        return tf.nest.map_structure(shaped_like, self, self._replace(**kwargs))


def compute_attention(
    attention_mechanism: Any,
    cell_output: tf.Tensor,
    attention_state: Nest,
    attention_layer: Layer | None,
) -> tuple[Any, Any, Any]:
    """Returns the attention, the alignments and the mechanism's next state.

    The attention is the context, or `attention_layer` of the cell's output and the context.
    """
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    read = tf.squeeze(tf.matmul(alignments[:, None], attention_mechanism.values), 1)
    if attention_layer is not None:
        read = attention_layer(tf.concat([cell_output, read], 1))
    return read, alignments, state


def _listed(value: object) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


class AttentionWrapper(RNNCell):
    """Runs `cell` on its input joined with the last attention, then attends with its output.

    The output is the attention if `output_attention`, and otherwise the cell's.
    """

    def __init__(
        self,
        cell: RNNCell,
        attention_mechanism: AttentionMechanism | Sequence[AttentionMechanism],
        attention_layer_size: int | Sequence[int] | None = None,
        alignment_history: bool = False,
        cell_input_fn: Function | None = None,
        output_attention: bool = True,
        initial_cell_state: Nest | None = None,
        name: str | None = None,
        attention_layer: Layer | Sequence[Layer] | None = None,
        attention_fn: Function | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        assert_like_rnncell("cell", cell)
        mechanisms = _listed(attention_mechanism)
        for mechanism in mechanisms:
            if not isinstance(mechanism, AttentionMechanism):
                raise TypeError(
                    f"attention_mechanism holds {mechanism}, not an AttentionMechanism."
                )
        if cell_input_fn is not None and not callable(cell_input_fn):
            raise TypeError(f"cell_input_fn must be a function, not {cell_input_fn!r}.")
        self._cell = cell
        self._is_multi = isinstance(attention_mechanism, list | tuple)
        self._attention_mechanisms = mechanisms
        self._alignment_history = alignment_history
        self._cell_input_fn = cell_input_fn or (lambda *parts: tf.concat(parts, -1))
        self._output_attention = output_attention
        self._attention_fn = attention_fn or compute_attention
        self._attention_layers = self._layers_from(attention_layer_size, attention_layer)
        self._attention_layer_size = sum(map(self._attention_size, range(len(mechanisms))))
        self._initial_cell_state = initial_cell_state

    def _layers_from(
        self, sizes: int | Sequence[int] | None, layers: Layer | Sequence[Layer] | None
    ) -> tuple[Any, ...] | None:
        if sizes is not None and layers is not None:
            raise ValueError("Give attention_layer_size or attention_layer, not both.")
        if sizes is not None:
            layers = [projection("attention_layer", size, None) for size in _listed(sizes)]
        if layers is None:
            return None
        if len(_listed(layers)) != len(self._attention_mechanisms):
            raise ValueError(
                f"There are {len(self._attention_mechanisms)} attention mechanisms and "
                f"{len(_listed(layers))} attention layers. Give each mechanism one layer or size."
            )
        return _listed(layers)

    def _attention_size(self, index: int) -> int:
        context = width(self._attention_mechanisms[index].values.shape)
        if self._attention_layers is None:
            return context
        joined = tf.TensorShape([None, width([self._cell.output_size]) + context])
        return width(self._attention_layers[index].compute_output_shape(joined))

    def _item_or_tuple(self, seq: Iterable[T]) -> T | tuple[T, ...]:
        items = tuple(seq)
        return items if self._is_multi else items[0]

    def _batch_size_checks(self, batch_size: IntLike, error_message: str) -> list[Any]:
        return [
            v1.assert_equal(batch_size, mechanism.batch_size, message=error_message)
            for mechanism in self._attention_mechanisms
        ]

    def _checked(self, tensors: Nest, batch_size: IntLike) -> Nest:
        with tf.control_dependencies(self._batch_size_checks(batch_size, _BATCH_MISMATCH)):
            return tf.nest.map_structure(tf.identity, tensors)

    @property
    def output_size(self) -> Size:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        sizes = [mechanism.alignments_size for mechanism in self._attention_mechanisms]
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            self._item_or_tuple(sizes),
            self._item_or_tuple(size if self._alignment_history else () for size in sizes),
            self._item_or_tuple(mechanism.state_size for mechanism in self._attention_mechanisms),
        )

    def zero_state(self, batch_size: IntLike, dtype: tf.DType) -> AttentionWrapperState:
        def history(first: tf.Tensor) -> tf.TensorArray | tuple[()]:
            if not self._alignment_history:
                return ()
            return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=first.shape)

        with v1.name_scope(f"{type(self).__name__}ZeroState"):
            inner = self._initial_cell_state
            if inner is None:
                inner = self._cell.zero_state(batch_size, dtype)
            mechanisms = self._attention_mechanisms
            alignments = [each.initial_alignments(batch_size, dtype) for each in mechanisms]
            return AttentionWrapperState(
                self._checked(inner, batch_size),
                zero_state_tensors(self._attention_layer_size, batch_size, dtype),
                tf.zeros([], tf.int32),
                self._item_or_tuple(alignments),
                self._item_or_tuple(map(history, alignments)),
                self._item_or_tuple(each.initial_state(batch_size, dtype) for each in mechanisms),
            )

    def call(self, inputs: Nest, state: AttentionWrapperState) -> Step:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(
                f"state must be an AttentionWrapperState, not {type(state).__name__}. To start "
                "from an encoder's state, pass zero_state(...).clone(cell_state=encoder_state)."
            )
        output, inner = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        output = self._checked(output, tf.shape(output)[0])

        def per_mechanism(field: Nest) -> Any:
            return field if self._is_multi else [field]

        mechanisms = self._attention_mechanisms
        layers = self._attention_layers or [None] * len(mechanisms)
        reads, alignments, states = zip(
            *(
                self._attention_fn(mechanism, output, previous, layer)
                for mechanism, previous, layer in zip(
                    mechanisms, per_mechanism(state.attention_state), layers
                )
            )
        )
        histories = [
            history.write(state.time, latest) if self._alignment_history else ()
            for history, latest in zip(per_mechanism(state.alignment_history), alignments)
        ]
        attention = tf.concat(reads, 1)
        return attention if self._output_attention else output, AttentionWrapperState(
            inner,
            attention,
            state.time + 1,
            *map(self._item_or_tuple, (alignments, histories, states)),
        )
