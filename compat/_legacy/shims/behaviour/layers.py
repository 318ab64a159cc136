"""Arguments that the layers of TensorFlow 1.15 took, and that Keras has since come to refuse."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from compat._legacy.shims.behaviour.sizes import as_integer

Method = Callable[..., Any]


def any_truth_for_trainable(today: Method) -> Method:
    @functools.wraps(today)
    def initialize(self: Any, trainable: Any = True, *args: Any, **kwargs: Any) -> None:
        today(self, trainable if tf.is_tensor(trainable) else bool(trainable), *args, **kwargs)

    return initialize


def any_count_of_repeats(today: Method) -> Method:
    @functools.wraps(today)
    def initialize(self: Any, n: Any, **kwargs: Any) -> None:
        today(self, 1, **kwargs)
        self.n = as_integer(n)  # or a tensor

    return initialize


def any_dropout_rate(today: Method) -> Method:
    """A rate out of range is an error only once the layer is asked to drop something."""

    @functools.wraps(today)
    def initialize(self: Any, rate: Any, *args: Any, **kwargs: Any) -> None:
        today(self, 0.0, *args, **kwargs)
        self.rate = rate

    return initialize


def numpy_penalty(today: Method) -> Method:
    @functools.wraps(today)
    def check(x: Any) -> None:
        for number in np.ravel(x).tolist() if isinstance(x, np.ndarray | np.number) else [x]:
            today(number)

    return check


def reshaping_any_rank(today: Method) -> Method:
    @functools.wraps(today)
    def compute_output_shape(self: Any, input_shape: Any) -> tf.TensorShape:
        if tf.TensorShape(input_shape).rank is None:
            input_shape = [None, None]
        return today(self, input_shape)

    return compute_output_shape
