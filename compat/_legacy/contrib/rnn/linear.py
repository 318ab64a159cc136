"""The affine map that hand-written cells import from `core_rnn_cell`."""

from collections.abc import Sequence

import tensorflow as tf

from compat._legacy.contrib.rnn.base import unpartitioned, v1, width
from compat._types import Initializer


class Linear:
    """Makes `kernel` and `bias` in the current scope, to map matrices shaped like `args`."""

    def __init__(
        self,
        args: tf.Tensor | Sequence[tf.Tensor],
        output_size: int,
        build_bias: bool,
        bias_initializer: Initializer | None = None,
        kernel_initializer: Initializer | None = None,
    ) -> None:
        matrices = [] if args is None else tf.nest.flatten(args)
        if not matrices or any(matrix.shape.rank != 2 for matrix in matrices):
            raise ValueError(f"args must be one or more [batch, size] tensors, but is {args}.")
        rows = sum(width(matrix.shape) for matrix in matrices)
        dtype = matrices[0].dtype
        self._weights = v1.get_variable("kernel", [rows, output_size], dtype, kernel_initializer)
        self._biases = None
        if build_bias:
            initializer = v1.zeros_initializer() if bias_initializer is None else bias_initializer
            with unpartitioned():
                self._biases = v1.get_variable("bias", [output_size], dtype, initializer)

    def __call__(self, args: tf.Tensor | Sequence[tf.Tensor]) -> tf.Tensor:
        product = tf.matmul(tf.concat(tf.nest.flatten(args), 1), self._weights)
        return product if self._biases is None else tf.nn.bias_add(product, self._biases)


def linear(
    args: tf.Tensor | Sequence[tf.Tensor],
    output_size: int,
    bias: bool,
    bias_initializer: Initializer | None = None,
    kernel_initializer: Initializer | None = None,
) -> tf.Tensor:
    """Joins the matrices `args` and maps them through the current scope's `kernel` and `bias`."""
    return Linear(args, output_size, bias, bias_initializer, kernel_initializer)(args)
