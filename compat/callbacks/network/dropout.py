"""Lets hooks feed `NAME/rate` of a Keras dropout layer, whose own rate is a constant."""

from __future__ import annotations

import weakref

import keras
import tensorflow as tf

from compat.callbacks.network.layer_names import is_called


class FedDropout:
    """Stands in for the layer's `call`. At the layer's own rate, it drops what that would."""

    def __init__(self, layer: keras.layers.Dropout) -> None:
        self.rate = tf.Variable(float(layer.rate), trainable=False, name=f"{layer.name}/rate")
        self._noise_shape = layer.noise_shape
        self._seeds = getattr(layer, "seed_generator", None) or keras.random.SeedGenerator(
            layer.seed
        )

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training:
            return inputs
        shape = tf.shape(inputs)
        if self._noise_shape is not None:
            sizes = enumerate(self._noise_shape)
            shape = tf.stack([shape[axis] if size is None else size for axis, size in sizes])
        rate = tf.cast(self.rate, inputs.dtype)
        kept = keras.random.uniform(shape, dtype=inputs.dtype.name, seed=self._seeds) >= rate
        return tf.where(kept, tf.math.divide_no_nan(inputs, 1 - rate), tf.zeros_like(inputs))


_of_layer: weakref.WeakKeyDictionary[keras.Layer, FedDropout] = weakref.WeakKeyDictionary()


def layer_with_rate(name: str, layers: list[keras.Layer]) -> keras.layers.Dropout | None:
    stem, _, last = name.rpartition("/")
    plain = (layer for layer in layers if type(layer).call is keras.layers.Dropout.call)
    found = [layer for layer in plain if last == "rate" and is_called(layer, stem)]
    if len(found) > 1:
        raise ValueError(f"A hook uses {name!r}, but several layers have that name.")
    return found[0] if found else None


def fed_dropout(layer: keras.layers.Dropout) -> FedDropout:
    if layer not in _of_layer:
        with tf.init_scope():
            _of_layer[layer] = FedDropout(layer)
    return _of_layer[layer]
