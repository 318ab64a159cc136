"""Reads a checkpoint's tensors."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from compat.runtime.internals import execution
from compat.train.checkpoints import files

OBJECT_KEY = "{}/.ATTRIBUTES/VARIABLE_VALUE"

_FOOTER_BYTES = 48
_LARGE = 1 << 20


class Reader:
    """The tensors under one prefix, which is taken literally. Each read checks a checksum.

    Attributes:
        shapes: Each tensor's shape, by key. A partitioned variable appears whole.
        dtypes: Each tensor's type, by key.
    """

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self._tensors = tf.compat.v1.train.NewCheckpointReader(files.literal_path(prefix))
        self.shapes: dict[str, list[int]] = self._tensors.get_variable_to_shape_map()
        self.dtypes: dict[str, tf.DType] = self._tensors.get_variable_to_dtype_map()

    def __contains__(self, key: str) -> bool:
        return key in self.shapes

    def __getitem__(self, key: str) -> np.ndarray:
        return self._tensors.get_tensor(key)

    def pieces(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yields each numeric or string tensor with its key, a partitioned one part by part."""
        parts: dict[str, list[bytes]] = {}
        for entry in _index_keys(f"{self.prefix}.index"):
            if entry.startswith(b"\0"):  # then the variable's key, an end mark, and the extents
                parts.setdefault(entry[1:].partition(b"\0\1")[0].decode(), []).append(entry)
        for key, dtype in self.dtypes.items():
            if dtype in (tf.variant, tf.resource):  # these have no NumPy form
                continue
            large = math.prod(self.shapes[key]) >= _LARGE
            if large and key not in parts and execution.context_started():
                yield key, self._restored(key)
            else:
                for entry in parts.get(key, [key.encode()]):
                    yield key, self._tensors.get_tensor(entry)

    def _restored(self, key: str) -> np.ndarray:
        """Unlike the reader, the op makes no second copy, and lets other threads run."""
        with execution.eager_mode(), tf.device(None), tf.device("/device:CPU:0"):
            (value,) = tf.raw_ops.RestoreV2(
                prefix=files.literal_path(self.prefix),
                tensor_names=[key],
                shape_and_slices=[""],
                dtypes=[self.dtypes[key]],
            )
        return execution.view_as_numpy(value)


def _index_keys(path: str) -> Iterator[bytes]:
    """Every key of an index, an uncompressed LevelDB table. TensorFlow hides those of parts."""
    try:
        table = files.read(path)
    except tf.errors.NotFoundError:  # The format of TensorFlow 0.x has no index.
        return

    def block_at(handle: io.BytesIO) -> bytes:
        start = _varint(handle)
        return table[start : start + _varint(handle)]

    footer = io.BytesIO(table[-_FOOTER_BYTES:])
    block_at(footer)  # metadata
    for _, handle in _entries(block_at(footer)):
        for key, _ in _entries(block_at(io.BytesIO(handle))):
            yield key


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    end = len(block) - 4 * (1 + int.from_bytes(block[-4:], "little"))
    stream, key = io.BytesIO(block), b""
    while stream.tell() < end:
        shared, own, size = _varint(stream), _varint(stream), _varint(stream)
        key = key[:shared] + stream.read(own)
        yield key, stream.read(size)


def _varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else (byte & 0x7F) | (_varint(stream) << 7)
