"""Private functions that TensorFlow has dropped, and that libraries call."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import tensorflow as tf

from compat.runtime.internals.patches import legacy

_dense_types: list[type] = []


class _Alias:
    """Reads another attribute. Unlike a property, it gives way to an instance's own value."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else getattr(instance, self._name)


OP_FIELDS = SimpleNamespace(
    **{f"_{name}": _Alias(name) for name in ("control_inputs", "graph", "inputs", "outputs")}
)


def register_dense_tensor_like_type(tensor_type: type) -> None:
    _dense_types.append(tensor_type)


def with_registered_types(today: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda t: today(t) or isinstance(t, tuple(_dense_types))


def get_registered_ops() -> dict[str, Any]:
    return {op.name: op for op in legacy.registered_ops()}


def getfullargspec(obj: Any) -> Any:
    """Describes TensorFlow's own functions without what their signatures have gained since 1.15.

    TensorFlow Probability refuses to load if they differ from its copies.
    """
    spec = legacy.tf_inspect.getfullargspec(obj)
    if not str(getattr(obj, "__module__", "")).startswith("tensorflow.python.ops."):
        return spec
    args, defaults = spec.args, spec.defaults
    if args[-1:] == ["layout"]:
        args, defaults = args[:-1], defaults[:-1]
    if args == ["input", "out_type", "name"] and defaults == (None, None):
        defaults = (tf.int32, None)
    return spec._replace(args=args, defaults=defaults, annotations={})


def scalar() -> tf.TensorShape:
    return tf.TensorShape([])


def vector(length: Any) -> tf.TensorShape:
    return tf.TensorShape([length])


def matrix(rows: Any, cols: Any) -> tf.TensorShape:
    return tf.TensorShape([rows, cols])


def estimator_export(*names: str, **options: Any) -> Callable[[Any], Any]:
    """Marked a symbol for TensorFlow's API generator, which does not run in a program."""
    return lambda symbol: symbol


def first_summary_version(today: Callable[..., Any]) -> Callable[..., Any]:
    """Returns the namesake in `tensorboard.summary.v1` of a function of TensorBoard's."""
    from tensorboard.summary import v1

    return getattr(v1, today.__name__)
