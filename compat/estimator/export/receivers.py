"""Receivers: the placeholders that an exported model is fed, and the features made from them."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any

import tensorflow as tf

_Serving = collections.namedtuple(
    "_Serving", "features receiver_tensors receiver_tensors_alternatives"
)
_Supervised = collections.namedtuple("_Supervised", "features labels receiver_tensors")


class ServingInputReceiver(_Serving):
    """What a `serving_input_receiver_fn` returns.

    Args:
        features: What `model_fn` gets. A lone tensor is put in a dict, under `"feature"`.
        receiver_tensors: The signatures' inputs, by name. A lone tensor is called `"input"`.
        receiver_tensors_alternatives: Further groups of inputs, by name. Each adds signatures
            called `group:output`.

    Raises:
        ValueError: A value is no tensor, or a key is no string.
    """

    def __new__(
        cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None
    ) -> ServingInputReceiver:
        return super().__new__(
            cls,
            _named(features, "features", "feature", key_types=(str, int)),
            _named(receiver_tensors, "receiver_tensors", "input"),
            _alternatives(receiver_tensors_alternatives),
        )


class TensorServingInputReceiver(_Serving):
    """A `ServingInputReceiver` for a `model_fn` whose `features` is one tensor, not a dict.

    Args:
        features: The tensor, which `model_fn` gets as it is.
        receiver_tensors, receiver_tensors_alternatives: As for `ServingInputReceiver`.
    """

    def __new__(
        cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None
    ) -> TensorServingInputReceiver:
        _check_tensor(features, "features")
        checked = ServingInputReceiver(features, receiver_tensors, receiver_tensors_alternatives)
        return super().__new__(cls, features, *checked[1:])


class SupervisedInputReceiver(_Supervised):
    """The inputs of an exported training or evaluation graph, labels included."""

    def __new__(cls, features: Any, labels: Any, receiver_tensors: Any) -> SupervisedInputReceiver:
        _named(features, "features", "feature", key_types=(str, int))
        _named(labels, "labels", "label", key_types=(str, int))
        return super().__new__(
            cls, features, labels, _named(receiver_tensors, "receiver_tensors", "input")
        )


def build_parsing_serving_input_receiver_fn(
    feature_spec: dict[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """Returns a receiver function for serialized `tf.train.Example`s, fed as `examples`.

    Args:
        feature_spec: How to parse them, as for `tf.io.parse_example`.
        default_batch_size: How many a request holds. None allows any number.
    """

    def serving_input_receiver_fn() -> ServingInputReceiver:
        serialized = tf.compat.v1.placeholder(
            tf.string, [default_batch_size], name="input_example_tensor"
        )
        features = tf.compat.v1.parse_example(serialized, feature_spec)
        return ServingInputReceiver(features, {"examples": serialized})

    return serving_input_receiver_fn


def build_raw_serving_input_receiver_fn(
    features: dict[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """Returns a receiver function for tensors like `features`, fed as they are.

    Args:
        features: Tensors by name, of which only the dtype, shape and name are used.
        default_batch_size: Replaces the first axis. None allows any size.
    """

    def serving_input_receiver_fn() -> ServingInputReceiver:
        placeholders = _placeholders_like(features, default_batch_size)
        return ServingInputReceiver(placeholders, placeholders)

    return serving_input_receiver_fn


def build_raw_supervised_input_receiver_fn(
    features: Any, labels: Any, default_batch_size: int | None = None
) -> Callable[[], SupervisedInputReceiver]:
    """Returns a receiver function for raw features and labels, each a tensor or a dict.

    Args:
        features, labels: Of each tensor, only the dtype, shape and name are used.
        default_batch_size: Replaces the first axis. None allows any size.

    Raises:
        ValueError: The features and the labels share a key.
    """
    shared = _as_dict(features, "input").keys() & _as_dict(labels, "label").keys()
    if shared:
        raise ValueError(
            f"Features and labels become inputs of one signature, so they must have distinct "
            f"keys, but both have {sorted(shared)}."
        )

    def supervised_input_receiver_fn() -> SupervisedInputReceiver:
        fed_features = _placeholders_like(features, default_batch_size)
        fed_labels = _placeholders_like(labels, default_batch_size)
        inputs = {**_as_dict(fed_features, "input"), **_as_dict(fed_labels, "label")}
        return SupervisedInputReceiver(fed_features, fed_labels, inputs)

    return supervised_input_receiver_fn


def _placeholders_like(template: Any, batch_size: int | None) -> Any:
    if isinstance(template, dict):
        return {key: _placeholders_like(value, batch_size) for key, value in template.items()}
    shape = tf.TensorShape([batch_size]).concatenate(template.shape[1:])
    # An eager tensor has no name, and a graph tensor's ends in its output index.
    name = (getattr(template, "name", None) or "").partition(":")[0]
    return tf.compat.v1.placeholder(template.dtype, shape, name=name or None)


def _as_dict(tensors: Any, default_key: str) -> dict[Any, Any]:
    return tensors if isinstance(tensors, dict) else {default_key: tensors}


def _check_tensor(value: Any, name: str) -> None:
    if isinstance(value, tf.Tensor | tf.SparseTensor | tf.RaggedTensor):
        return
    problem = f"{name} must be a Tensor, SparseTensor or RaggedTensor, given: {value!r}."
    # A wrapper with a `tensor` of its own, such as a labeled tensor, counts if it converts to one.
    if not hasattr(value, "tensor"):
        raise ValueError(problem)
    try:
        tf.convert_to_tensor(value)
    except (TypeError, ValueError) as error:
        raise ValueError(problem) from error


def _named(
    tensors: Any, name: str, default_key: str, key_types: tuple[type, ...] = (str,)
) -> dict[Any, Any]:
    named = _as_dict(tensors, default_key)
    for key, value in named.items():
        if not isinstance(key, key_types):
            raise ValueError(f"The keys of {name} must be strings, given: {key!r}.")
        _check_tensor(value, f"{name}[{key!r}]" if named is tensors else name)
    return named


def _alternatives(groups: Any) -> dict[str, Any] | None:
    if groups is None:
        return None
    if not isinstance(groups, dict):
        raise ValueError(f"receiver_tensors_alternatives must be a dict, given: {groups!r}.")
    return {
        name: _named(group, f"receiver_tensors_alternatives[{name!r}]", "input")
        for name, group in groups.items()
    }
