"""LSTMs that scan windows of a spectrum within each time step (Sainath and Li, 2016)."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import ScopedCell, Step, v1, width
from compat._types import Initializer, Reuse


class _SpectralLSTM(ScopedCell):
    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Initializer | None = None,
        num_unit_shards: int = 1,
        forget_bias: float = 1.0,
        feature_size: int | None = None,
        frequency_skip: int | None = 1,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        if not feature_size or not frequency_skip:
            raise ValueError("Give feature_size, the width of a window, and frequency_skip.")
        self._num_units = num_units
        self._use_peepholes = use_peepholes
        self._cell_clip = cell_clip
        self._initializer = initializer
        self._num_unit_shards = num_unit_shards
        self._forget_bias = forget_bias
        self._feature_size = feature_size
        self._frequency_skip = frequency_skip

    def _windows(self, band: tf.Tensor) -> list[tf.Tensor]:
        size = self._feature_size
        starts = range(0, width(band.shape) - size + 1, self._frequency_skip)
        return [band[:, start : start + size] for start in starts]

    def _affine(self, kernel: str, bias: str, gates: int, dtype: tf.DType) -> tuple[Any, Any]:
        """Returns the weights that read a window and both neighbours' outputs."""
        shape = [self._feature_size + 2 * self._num_units, gates * self._num_units]
        return (
            self._sharded(kernel, shape, dtype, self._num_unit_shards, self._initializer),
            self._weight(bias, shape[1:], dtype, v1.zeros_initializer()),
        )

    def _peepholes(self, gates: str, suffixes: list[str], dtype: tf.DType) -> dict[str, list[Any]]:
        """Returns, for each gate, a vector for each memory that it sees."""
        return {
            gate: [
                self._weight(f"W_{gate}_diag{suffix}", [self._num_units], dtype)
                for suffix in suffixes
                if self._use_peepholes
            ]
            for gate in gates
        }

    def _remember(
        self,
        gates: list[tf.Tensor],
        memory: tf.Tensor,
        peepholes: Mapping[str, list[tf.Variable]],
        seen: list[tf.Tensor],
    ) -> tf.Tensor:
        """Updates `memory`. With three gates in place of four, it forgets what it admits."""
        admit = _gate(gates[0], peepholes["I"], seen)
        coupled = len(gates) == 3
        keep = 1 - admit if coupled else _gate(gates[2] + self._forget_bias, peepholes["F"], seen)
        memory = keep * memory + admit * tf.tanh(gates[1])
        clip = self._cell_clip
        return memory if clip is None else tf.clip_by_value(memory, -clip, clip)


def _gate(logits: tf.Tensor, peepholes: list[Any], memories: list[Any]) -> tf.Tensor:
    return tf.sigmoid(sum((w * memory for w, memory in zip(peepholes, memories)), logits))


class TimeFreqLSTMCell(_SpectralLSTM):
    """An LSTM along time for each window, which also sees the output for the window below.

    The sizes are those of one window. State and output hold one such part for each window.
    """

    @property
    def state_size(self) -> int:
        return 2 * self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Step:
        kernel, bias = self._affine("W", "B", 4, inputs.dtype)
        peepholes = self._peepholes("FIO", [""], inputs.dtype)
        windows = self._windows(inputs)
        parts = tf.split(state, 2 * len(windows), 1)
        below, updated = tf.zeros_like(parts[0]), []
        for window, memory, earlier in zip(windows, parts[::2], parts[1::2]):
            gates = tf.split(tf.concat([window, earlier, below], 1) @ kernel + bias, 4, 1)
            memory = self._remember(gates, memory, peepholes, [memory])
            below = _gate(gates[3], peepholes["O"], [memory]) * tf.tanh(memory)
            updated += [memory, below]
        return tf.concat(updated[1::2], 1), tf.concat(updated, 1)


