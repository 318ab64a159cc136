"""Rewrites of the later ops on tensors: linear algebra, segments, random numbers and the like."""

import functools

import tensorflow as tf

from compat._legacy.old_graphs.editing import Edit, Rewrite

# The inputs after the matrices with which a diagonal op does what its first version did.
_PLAIN_DIAGONALS = {"MatrixDiag": [0, -1, -1, 0], "MatrixDiagPart": [0, 0], "MatrixSetDiag": [0]}
# Philox, and the device's choice, which outside XLA is Philox.
_PHILOX = (1, 3)


def _diagonal(op: str, edit: Edit) -> None:
    plain = _PLAIN_DIAGONALS[op]
    values = [edit.value(tensor) for tensor in edit.inputs[-len(plain) :]]
    if all(value is not None and (value == usual).all() for value, usual in zip(values, plain)):
        edit.become(op, *edit.inputs[: -len(plain)])
    elif edit["align"].s == b"LEFT_LEFT" or edit.rank(edit.inputs[-len(plain)]) == 0:
        edit.become(f"{op}V2", *edit.inputs)  # Alignment matters only to a band of diagonals.


def _bincount(edit: Edit) -> None:
    values, size, weights = edit.inputs
    if edit["binary_output"].b or edit.rank(values) != 1:
        return
    index = edit.dtype("Tidx")
    if index != tf.int32:  # Values from `size` up are not counted, and must not wrap around.
        values = edit.add("Minimum", values, size, T=index)
    values, size = (edit.cast(tensor, index, tf.int32) for tensor in (values, size))
    edit.become("Bincount", values, size, weights)


def _narrow_indices(edit: Edit) -> None:
    """1.15's kernels take both indices and segments as int32 alone."""
    if {edit.dtype("Tidx"), edit.dtype("Tsegmentids")} != {tf.int32}:
        data, indices, segments, *others = edit.inputs
        indices = edit.cast(indices, edit.dtype("Tidx"), tf.int32)
        segments = edit.cast(segments, edit.dtype("Tsegmentids"), tf.int32)
        edit.become(edit.op, data, indices, segments, *others, Tidx=tf.int32, Tsegmentids=tf.int32)


def _gather(edit: Edit, rows: str, dtype: tf.DType, indices: str, index: tf.DType) -> str:
    axis = edit.constant(0)
    return edit.add("GatherV2", rows, indices, axis, Tparams=dtype, Tindices=index, Taxis=tf.int32)


def _batch_gather(edit: Edit) -> None:
    """1.15 needs an axis in the indices beyond those of the batch, so they are lent one."""
    batch = edit["batch_dims"].i
    params, indices, axis = edit.inputs
    if batch <= 0 or (edit.rank(indices) or 0) > batch:
        return
    dtype, index = edit.dtype("Tparams"), edit.dtype("Tindices")
    zero, one = edit.constant(0), edit.constant(1)
    axis = edit.cast(axis, edit.dtype("Taxis"), tf.int32)
    axis = edit.add("FloorMod", axis, edit.add("Rank", params, T=dtype), T=tf.int32)
    longer = edit.add("ExpandDims", indices, edit.constant(-1), T=index)
    types = {"Tparams": dtype, "Tindices": index, "Taxis": tf.int32}
    gathered = edit.add("GatherV2", params, longer, axis, batch_dims=batch, **types)

    unbatched = edit.add(
        "Sub", edit.add("Rank", indices, T=index), edit.constant(batch), T=tf.int32
    )
    lent = edit.add("Add", axis, unbatched, T=tf.int32)
    sizes = edit.add("Pack", lent, one, edit.constant(-1), N=3, T=tf.int32)
    shape = edit.add("Shape", gathered, T=dtype)
    before, _, after = edit.add_many(
        "SplitV", shape, sizes, zero, num_split=3, T=tf.int32, Tlen=tf.int32
    )
    shape = edit.add("ConcatV2", before, after, zero, N=2, T=tf.int32)
    edit.become("Reshape", gathered, shape, T=dtype)


