"""The helpers of `keras.utils` and `keras.applications` that Keras 2 has dropped or changed."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import h5py
import numpy as np
import tensorflow as tf

from compat._legacy import namespace
from compat._legacy.keras import layers, models
from compat.runtime.internals.keras2.parts import conv_utils, v1

__all__ = ["GeneratorEnqueuer", "HDF5Matrix", "model_to_dot", "multi_gpu_model", "plot_model"]


class HDF5Matrix:
    """Rows `start` to `end` of a dataset in an HDF5 file, which are read when they are indexed."""

    def __init__(
        self,
        datapath: str,
        dataset: str,
        start: int = 0,
        end: int | None = None,
        normalizer: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self.data = h5py.File(datapath, "r")[dataset]
        self.start, self.end = start, len(self.data) if end is None else end
        self.normalizer = normalizer
        first = self[:1]
        self.shape, self.dtype = (len(self), *first.shape[1:]), first.dtype
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, key: int | slice | Sequence[int]) -> np.ndarray:
        span = range(self.start, self.end)
        if isinstance(key, slice):
            rows = self.data[span[key].start : span[key].stop : span[key].step]
        elif isinstance(key, int | np.integer):
            rows = self.data[span[key]]
        else:  # HDF5 reads only in ascending order.
            wanted, order = np.unique(np.array([span[x] for x in key]), return_inverse=True)
            rows = self.data[wanted][order]
        return self.normalizer(rows) if self.normalizer else rows


def multi_gpu_model(
    model: models.Model,
    gpus: int | Sequence[int] | None = None,
    cpu_merge: bool = True,
    cpu_relocation: bool = False,
) -> models.Model:
    """Returns a model that runs `model` on a share of each batch on each of `gpus`."""
    present = len(tf.config.list_logical_devices("GPU"))
    chosen = list(gpus) if isinstance(gpus, Sequence) else list(range(gpus or present))
    if len(chosen) < 2 or max(chosen) >= present:
        raise ValueError(
            f"multi_gpu_model needs two GPUs or more, but gpus={gpus} and this machine has "
            f"{present}. Use the model itself."
        )
    if cpu_relocation:
        with tf.device("/cpu:0"):
            model = models.clone_model(model)

    def share(batch: tf.Tensor, index: int) -> tf.Tensor:
        size = tf.shape(batch)[0] // len(chosen)
        return batch[size * index : None if index == len(chosen) - 1 else size * (index + 1)]

    towers = []
    for index, gpu in enumerate(chosen):
        with tf.device(f"/gpu:{gpu}"):
            shares = [layers.Lambda(share, arguments={"index": index})(x) for x in model.inputs]
            towers.append(tf.nest.flatten(model(shares if shares[1:] else shares[0])))
    with tf.device("/cpu:0" if cpu_merge else f"/gpu:{chosen[0]}"):
        merged = [
            layers.FUNCTIONS["concatenate"](list(pieces), axis=0, name=name)
            for name, pieces in zip(model.output_names, zip(*towers))
        ]
    return models.Model(model.inputs, merged)


def keras_modules_injection(base_fun: Callable[..., Any]) -> Callable[..., Any]:
    """Tells a function of `keras_applications` which Keras to build with."""

    @functools.wraps(base_fun)
    def with_modules(*args: Any, **kwargs: Any) -> object:
        names = ("backend", "layers", "models", "utils")
        return base_fun(*args, **{**{x: namespace.view(f"keras.{x}") for x in names}, **kwargs})

    return with_modules


def unpack_singleton(x: Sequence[object]) -> object:
    return x[0] if len(x) == 1 else x


def object_list_uid(object_list: object) -> str:
    return ", ".join(str(id(item)) for item in tf.nest.flatten(object_list))


def deconv_length(
    dim_size: int | None,
    stride_size: int,
    kernel_size: int,
    padding: str,
    output_padding: int | None = None,
    dilation: int = 1,
) -> int | None:
    """Returns the length of a transposed convolution's output."""
    return conv_utils.deconv_output_length(
        dim_size, kernel_size, padding, output_padding, stride_size, dilation
    )


def convert_kernel(kernel: np.ndarray) -> np.ndarray:
    """Flips a convolution's kernel, from Theano's convention to TensorFlow's or back."""
    return np.flip(kernel, tuple(range(np.ndim(kernel) - 2))).copy()


def to_list(x: object, allow_tuple: bool = False) -> list[object]:
    if allow_tuple and isinstance(x, tuple):
        return list(x)
    return x if isinstance(x, list) else [x]


class GeneratorEnqueuer(v1.utils.GeneratorEnqueuer):
    """Reads a generator ahead. `wait_time` was how often it polled, which it need not."""

    def __init__(
        self,
        sequence: Iterator[object],
        use_multiprocessing: bool = False,
        wait_time: float | None = None,
        random_seed: int | None = None,
    ) -> None:
        super().__init__(sequence, use_multiprocessing, random_seed)


def _without_show_dtype(function: Callable[..., object]) -> Callable[..., object]:
    signature = inspect.signature(function)
    old = signature.replace(
        parameters=[x for x in signature.parameters.values() if x.name != "show_dtype"]
    )

    @functools.wraps(function)
    def in_old_order(*args: Any, **kwargs: Any) -> object:
        return function(**old.bind_partial(*args).arguments, **kwargs)

    in_old_order.__signature__ = old  # type: ignore[attr-defined]
    return in_old_order


plot_model = _without_show_dtype(v1.utils.plot_model)
model_to_dot = _without_show_dtype(v1.utils.model_to_dot)
_affine = v1.preprocessing.image.apply_affine_transform


def apply_affine_transform(x: np.ndarray, *args: Any, **kwargs: Any) -> np.ndarray:
    """Transforms a picture whose channels come last, unless the axes are given."""
    given = inspect.signature(_affine).bind(x, *args, **kwargs).arguments
    return _affine(**{"row_axis": 0, "col_axis": 1, "channel_axis": 2, **given})
