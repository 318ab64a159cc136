"""Methods and arguments that Keras layers, models and optimizers have lost."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def apply(self: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls the layer."""
    return self(inputs, *args, **kwargs)


def get_losses_for(self: Any, inputs: Any) -> list[Any]:
    """Returns the losses that depend on `inputs`, or with None those that depend on no input."""
    return _depending_on(self, self.losses, inputs)


def get_updates_for(self: Any, inputs: Any) -> list[Any]:
    """Returns the updates that depend on `inputs`, or with None those that depend on no input."""
    return _depending_on(self, self.updates, inputs)


def _depending_on(layer: Any, candidates: list[Any], inputs: Any) -> list[Any]:
    from compat.runtime.internals.keras2.parts import get_reachable_from_inputs

    sources = [node.input_tensors for node in layer.inbound_nodes] if inputs is None else inputs
    reached = get_reachable_from_inputs(tf.nest.flatten(sources), candidates)
    return [value for value in candidates if (value in reached) != (inputs is None)]


def accepting_inputs(add_update: Callable[..., None]) -> Callable[..., None]:
    """Lets `add_update` take `inputs`, which 1.15 already worked out for itself."""

    @functools.wraps(add_update)
    def accepting(self: Any, updates: Any, inputs: Any = None) -> None:
        add_update(self, updates)

    return accepting


def predict_proba(self: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    """Returns the model's outputs."""
    return self.predict(x, batch_size=batch_size, verbose=verbose)


def predict_classes(self: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    """Returns the likeliest class, or for a single output whether it exceeds one half."""
    scores = predict_proba(self, x, batch_size, verbose)
    return (scores > 0.5).astype("int32") if scores.shape[-1] == 1 else scores.argmax(-1)


def legacy_if_decaying(new: Callable[..., object]) -> Callable[..., object]:
    """Gives an optimizer of before Keras 2.11 for `decay`, which only those can honour in full."""

    def choosing(cls: type, *args: Any, **kwargs: Any) -> object:
        if not kwargs.get("decay") or not cls.__module__.startswith("tf_keras."):
            return new(cls)
        from tf_keras.optimizers import legacy

        return getattr(legacy, cls.__name__)(*args, **kwargs)

    return choosing


def accepting_lr(init: Callable[..., None]) -> Callable[..., None]:
    """Lets an optimizer take `lr`, `decay` and `epsilon=None`, as it did before Keras 2.11."""

    @functools.wraps(init)
    def accepting(self: object, *args: Any, **kwargs: Any) -> None:
        if "lr" in kwargs:  # It won over `learning_rate`.
            kwargs["learning_rate"] = kwargs.pop("lr")
            if args:
                args = (kwargs.pop("learning_rate"), *args[1:])
        decay = kwargs.pop("decay", 0)
        given = inspect.signature(init).bind(self, *args, **kwargs)
        given.apply_defaults()
        if given.arguments.get("epsilon", 0) is None:
            given.arguments["epsilon"] = 1e-7
        if decay:
            from tf_keras.optimizers.schedules import InverseTimeDecay

            rate = given.arguments["learning_rate"]
            given.arguments["learning_rate"] = InverseTimeDecay(rate, 1, decay)
        init(*given.args, **given.kwargs)

    return accepting


def restore_tokenizer(self: object, state: dict[str, Any]) -> None:
    """Unpickles a `Tokenizer`, with the attributes that were added after it was pickled."""
    vars(self).update(
        analyzer=None,
        oov_token=None,
        num_words=state.get("nb_words"),
        index_word={index: word for word, index in state.get("word_index", {}).items()},
    )
    vars(self).update(state)


def with_int32_axes(reduced_shape: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """Lets a reduction over int64 axes, as in `K.sum(x, np.arange(1, 3))`, have a gradient."""

    @functools.wraps(reduced_shape)
    def casting(input_shape: tf.Tensor, axes: tf.Tensor) -> tf.Tensor:
        is_wide = tf.is_tensor(axes) and axes.dtype == tf.int64
        if is_wide and (known := tf.get_static_value(axes)) is not None:
            return reduced_shape(input_shape, tf.constant(known, tf.int32))
        return reduced_shape(input_shape, tf.cast(axes, tf.int32) if is_wide else axes)

    return casting
