"""Cuts arrays, generators, sequences and datasets into the batches that a model is fed."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from compat._legacy.keras import backend
from compat.runtime.internals.keras2.parts import training_utils, v1

Feeds = list[Any]  # An array, or something sliced like one, for each placeholder.


@dataclass
class Batches:
    """A source of batches.

    Attributes:
        epoch: Yields the feeds of each batch of one pass, with the number of its samples.
        steps: The number of batches in a pass, if it is known.
        samples: For arrays, their length.
    """

    epoch: Callable[[], Iterator[tuple[Feeds, int]]]
    steps: int | None
    samples: int | None = None


def is_stream(data: object) -> bool:
    """Whether `data` yields batches, as opposed to holding samples."""
    return isinstance(data, Iterator | v1.utils.Sequence | tf.data.Dataset)


def make_batches(size: int, batch_size: int) -> list[tuple[int, int]]:
    return [(start, min(size, start + batch_size)) for start in range(0, size, batch_size)]


def _rows(array: Any, indices: np.ndarray) -> np.ndarray:
    return array[indices] if isinstance(array, np.ndarray) else array[indices.tolist()]


def of_arrays(
    arrays: Feeds, batch_size: int | None, steps: int | None, shuffle: bool | str = False
) -> Batches:
    """With `steps`, each step is fed all of `arrays`: the model reads its data from tensors."""
    if steps is not None and batch_size is None:
        return Batches(lambda: itertools.repeat((arrays, 1), steps), steps)
    if not arrays:
        raise ValueError("The model reads its data from tensors, so give the number of steps.")
    size, samples = batch_size or 32, arrays[0].shape[0]
    order = np.arange(samples)

    def epoch() -> Iterator[tuple[Feeds, int]]:
        if shuffle and shuffle != "batch":
            np.random.shuffle(order)
        chosen = training_utils.batch_shuffle(order, size) if shuffle == "batch" else order
        for start, stop in make_batches(samples, size)[:steps]:
            yield [_rows(array, chosen[start:stop]) for array in arrays], stop - start

    return Batches(epoch, math.ceil(samples / size), samples)


def _elements(dataset: tf.data.Dataset) -> Iterator[object]:
    iterator = tf.compat.v1.data.make_initializable_iterator(dataset)
    element, session = iterator.get_next(), backend.get_session()
    session.run(iterator.initializer)
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while True:
            yield session.run(element)


def iter_sequence_infinite(seq: Sequence[object]) -> Iterator[object]:
    while True:
        yield from (seq[index] for index in range(len(seq)))
        if hasattr(seq, "on_epoch_end"):
            seq.on_epoch_end()


@dataclass(frozen=True)
class Queueing:
    """How a generator or sequence is read ahead. Without workers it is read in this thread."""

    max_queue_size: int = 10
    workers: int = 1
    use_multiprocessing: bool = False


@contextlib.contextmanager
def _read_ahead(source: Any, queueing: Queueing, shuffle: bool) -> Iterator[Iterable[object]]:
    is_sequence = isinstance(source, v1.utils.Sequence)
    if isinstance(source, tf.data.Dataset):
        yield _elements(source)
    elif queueing.workers == 0:
        yield iter_sequence_infinite(source) if is_sequence else source
    else:
        if is_sequence:
            queue = v1.utils.OrderedEnqueuer(source, queueing.use_multiprocessing, shuffle)
        else:
            queue = v1.utils.GeneratorEnqueuer(source, queueing.use_multiprocessing)
        queue.start(queueing.workers, queueing.max_queue_size)
        try:
            yield queue.get()
        finally:
            queue.stop()


@contextlib.contextmanager
def of_stream(
    source: Any,
    to_feeds: Callable[[Any], Feeds],
    steps: int | None,
    queueing: Queueing,
    shuffle: bool = False,
) -> Iterator[Batches]:
    """Reads `source` while the context lasts. `to_feeds` takes each thing that it yields."""
    is_dataset = isinstance(source, tf.data.Dataset)
    if steps is None and isinstance(source, v1.utils.Sequence):
        steps = len(source)
    if steps is None and not is_dataset:
        raise ValueError("A generator has no length, so give the number of steps.")
    count = None if steps is None else math.ceil(steps)  # Programs pass `samples / batch_size`.
    with _read_ahead(source, queueing, shuffle) as items:

        def epoch() -> Iterator[tuple[Feeds, int]]:
            taken = 0
            for item in _elements(source) if count is None else itertools.islice(items, count):
                feeds, taken = to_feeds(item), taken + 1
                yield feeds, feeds[0].shape[0] if feeds else 1
            if count is not None and taken < count:
                raise ValueError(f"The data ran out after {taken} of {count} steps. Repeat it.")

        yield Batches(epoch, count)
