"""Queue-based batching of similar examples, from `tf.contrib.training`."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._types import IntLike, ShapeLike, TensorLike

Tensors = Sequence[TensorLike] | Mapping[str, TensorLike]

v1 = tf.compat.v1


def _per_bucket(name: str, value: IntLike | Sequence[IntLike], count: int) -> list[IntLike]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} needs one entry for each of {count} buckets: {value}.")
    return values


def bucket(
    tensors: Tensors,
    which_bucket: IntLike,
    batch_size: IntLike | Sequence[IntLike],
    num_buckets: int,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: int | Sequence[int] | None = None,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: bool | tf.Tensor = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[tf.Tensor, list[tf.Tensor] | dict[str, tf.Tensor]]:
    """Returns a bucket's index and a batch drawn from that bucket alone. Needs queue runners."""
    sizes = _per_bucket("batch_size", batch_size, num_buckets)
    room = _per_bucket("bucket_capacities", bucket_capacities or capacity, num_buckets)
    keys = sorted(tensors, key=str) if isinstance(tensors, dict) else None
    with v1.name_scope(name, "bucket"):
        parts = [tf.convert_to_tensor(t) for t in ([tensors[k] for k in keys] if keys else tensors)]
        types = [part.dtype for part in parts]
        shapes = [tf.TensorShape(shape) for shape in shapes or [part.shape for part in parts]]
        kind = tf.queue.PaddingFIFOQueue if dynamic_pad else tf.queue.FIFOQueue
        queues = [
            kind(limit, types, shapes, shared_name=shared_name and f"{shared_name}_{index}")
            for index, limit in enumerate(room)
        ]
        batches = tf.queue.FIFOQueue(
            capacity, [tf.int32, *types], shared_name=shared_name and f"{shared_name}_top_queue"
        )

        def enqueue() -> tf.Operation:
            chosen = tf.queue.QueueBase.from_list(tf.cast(which_bucket, tf.int32), queues)
            return chosen.enqueue(parts)

        keep = tf.convert_to_tensor(keep_input, tf.bool)
        sort = v1.cond(keep, enqueue, tf.no_op)
        moves = []
        for index, (queue, size) in enumerate(zip(queues, sizes)):
            batch = (queue.dequeue_up_to if allow_smaller_final_batch else queue.dequeue_many)(size)
            moves.append(batches.enqueue([index, *tf.nest.flatten(batch)]))
        _add_runner(queues, [sort] * num_threads)
        _add_runner([batches], moves)

        index, *outputs = batches.dequeue()
        index.set_shape([])
        fixed = not (allow_smaller_final_batch or isinstance(batch_size, list | tuple))
        rows = tf.get_static_value(batch_size) if fixed else None
        for output, shape in zip(outputs, shapes):
            output.set_shape(tf.TensorShape([rows]).concatenate(shape))
    return index, dict(zip(keys, outputs)) if keys else outputs


def _add_runner(queues: Sequence[Any], enqueue_ops: list[Any]) -> None:
    runner = v1.train.QueueRunner(
        queues[0],
        enqueue_ops,
        close_op=tf.group([queue.close() for queue in queues]),
        cancel_op=tf.group([queue.close(cancel_pending_enqueues=True) for queue in queues]),
        queue_closed_exception_types=(tf.errors.OutOfRangeError, tf.errors.CancelledError),
    )
    v1.train.add_queue_runner(runner)


def bucket_by_sequence_length(
    input_length: IntLike,
    tensors: Tensors,
    batch_size: IntLike | Sequence[IntLike],
    bucket_boundaries: Sequence[int],
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: int | Sequence[int] | None = None,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: bool | tf.Tensor = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[tf.Tensor, list[tf.Tensor] | dict[str, tf.Tensor]]:
    """Returns a batch's lengths and tensors. A boundary is the least length of the next bucket."""
    if not bucket_boundaries or any(a >= b for a, b in itertools.pairwise(bucket_boundaries)):
        raise ValueError(f"bucket_boundaries must be increasing lengths: {bucket_boundaries}.")
    keys = sorted(tensors, key=str) if isinstance(tensors, dict) else None
    length = tf.convert_to_tensor(input_length)
    passed = length >= tf.constant(bucket_boundaries, length.dtype)
    _, (lengths, *outputs) = bucket(
        [length, *([tensors[key] for key in keys] if keys else tensors)],
        tf.math.count_nonzero(passed),
        batch_size,
        len(bucket_boundaries) + 1,
        num_threads,
        capacity,
        bucket_capacities,
        shapes and [[], *shapes],
        dynamic_pad,
        allow_smaller_final_batch,
        keep_input,
        shared_name,
        name or "bucket_by_sequence_length",
    )
    return lengths, dict(zip(keys, outputs)) if keys else outputs
