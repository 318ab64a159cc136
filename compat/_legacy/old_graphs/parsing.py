"""Rewrites of the later ops that parse `Example` and `SequenceExample` records.

Each of today's ops takes one record or a batch, and its keys as vectors. 1.15 has one op for a
record and another for a batch.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from compat._legacy.old_graphs.editing import Edit, Rewrite, Setting


class _Group(NamedTuple):
    """A run of outputs: indices, values and shapes of sparse features, then the dense ones."""

    sparse: list[tf.DType]
    dense: list[tf.DType]


def _example(edit: Edit) -> None:
    serialized, names, *key_inputs = edit.inputs[:5]
    defaults = edit.inputs[5:]
    keys = _lists(edit, key_inputs)
    if keys is None or keys[2]:  # 1.15 parses nothing into ragged tensors.
        return
    sparse, dense, _ = keys
    if edit.rank(serialized) == 0:
        edit.become(
            "ParseSingleExample", serialized, *defaults, sparse_keys=sparse, dense_keys=dense
        )
        return
    scalars = [edit.constant(key, tf.string) for key in sparse + dense]
    settings: dict[str, Setting] = {"Nsparse": len(sparse), "Ndense": len(dense)}
    settings |= {name: edit[name] for name in ("sparse_types", "Tdense", "dense_shapes")}
    groups = [_Group(_dtypes(edit, "sparse_types"), _dtypes(edit, "Tdense"))]
    _parse_batch(edit, "ParseExample", [serialized, names, *scalars, *defaults], settings, groups)


def _sequence_example(edit: Edit) -> None:
    serialized, names, *key_inputs = edit.inputs[:9]
    defaults = edit.inputs[9:]
    keys = _lists(edit, key_inputs)
    if keys is None or keys[2] or keys[5]:
        return
    context_sparse, context_dense, _, list_sparse, list_dense, _, may_be_missing = keys
    settings: dict[str, Setting] = {
        "feature_list_dense_missing_assumed_empty": [
            key for key, allowed in zip(list_dense, may_be_missing) if allowed
        ],
        "context_sparse_keys": context_sparse,
        "context_dense_keys": context_dense,
        "feature_list_sparse_keys": list_sparse,
        "feature_list_dense_keys": list_dense,
        "Ncontext_dense": len(context_dense),
    }
    shared = """Ncontext_sparse Nfeature_list_sparse Nfeature_list_dense Tcontext_dense
        context_sparse_types context_dense_shapes feature_list_sparse_types
        feature_list_dense_types feature_list_dense_shapes"""
    settings |= {name: edit[name] for name in shared.split()}
    lengths = [tf.int64] * len(list_dense)
    groups = [
        _Group(_dtypes(edit, "context_sparse_types"), _dtypes(edit, "Tcontext_dense")),
        _Group(
            _dtypes(edit, "feature_list_sparse_types"),
            _dtypes(edit, "feature_list_dense_types") + lengths,
        ),
    ]
    # 1.15's op for one record has no output for the lengths, so one record is a batch too.
    _parse_batch(edit, "ParseSequenceExample", [serialized, names, *defaults], settings, groups)


def _parse_batch(
    edit: Edit, op: str, inputs: list[str], settings: dict[str, Setting], groups: list[_Group]
) -> None:
    serialized, names, *others = inputs
    source = edit.source(serialized)
    rank = edit.rank(serialized)
    # The functions for one record check a placeholder of unknown shape before they parse it.
    if rank == 1 or (rank is None and source and source.op == "Placeholder"):
        edit.become(op, *inputs, **settings)
        return

    flat = edit.constant([-1])
    batch = [edit.add("Reshape", tensor, flat, T=tf.string) for tensor in (serialized, names)]
    parsed = edit.add_many(op, *batch, *others, **settings)
    shaper = _Shaper(edit, serialized)
    steps: list[tuple[Callable[[str, tf.DType], str], tf.DType]] = []
    for sparse, dense in groups:
        steps += [(shaper.indices, tf.int64) for _ in sparse]
        steps += [(shaper.values, dtype) for dtype in sparse]
        steps += [(shaper.dense_shape, tf.int64) for _ in sparse]
        steps += [(shaper.dense, dtype) for dtype in dense]
    tensors = [step(tensor, dtype) for (step, dtype), tensor in zip(steps, parsed, strict=True)]
    edit.forward(tensors, [dtype for _, dtype in steps])


class _Shaper:
    """Takes the batch axis from parsed tensors when `serialized` turns out to be one record."""

    def __init__(self, edit: Edit, serialized: str) -> None:
        self._edit = edit
        self._leading = edit.add("Shape", serialized, T=tf.string)
        rank = edit.add("Rank", serialized, T=tf.string)
        self._skipped = edit.add("Sub", edit.constant(1), rank, T=tf.int32)

    def indices(self, tensor: str, dtype: tf.DType) -> str:
        return self._slice(tensor, dtype, self._edit.constant(0), self._skipped)

    def values(self, tensor: str, dtype: tf.DType) -> str:
        return tensor

    def dense_shape(self, tensor: str, dtype: tf.DType) -> str:
        return self._slice(tensor, dtype, self._skipped)

    def dense(self, tensor: str, dtype: tf.DType) -> str:
        edit = self._edit
        inner = self._slice(edit.add("Shape", tensor, T=dtype), tf.int32, edit.constant(1))
        shape = edit.add("ConcatV2", self._leading, inner, edit.constant(0), N=2, T=tf.int32)
        return edit.add("Reshape", tensor, shape, T=dtype)

    def _slice(self, tensor: str, dtype: tf.DType, *starts: str) -> str:
        edit = self._edit
        begin = edit.add("Pack", *starts, N=len(starts), T=tf.int32)
        size = edit.constant([-1] * len(starts))
        return edit.add("Slice", tensor, begin, size, T=dtype, Index=tf.int32)


def _lists(edit: Edit, tensors: list[str]) -> list[list[bytes]] | None:
    """Returns the items of each tensor, if all are constants."""
    values = [value for tensor in tensors if (value := edit.value(tensor)) is not None]
    return [value.ravel().tolist() for value in values] if len(values) == len(tensors) else None


def _dtypes(edit: Edit, name: str) -> list[tf.DType]:
    return [tf.as_dtype(number) for number in edit[name].list.type]


REWRITES: dict[str, Rewrite] = {
    "ParseExampleV2": _example,
    "ParseSequenceExampleV2": _sequence_example,
}
