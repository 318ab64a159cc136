"""The older spellings in `tf.contrib.lookup`."""

from collections.abc import Sequence

import tensorflow as tf

from compat._types import TensorLike
from compat.runtime.internals.patches.legacy import lookup_ops


class HashTable(tf.compat.v1.lookup.StaticHashTable):
    """A table that never changes once it is initialised."""

    def __init__(
        self,
        initializer: tf.lookup.KeyValueTensorInitializer | tf.lookup.TextFileInitializer,
        default_value: TensorLike | str,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        self._given_name = shared_name
        super().__init__(initializer, default_value, name)

    def _create_resource(self) -> tf.Tensor:
        self._shared_name: str = self._given_name or self._shared_name
        return super()._create_resource()

    @property
    def init(self) -> tf.Operation:
        return self.initializer


def string_to_index_table_from_file(
    vocabulary_file: str | tf.Tensor | None = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: lookup_ops.HasherSpec = lookup_ops.FastHashSpec,
    name: str | None = None,
) -> lookup_ops.LookupInterface:
    return lookup_ops.index_table_from_file(
        vocabulary_file, num_oov_buckets, vocab_size, default_value, hasher_spec, name=name
    )


def string_to_index_table_from_tensor(
    mapping: Sequence[str] | tf.Tensor,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: lookup_ops.HasherSpec = lookup_ops.FastHashSpec,
    name: str | None = None,
) -> lookup_ops.LookupInterface:
    return lookup_ops.index_table_from_tensor(
        mapping, num_oov_buckets, default_value, hasher_spec, name=name
    )


def string_to_index(
    tensor: tf.Tensor,
    mapping: Sequence[str] | tf.Tensor,
    default_value: int = -1,
    name: str | None = None,
) -> tf.Tensor:
    return string_to_index_table_from_tensor(mapping, 0, default_value, name=name).lookup(tensor)


def index_to_string(
    tensor: tf.Tensor,
    mapping: Sequence[str] | tf.Tensor,
    default_value: str = "UNK",
    name: str | None = None,
) -> tf.Tensor:
    return lookup_ops.index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
