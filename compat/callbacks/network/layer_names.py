"""The names that a layer's values answer to: its own, and those of the ops that TF1 gave it."""

from __future__ import annotations

import keras

_LAST_OPS = {
    "relu": "Relu",
    "ReLU": "Relu",
    "relu6": "Relu6",
    "leaky_relu": "LeakyRelu",
    "LeakyReLU": "LeakyRelu",
    "elu": "Elu",
    "selu": "Selu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softmax": "Softmax",
    "Softmax": "Softmax",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "MaxPooling2D": "MaxPool",
    "AveragePooling2D": "AvgPool",
    "Flatten": "Reshape",
    "Reshape": "Reshape",
    "Embedding": "embedding_lookup",
}
_AFFINE = (
    keras.layers.Dense,
    keras.layers.Conv1D,
    keras.layers.Conv2D,
    keras.layers.Conv3D,
    keras.layers.Conv2DTranspose,
    keras.layers.Conv3DTranspose,
    keras.layers.SeparableConv2D,
    keras.layers.DepthwiseConv2D,
)


def is_called(layer: keras.Layer, name: str) -> bool:
    """Whether it is the layer's name, or an end of its path."""
    return name == layer.name or f"/{getattr(layer, 'path', None)}".endswith(f"/{name}")


def means_output(name: str, layer: keras.Layer) -> bool:
    """As `hidden`, `hidden/output` and `hidden/Relu` do."""
    stem, _, op = name.rpartition("/")
    if is_called(layer, name):
        return True
    applies = isinstance(layer, (*_AFFINE, keras.layers.Activation))
    kind = getattr(layer.activation if applies else type(layer), "__name__", "")
    return op in ("output", _LAST_OPS.get(kind)) and is_called(layer, stem)


def means_preactivation(name: str, layer: keras.Layer) -> bool:
    """As `hidden/BiasAdd` does, or `hidden/MatMul` if there is no bias."""
    stem, _, op = name.rpartition("/")
    if not isinstance(layer, _AFFINE) or not is_called(layer, stem):
        return False
    product = {"Dense": "MatMul", "Conv2D": "Conv2D"}.get(type(layer).__name__)
    return op == ("BiasAdd" if layer.use_bias else product)
