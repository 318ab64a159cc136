"""Optimizers that build a list of updates, which programs subclass and call directly."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy import namespace
from compat._legacy.keras import spellings
from compat.runtime.internals.keras2.parts import backend, optimizer_v1, v1

_SAME = {"lr": "learning_rate", "learning_rate": "lr"}


class Optimizer(optimizer_v1.Optimizer):
    """The base class. `lr` and Keras 2.3's `learning_rate` name the same variable."""

    def __init__(self, **kwargs: float | None) -> None:
        super().__init__(**{key: value for key, value in kwargs.items() if value is not None})

    def __getattr__(self, name: str) -> tf.Variable:
        if _SAME.get(name) in vars(self):
            return vars(self)[_SAME[name]]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def get_gradients(self, loss: tf.Tensor, params: Sequence[tf.Variable]) -> list[tf.Tensor]:
        """Returns the gradients. `clipnorm` limits their joint norm, where Keras 2 limits each."""
        gradients = backend.gradients(loss, params)
        if unreached := [p.name for p, gradient in zip(params, gradients) if gradient is None]:
            raise ValueError(
                f"The loss has no gradient for {', '.join(unreached)}. Freeze the weights that it "
                "does not use, and look for an op without a gradient, such as argmax or round."
            )
        if getattr(self, "clipnorm", 0) > 0:
            gradients, _ = tf.clip_by_global_norm(gradients, self.clipnorm)
        if (limit := getattr(self, "clipvalue", 0)) > 0:
            gradients = [tf.clip_by_value(gradient, -limit, limit) for gradient in gradients]
        return gradients


@contextlib.contextmanager
def _assigning_with(assign: Callable[..., tf.Tensor]) -> Iterator[None]:
    module = optimizer_v1.tf.compat.v1
    before, module.assign = module.assign, assign
    try:
        yield
    finally:
        module.assign = before


def _through_backend(get_updates: Callable[..., list[tf.Tensor]]) -> Callable[..., list[tf.Tensor]]:
    """Assigns with `K.update`, which libraries replace to add weight decay or a schedule."""

    @functools.wraps(get_updates)
    def redirecting(*args: Any, **kwargs: Any) -> list[tf.Tensor]:
        update, plain = namespace.view("keras.backend").update, optimizer_v1.tf.compat.v1.assign
        if update is backend.update:
            return get_updates(*args, **kwargs)
        with _assigning_with(_assigning_with(plain)(update)):
            return get_updates(*args, **kwargs)

    return redirecting


def _old(base: type[optimizer_v1.Optimizer]) -> type[Optimizer]:
    @spellings.accepting(learning_rate="lr")
    @functools.wraps(base.__init__)
    def init(self: Optimizer, *args: Any, **kwargs: Any) -> None:
        base.__init__(self, *args, **kwargs)

    members = {
        "__init__": init,
        "__module__": __name__,
        "get_updates": spellings.legacy_get_updates_support(_through_backend(base.get_updates)),
    }
    return type(base.__name__, (base, Optimizer), members)


SGD = sgd = _old(optimizer_v1.SGD)
RMSprop = rmsprop = _old(optimizer_v1.RMSprop)
Adagrad = adagrad = _old(optimizer_v1.Adagrad)
Adadelta = adadelta = _old(optimizer_v1.Adadelta)
Adam = adam = _old(optimizer_v1.Adam)
Adamax = adamax = _old(optimizer_v1.Adamax)
Nadam = nadam = _old(optimizer_v1.Nadam)
_BY_NAME = {x.__name__.lower(): x for x in (SGD, RMSprop, Adagrad, Adadelta, Adam, Adamax, Nadam)}


class TFOptimizer(optimizer_v1.TFOptimizer, Optimizer):
    """One of `tf.train`'s optimizers, for `compile`."""

    def __init__(self, optimizer: tf.compat.v1.train.Optimizer) -> None:
        super().__init__(optimizer)  # type: ignore[call-arg]


def clip_norm(g: tf.Tensor, c: float, n: tf.Tensor) -> tf.Tensor:
    """Scales the gradient `g` down by as much as the norm `n` exceeds `c`."""
    return g if c <= 0 else tf.scalar_mul(c / tf.maximum(n, c), g)


def deserialize(
    config: Mapping[str, Any], custom_objects: Mapping[str, object] | None = None
) -> Optimizer:
    name = config["class_name"]
    kind = v1.utils.get_registered_object(name, custom_objects) or _BY_NAME.get(name.lower())
    if kind is None or "name" in config["config"]:  # Only those of `tf.keras` have a name.
        return v1.optimizers.deserialize(config, custom_objects, use_legacy_optimizer=True)
    with v1.utils.custom_object_scope(dict(custom_objects or {})):
        return kind.from_config(dict(config["config"]))


def get(identifier: object) -> Optimizer:
    if isinstance(identifier, str):
        identifier = {"class_name": identifier, "config": {}}
    if isinstance(identifier, dict):
        return deserialize(identifier)
    if isinstance(identifier, tf.compat.v1.train.Optimizer):
        return TFOptimizer(identifier)
    return v1.optimizers.get(identifier)


__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "Adamax",
    "Nadam",
    "Optimizer",
    "RMSprop",
    "TFOptimizer",
    "adadelta",
    "adagrad",
    "adam",
    "adamax",
    "clip_norm",
    "deserialize",
    "get",
    "nadam",
    "rmsprop",
    "sgd",
]