class GridLSTMCell(_SpectralLSTM):
    """One LSTM along time and one along frequency, which see each other (Kalchbrenner, 2016).

    `num_frequency_blocks` lists the number of windows in each band of the input.
    """

    _STATE_NAME = "GridLSTMStateTuple"
    _STATE_PREFIXES: tuple[str, ...] = ("",)

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        share_time_frequency_weights: bool = False,
        cell_clip: float | None = None,
        initializer: Initializer | None = None,
        num_unit_shards: int = 1,
        forget_bias: float = 1.0,
        feature_size: int | None = None,
        frequency_skip: int | None = None,
        num_frequency_blocks: list[int] | None = None,
        start_freqindex_list: list[int] | None = None,
        end_freqindex_list: list[int] | None = None,
        couple_input_forget_gates: bool = False,
        state_is_tuple: bool = True,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(
            num_units,
            use_peepholes,
            cell_clip,
            initializer,
            num_unit_shards,
            forget_bias,
            feature_size,
            frequency_skip,
            reuse,
        )
        edges = zip(start_freqindex_list or (), end_freqindex_list or (), strict=True)
        self._bands = [slice(start, end) for start, end in edges] or [slice(None)]
        if num_frequency_blocks is None or len(num_frequency_blocks) != len(self._bands):
            raise ValueError(
                f"num_frequency_blocks must list the windows in each of {len(self._bands)} bands, "
                f"but is {num_frequency_blocks}."
            )
        if not state_is_tuple:
            raise ValueError("GridLSTMCell runs only with state_is_tuple=True.")
        self._window_counts = num_frequency_blocks
        self._shared = share_time_frequency_weights
        self._coupled = couple_input_forget_gates
        fields = [
            f"{prefix}state_f{window:02}_b{band:02}_{part}"
            for prefix in self._STATE_PREFIXES
            for band, count in enumerate(num_frequency_blocks)
            for window in range(count)
            for part in "cm"
        ]
        self.state_tuple_type: Any = collections.namedtuple(self._STATE_NAME, fields)  # type: ignore[misc]

    @property
    def state_size(self) -> tuple[int, ...]:
        return self.state_tuple_type(*[self._num_units] * len(self.state_tuple_type._fields))

    @property
    def output_size(self) -> int:
        return sum(self.state_size)

    def _axis_weights(self, axis: str, band: int, dtype: tf.DType) -> tuple[Any, ...]:
        gates = "IO" if self._coupled else "FIO"
        return (
            *self._affine(f"W_{axis[0]}_{band}", f"B_{axis[0]}_{band}", len(gates) + 1, dtype),
            self._peepholes(gates, [f"_{axis}{seen}_{band}" for seen in "ft"], dtype),
        )

    def _scan(self, inputs: tf.Tensor, state: Sequence[tf.Tensor], order: int = 1) -> Step:
        """Returns the lists of outputs and of state parts. An `order` of -1 scans downwards."""
        outputs, updated, parts = [], [], iter(state)
        for band, (span, count) in enumerate(zip(self._bands, self._window_counts)):
            windows = self._windows(inputs[:, span])[::order]
            if len(windows) != count:
                raise ValueError(
                    f"Band {band} has {len(windows)} windows, not the {count} that "
                    "num_frequency_blocks gives it."
                )
            up = self._axis_weights("freq", band, inputs.dtype)
            onward = up if self._shared else self._axis_weights("time", band, inputs.dtype)
            memory_below = below = tf.zeros_like(state[0])
            for window, memory_before, before in zip(windows, parts, parts):
                joined, old = tf.concat([window, before, below], 1), [memory_below, memory_before]
                axes = [
                    (tf.split(joined @ kernel + bias, len(peepholes) + 1, 1), peepholes)
                    for kernel, bias, peepholes in (up, onward)
                ]
                new = [self._remember(g, own, p, old) for (g, p), own in zip(axes, old)]
                below, now = (
                    _gate(g[-1], p["O"], new) * tf.tanh(own) for (g, p), own in zip(axes, new)
                )
                memory_below = new[0]
                outputs += [now, below]
                updated += [new[1], now]
        return outputs, updated

    def call(self, inputs: tf.Tensor, state: Sequence[tf.Tensor]) -> Step:
        outputs, updated = self._scan(inputs, state)
        return tf.concat(outputs, 1), self.state_tuple_type(*updated)


class BidirectionalGridLSTMCell(GridLSTMCell):
    """A `GridLSTMCell` that scans the spectrum upwards, beside one that scans it downwards."""

    _STATE_NAME = "BidirectionalGridLSTMStateTuple"
    _STATE_PREFIXES = ("fwd_", "bwd_")

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        share_time_frequency_weights: bool = False,
        cell_clip: float | None = None,
        initializer: Initializer | None = None,
        num_unit_shards: int = 1,
        forget_bias: float = 1.0,
        feature_size: int | None = None,
        frequency_skip: int | None = None,
        num_frequency_blocks: list[int] | None = None,
        start_freqindex_list: list[int] | None = None,
        end_freqindex_list: list[int] | None = None,
        couple_input_forget_gates: bool = False,
        backward_slice_offset: int = 0,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(
            num_units,
            use_peepholes,
            share_time_frequency_weights,
            cell_clip,
            initializer,
            num_unit_shards,
            forget_bias,
            feature_size,
            frequency_skip,
            num_frequency_blocks,
            start_freqindex_list,
            end_freqindex_list,
            couple_input_forget_gates,
            reuse=reuse,
        )
        self._offset = backward_slice_offset

    def call(self, inputs: tf.Tensor, state: Sequence[tf.Tensor]) -> Step:
        half, ahead, behind = len(state) // 2, max(self._offset, 0), max(-self._offset, 0)
        shifted = tf.pad(inputs, [[0, 0], [behind, ahead]])[:, ahead : ahead + width(inputs.shape)]
        with v1.variable_scope("fwd"):
            outputs, updated = self._scan(inputs, state[:half])
        with v1.variable_scope("bwd"):
            more_outputs, more_updated = self._scan(shifted, state[half:], -1)
        return tf.concat(outputs + more_outputs, 1), self.state_tuple_type(*updated, *more_updated)
