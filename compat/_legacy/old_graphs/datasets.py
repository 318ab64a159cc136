"""Rewrites of the later `tf.data` ops."""

import functools

import tensorflow as tf

from compat._legacy.old_graphs.editing import Edit, Rewrite

_RECORD_BUFFER_BYTES = 256 * 1024


def _is_sloppy(edit: Edit) -> bool:
    return edit["deterministic"].s == b"false"


def _parallel_map(edit: Edit) -> None:
    *others, calls = edit.inputs
    calls = edit.cast(calls, tf.int64, tf.int32)
    edit.become("ParallelMapDataset", *others, calls, sloppy=_is_sloppy(edit))


def _parallel_interleave(edit: Edit) -> None:
    *others, _buffer_size, _prefetch_size, calls = edit.inputs
    edit.become("ParallelInterleaveDatasetV2", *others, calls, sloppy=_is_sloppy(edit))


def _legacy_parallel_interleave(edit: Edit) -> None:
    sloppy = edit.constant(_is_sloppy(edit), tf.bool)
    edit.become("ParallelInterleaveDataset", *edit.inputs[:-2], sloppy, *edit.inputs[-2:])


def _parse_example(edit: Edit) -> None:
    edit.become("ParseExampleDataset", *edit.inputs, sloppy=_is_sloppy(edit))


def _unchanged_elements(edit: Edit) -> None:
    # Not an `Identity`, which may be placed on a GPU, where no dataset can go.
    edit.become("TakeDataset", edit.inputs[0], edit.constant(-1, tf.int64))


def _is_empty(edit: Edit, tensor: str) -> bool:
    value = edit.value(tensor)
    return value is not None and not value.size


def _csv(edit: Edit) -> None:
    *others, excluded = edit.inputs
    if _is_empty(edit, excluded):
        edit.become("CSVDataset", *others)


def _records(edit: Edit) -> None:
    files, compression, buffer_size, *offsets = edit.inputs
    if all(_is_empty(edit, tensor) for tensor in offsets):
        if edit.value(buffer_size) == -1:  # Today's way to ask for the default.
            buffer_size = edit.constant(_RECORD_BUFFER_BYTES, tf.int64)
        edit.become("TFRecordDataset", files, compression, buffer_size)


def _without_dummy_resource(op: str, edit: Edit) -> None:
    source = edit.source(edit.inputs[-1])
    if source and source.op in ("DummyMemoryCache", "DummySeedGenerator"):
        edit.become(op, *edit.inputs[:-1])
        source.release()


def _random(edit: Edit) -> None:
    if not edit["rerandomize_each_iteration"].b:
        _without_dummy_resource("RandomDataset", edit)


REWRITES: dict[str, Rewrite] = {
    "CSVDatasetV2": _csv,
    "CacheDatasetV2": functools.partial(_without_dummy_resource, "CacheDataset"),
    "LegacyParallelInterleaveDatasetV2": _legacy_parallel_interleave,
    "OptionsDataset": _unchanged_elements,
    "ParallelInterleaveDatasetV4": _parallel_interleave,
    "ParallelMapDatasetV2": _parallel_map,
    "ParseExampleDatasetV2": _parse_example,
    "RandomDatasetV2": _random,
    "RewriteDataset": _unchanged_elements,
    "ShuffleAndRepeatDatasetV2": functools.partial(
        _without_dummy_resource, "ShuffleAndRepeatDataset"
    ),
    "ShuffleDatasetV3": functools.partial(_without_dummy_resource, "ShuffleDataset"),
    "TFRecordDataset": _records,
    "TFRecordDatasetV2": _records,
}