def _segment_sum_gradient(edit: Edit) -> None:
    gradient, indices, segments, count = edit.inputs
    rows = _gather(edit, gradient, edit.dtype("T"), segments, edit.dtype("Tsegmentids"))
    edit.become("UnsortedSegmentSum", rows, indices, count, Tindices=edit["Tidx"])


def _sparse_segment_gradient(edit: Edit) -> None:
    """Computes the gradient of only the rows that were read, in ascending order."""
    gradient, indices, segments, _ = edit.inputs
    dtype, index = edit.dtype("T"), edit.dtype("Tidx")
    segments = edit.cast(segments, edit.dtype("Tsegmentids"), tf.int32)
    unique, places = edit.add_many("Unique", indices, T=index)
    count = edit.add("Size", unique, T=index)
    if edit.op == "SparseSegmentSumGradV2":
        spread = _gather(edit, gradient, dtype, segments, tf.int32)
        rows = edit.add("UnsortedSegmentSum", spread, places, count, T=dtype, Tindices=tf.int32)
    else:
        rows = edit.add(edit.op.removesuffix("V2"), gradient, places, segments, count, T=dtype)
    _, order = edit.add_many("TopKV2", edit.add("Neg", unique, T=index), count, T=index)
    results = [(rows, dtype), (unique, index)]
    edit.forward([_gather(edit, *result, order, tf.int32) for result in results], [dtype, index])


def _stateless_random(edit: Edit) -> None:
    shape, key, counter, algorithm, *bounds = edit.inputs
    source = edit.source(key)
    if (
        source
        and source.op == "StatelessRandomGetKeyCounter"
        and key.partition(":")[0] == counter.partition(":")[0]
        and edit.value(algorithm) in _PHILOX
    ):
        op, seed = edit.op.removesuffix("V2"), source.inputs[0]
        edit.become(op, shape, seed, *bounds, T=edit["Tshape"], Tseed=source["Tseed"])
        source.release()


def _sparse_cross(edit: Edit) -> None:
    if edit.value(edit.inputs[-1]) == b"_X_":
        edit.become(
            "SparseCross",
            *edit.inputs[:-1],
            hashed_output=False,
            num_buckets=0,
            hash_key=0,
            out_type=tf.string,
            internal_type=tf.string,
        )


def _xlog1py(edit: Edit) -> None:
    x, y = edit.inputs
    edit.become("MulNoNan", edit.add("Log1p", y, T=edit["T"]), x)


def _bessel(edit: Edit) -> None:
    (x,), dtype = edit.inputs, edit["T"]
    growth = edit.add("Exp", edit.add("Abs", x, T=dtype), T=dtype)
    edit.become("Mul", edit.add(f"{edit.op}e", x, T=dtype), growth)


REWRITES: dict[str, Rewrite] = {
    "BesselI0": _bessel,
    "BesselI1": _bessel,
    "DenseBincount": _bincount,
    "DisableCopyOnRead": Edit.become_nothing,
    "GatherV2": _batch_gather,
    "SparseCrossV2": _sparse_cross,
    "SparseSegmentMeanGrad": _narrow_indices,
    "SparseSegmentSqrtNGrad": _narrow_indices,
    "SparseSegmentSumGrad": _segment_sum_gradient,
    "StatelessCase": lambda edit: edit.become("Case", *edit.inputs),
    "StatelessRandomNormalV2": _stateless_random,
    "StatelessRandomUniformIntV2": _stateless_random,
    "StatelessRandomUniformV2": _stateless_random,
    "StatelessTruncatedNormalV2": _stateless_random,
    "Xlog1py": _xlog1py,
    **{f"{op}V3": functools.partial(_diagonal, op) for op in _PLAIN_DIAGONALS},
    **{
        f"SparseSegment{reduction}{form}": rewrite
        for reduction in ("Mean", "SqrtN", "Sum")
        for form, rewrite in [
            ("", _narrow_indices),
            ("WithNumSegments", _narrow_indices),
            ("GradV2", _sparse_segment_gradient),
        ]
    },
}
