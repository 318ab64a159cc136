"""The receivers and checks of Estimator's `export` files that were never public."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._types import Features, InputFn
from compat.estimator.building import graphs
from compat.estimator.export import receivers

_SINGLE_TENSOR_DEFAULT_NAMES = {"feature": "feature", "label": "label", "receiver_tensor": "input"}


class UnsupervisedInputReceiver(receivers.ServingInputReceiver):
    """The inputs of an exported training or evaluation graph that needs no labels."""

    def __new__(cls, features: Features, receiver_tensors: Features) -> UnsupervisedInputReceiver:
        return cls._make(receivers.ServingInputReceiver(features, receiver_tensors))


def wrap_and_check_input_tensors(
    tensors: Features, field_name: str, allow_int_keys: bool = False
) -> dict[str | int, Any]:
    default = _SINGLE_TENSOR_DEFAULT_NAMES.get(field_name, field_name)
    return receivers._named(tensors, field_name, default, (str, int) if allow_int_keys else (str,))


def build_supervised_input_receiver_fn_from_input_fn(
    input_fn: InputFn, **input_fn_args: Any
) -> Callable[[], receivers.SupervisedInputReceiver]:
    """Returns a receiver function for tensors like those of `input_fn(**input_fn_args)`."""
    with tf.Graph().as_default():
        features, labels, _ = graphs.split_input(input_fn(**input_fn_args))
    return receivers.build_raw_supervised_input_receiver_fn(features, labels)
