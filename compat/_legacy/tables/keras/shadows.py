"""`tensorflow.python.keras` and the layers and cells beside it, which were the public ones in 1.15.

TensorFlow keeps a stale copy at these paths, whose classes do not mix with Keras 2's.
"""

from compat._legacy.tables.schema import Legacy, Module, Patch, Row, rows

_PYTHON = "tensorflow.python"
_PUBLIC = "tensorflow.compat.v1.keras"
_SRC = "tf_keras.src"
_CELLS = f"{_SRC}.layers.rnn"
_LEGACY = f"{_SRC}.legacy_tf_layers"
_LAYERS = Legacy(f"{_PUBLIC}.layers")
_LAYER_FILES = (
    "advanced_activations convolutional convolutional_recurrent core cudnn_recurrent "
    "dense_attention embeddings local merge noise normalization pooling wrappers"
)
_OPTIMIZER_FILES = "adadelta adagrad adam adamax ftrl gradient_descent nadam optimizer_v2 rmsprop"
_ENGINE: dict[str, Row] = {
    **rows("tf_keras.src.engine.input_layer", "Input InputLayer"),
    "InputSpec": f"{_SRC}.engine.input_spec:InputSpec",
    "Layer": f"{_SRC}.engine.base_layer:Layer",
    "Model": f"{_SRC}.engine.training:Model",
    "Network": f"{_SRC}.engine.training:Model",
    "get_source_inputs": f"{_SRC}.utils.layer_utils:get_source_inputs",
}


def _shadow(*sources: str | Legacy, **names: Row) -> Module:
    return Module(sources, names, shadow=True)


_KERAS = {
    "": _shadow(
        Legacy(_PUBLIC), _SRC, __version__="tf_keras:__version__", backend=f"{_SRC}.backend"
    ),
    **{
        f".{name}": _shadow(Legacy(f"{_PUBLIC}.{name}"), f"{_SRC}.{name}")
        for name in ("callbacks", "initializers", "losses", "metrics", "models", "regularizers")
    },
    ".optimizers": _shadow(Legacy(f"{_PUBLIC}.optimizers"), f"{_SRC}.optimizers.optimizer_v1"),
    ".engine": _shadow(f"{_SRC}.engine", **_ENGINE),
    ".engine.network": _shadow(**_ENGINE),
    ".engine.topology": _shadow(**_ENGINE),
    ".layers": _shadow(_LAYERS, f"{_SRC}.layers"),
    **{f".layers.{name}": _shadow(_LAYERS) for name in _LAYER_FILES.split()},
    ".layers.recurrent": _shadow(
        _LAYERS,
        f"{_CELLS}.dropout_rnn_cell_mixin",
        PeepholeLSTMCell=Legacy(f"{_PUBLIC}.experimental.PeepholeLSTMCell"),
    ),
    ".layers.recurrent_v2": _shadow(Legacy("tensorflow.compat.v2.keras.layers")),
    ".layers.normalization_v2": _shadow(Legacy("tensorflow.compat.v2.keras.layers")),
    ".optimizer_v2": _shadow(
        **{name: f"{_SRC}.optimizers.legacy.{name}" for name in _OPTIMIZER_FILES.split()},
        learning_rate_schedule=f"{_SRC}.optimizers.schedules.learning_rate_schedule",
    ),
    ".saving": _shadow(f"{_SRC}.saving.legacy", f"{_SRC}.saving.legacy.save"),
    ".utils": _shadow(
        f"{_SRC}.saving.legacy.serialization", Legacy(f"{_PUBLIC}.utils"), f"{_SRC}.utils"
    ),
    ".utils.generic_utils": _shadow(
        f"{_SRC}.utils.generic_utils",
        f"{_SRC}.saving.legacy.serialization",
        Legacy(f"{_PUBLIC}.utils"),
    ),
    ".utils.tf_utils": _shadow(f"{_SRC}.utils.tf_utils", f"{_SRC}.utils.control_flow_util"),
}
_RNN_CELLS = _shadow(
    Legacy("tensorflow.compat.v1.nn.rnn_cell"),
    f"{_CELLS}.legacy_cells",
    f"{_PYTHON}.ops.rnn_cell_impl",
)

MODULES = {
    _PYTHON: _shadow(
        _PYTHON,
        Legacy("tensorflow.compat.v1"),
        **{name: f"{_PYTHON}.platform.{name}" for name in ("app", "flags", "gfile", "tf_logging")},
        **{name: f"{_PYTHON}.ops.{name}" for name in ("array_ops", "control_flow_ops", "math_ops")},
        nest=f"{_PYTHON}.util.nest",
    ),
    **{f"{_PYTHON}.keras{path}": module for path, module in _KERAS.items()},
    f"{_PYTHON}.layers": _shadow(f"{_PYTHON}.layers"),
    f"{_PYTHON}.layers.layers": _shadow(Legacy("tensorflow.compat.v1.layers")),
    **{
        f"{_PYTHON}.layers.{name}": _shadow(f"{_LEGACY}.{name}", f"{_PYTHON}.layers.{name}")
        for name in ("base", "convolutional", "core", "normalization", "pooling")
    },
    f"{_PYTHON}.ops": _shadow(f"{_PYTHON}.ops"),
    f"{_PYTHON}.util": _shadow(f"{_PYTHON}.util"),
    f"{_PYTHON}.util.tf_inspect": _shadow(
        f"{_PYTHON}.util.tf_inspect", getfullargspec="compat._legacy.shims.private:getfullargspec"
    ),
    f"{_PYTHON}.ops.rnn_cell": _RNN_CELLS,
    f"{_PYTHON}.ops.rnn_cell_impl": _RNN_CELLS,
}

PATCHES = [Patch(f"{_SRC}.backend", {"tensorflow_backend": f"{_SRC}.backend"}, api=1)]
