"""The tutorials' readers of MNIST and of CSV files. They read local files and download nothing."""

import collections
import csv
import gzip
import io
import math
import os
from typing import IO, Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from compat._types import DTypeLike

Dataset = collections.namedtuple("Dataset", "data target")
Datasets = collections.namedtuple("Datasets", "train validation test")

_FILES = [
    f"{split}-{kind}-ubyte"
    for split in ("train", "t10k")
    for kind in ("images-idx3", "labels-idx1")
]


def _read_idx(file: IO[bytes], rank: int) -> np.ndarray:
    content, name = file.read(), getattr(file, "name", "The file")
    try:
        content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
        magic, *shape = np.frombuffer(content, ">u4", 1 + rank).tolist()
    except (EOFError, OSError, ValueError) as error:
        raise ValueError(f"{name} is damaged ({error}). Get it again.") from error
    values = np.frombuffer(content, np.uint8, offset=4 * (1 + rank))
    if magic != 0x800 + rank or values.size != math.prod(shape):
        raise ValueError(f"{name} is not a whole MNIST file of rank {rank}. Get it again.")
    return values.reshape(shape)


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int) -> np.ndarray:
    return np.eye(num_classes)[labels_dense.ravel()]


def extract_images(f: IO[bytes]) -> np.ndarray:
    return _read_idx(f, 3)[..., np.newaxis]


def extract_labels(f: IO[bytes], one_hot: bool = False, num_classes: int = 10) -> np.ndarray:
    labels = _read_idx(f, 1)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


class DataSet:
    """Images and labels, served in batches. As it always has, it seeds NumPy's global generator."""

    def __init__(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: DTypeLike = tf.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        graph_seed, op_seed = tf.compat.v1.get_seed(seed)
        np.random.seed(graph_seed if seed is None else op_seed)
        dtype = tf.as_dtype(dtype).base_dtype
        if dtype not in (tf.uint8, tf.float32):
            raise TypeError(f"Invalid image dtype {dtype!r}: expected uint8 or float32.")
        if not fake_data:
            if len(images) != len(labels):
                raise ValueError(f"There are {len(images)} images and {len(labels)} labels.")
            if reshape:
                images = images.reshape(len(images), math.prod(images.shape[1:]))
            if dtype == tf.float32:
                images = images.astype(np.float32) * np.float32(1 / 255)
        self.one_hot = one_hot
        self._images, self._labels = images, labels
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    # Programs assign to the private names to train on a part of the data.
    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def next_batch(
        self, batch_size: int, fake_data: bool = False, shuffle: bool = True
    ) -> tuple[Any, Any]:
        """Returns images and labels, running on into the next epoch where one ends."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and not (self._epochs_completed or self._index_in_epoch):
            self._shuffle()
        images, labels = self._take(batch_size)
        if len(images) == batch_size:
            return images, labels
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        more_images, more_labels = self._take(batch_size - len(images))
        return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])

    def _take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        part = slice(self._index_in_epoch, min(self._index_in_epoch + count, self._num_examples))
        self._index_in_epoch = part.stop
        return self._images[part], self._labels[part]

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]


def _open(folder: str, name: str) -> tf.io.gfile.GFile:
    for spelling in (f"{name}.gz", name, name.replace("-idx", ".idx")):
        path = os.path.join(folder, spelling)
        if tf.io.gfile.exists(path) and not tf.io.gfile.isdir(path):
            return tf.io.gfile.GFile(path, "rb")
    raise FileNotFoundError(
        f"{os.path.join(folder, name)}.gz is missing, and tf-compat downloads nothing. Put "
        f"{', '.join(f'{file}.gz' for file in _FILES)} in that folder."
    )


def read_data_sets(
    train_dir: str,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: DTypeLike = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """Reads the four MNIST files in `train_dir`, zipped or not. Validation is the first rows."""
    if fake_data:
        return Datasets(*(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in range(3)))  # type: ignore[arg-type]
    arrays = []
    for name in _FILES:
        with _open(train_dir, name) as file:
            arrays.append(
                extract_images(file) if "images" in name else extract_labels(file, one_hot)
            )
    images, labels, *test = arrays
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size must be from 0 to {len(images)}, not {validation_size}.")
    cut = validation_size
    splits = [(images[cut:], labels[cut:]), (images[:cut], labels[:cut]), test]
    return Datasets(*(DataSet(x, y, dtype=dtype, reshape=reshape, seed=seed) for x, y in splits))


def _table(
    filename: str,
    skip: int,
    target_dtype: npt.DTypeLike,
    features_dtype: npt.DTypeLike,
    target: int,
) -> Dataset:
    with tf.io.gfile.GFile(filename, "rb") as file:
        text = io.StringIO(file.read().decode("utf-8-sig"), newline="")
    records = [record for record in csv.reader(text) if record][skip:]
    targets = [record.pop(target) for record in records]
    return Dataset(np.array(records, features_dtype), np.array(targets, target_dtype))


def load_csv_with_header(
    filename: str,
    target_dtype: npt.DTypeLike,
    features_dtype: npt.DTypeLike,
    target_column: int = -1,
) -> Dataset:
    return _table(filename, 1, target_dtype, features_dtype, target_column)


def load_csv_without_header(
    filename: str,
    target_dtype: npt.DTypeLike,
    features_dtype: npt.DTypeLike,
    target_column: int = -1,
) -> Dataset:
    return _table(filename, 0, target_dtype, features_dtype, target_column)
