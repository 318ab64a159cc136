"""`tf.keras`, `tf.layers` and the RNN cells, all from Keras 2."""

from compat._legacy.tables.schema import Missing, Module, Patch, Row, Without

_V1 = "tensorflow.compat.v1"
_KERAS = "tf_keras.api._v1.keras"
_LEGACY = f"{_KERAS}.__internal__.legacy"
_SHIMS = "compat._legacy.shims.keras"
_INTERNALS = "compat.runtime.internals.keras2"
_LAMBDAS = "compat._legacy.keras.files.lambdas"
_SCHEDULES = "tf_keras.src.optimizers.schedules.learning_rate_schedule"
_VERSION: dict[str, Row] = {"__version__": "tf_keras:__version__"}
_LAYER_METHODS: dict[str, Row] = {
    name: f"{_SHIMS}:{name}" for name in ("apply", "get_losses_for", "get_updates_for")
}
# Parameters that Keras has put in the middle of a signature since 1.15.
_ADDED = {
    **{f"layers.convolutional.conv{n}d:Conv{n}D.__init__": "groups" for n in (1, 2, 3)},
    "layers.convolutional.conv3d_transpose:Conv3DTranspose.__init__": "dilation_rate",
    "layers.convolutional.depthwise_conv2d:DepthwiseConv2D.__init__": "dilation_rate",
    "layers.rnn.conv_lstm2d:ConvLSTM2D.__init__": "return_state",
    "engine.training:Model.fit": "validation_batch_size",
    "engine.training:Model.load_weights": "skip_mismatch",
    "losses:BinaryCrossentropy.__init__": "axis",
    "losses:CategoricalCrossentropy.__init__": "axis",
    "losses:SparseCategoricalCrossentropy.__init__": "ignore_class",
    "metrics.confusion_metrics:SensitivityAtSpecificity.__init__": "class_id",
    "metrics.confusion_metrics:SpecificityAtSensitivity.__init__": "class_id",
    "metrics.probabilistic_metrics:SparseCategoricalCrossentropy.__init__": "ignore_class",
}

MODULES = {
    "tensorflow.compat.v2.keras": Module(("tf_keras.api._v2.keras",), _VERSION),
    f"{_V1}.layers": Module((f"{_LEGACY}.layers",)),
    f"{_V1}.nn.rnn_cell": Module((f"{_LEGACY}.rnn_cell",)),
    f"{_V1}.keras": Module((_KERAS,), _VERSION),
    f"{_V1}.keras.wrappers": Module(),
    f"{_V1}.keras.wrappers.scikit_learn": Module(("compat._legacy.keras.scikit_learn",)),
    f"{_V1}.keras.experimental": Module(
        (f"{_KERAS}.experimental",),
        {
            "LinearCosineDecay": f"{_SCHEDULES}:LinearCosineDecay",
            "NoisyLinearCosineDecay": f"{_SCHEDULES}:NoisyLinearCosineDecay",
            "PeepholeLSTMCell": f"{_INTERNALS}.peephole:PeepholeLSTMCell",
            "export_saved_model": Missing("Use model.save(path, save_format='tf')."),
            "load_from_saved_model": Missing("Use tf.keras.models.load_model."),
            "terminate_keras_multiprocessing_pools": Missing("Call the enqueuer's stop()."),
        },
    ),
    f"{_V1}.keras.mixed_precision": Module(
        (f"{_KERAS}.mixed_precision",),
        {
            "experimental": Missing(
                "Use tf.train.experimental.enable_mixed_precision_graph_rewrite."
            )
        },
    ),
    f"{_V1}.keras.utils": Module(
        (f"{_KERAS}.utils",),
        {
            "HDF5Matrix": Missing("Pass an h5py dataset, with shuffle='batch'."),
            "convert_all_kernels_in_model": Missing("Flip each kernel with numpy.flip."),
            "multi_gpu_model": Missing(
                "Build the model in a tf.distribute.MirroredStrategy scope."
            ),
        },
    ),
    "tf_keras.legacy_tf_layers": Module(("tf_keras.src.legacy_tf_layers",)),
    "tf_keras.legacy_tf_layers.normalization": Module(
        ("tf_keras.src.legacy_tf_layers.normalization",)
    ),
}

PATCHES = [
    *(
        Patch(f"tf_keras.src.{owner}", wrap={method: Without(added)}, api=1)
        for path, added in _ADDED.items()
        for owner, _, method in [path.rpartition(".")]
    ),
    *(
        Patch(
            f"tf_keras.src.layers.rnn.{owner}",
            wrap={"build": f"{_INTERNALS}.cells:without_cell_scopes"},
            api=1,
        )
        for owner in ("base_rnn:RNN", "stacked_rnn_cells:StackedRNNCells")
    ),
    *(
        Patch(
            f"tf_keras.src.engine.{module}:Layer",
            add=_LAYER_METHODS,
            wrap={"add_update": f"{_SHIMS}:accepting_inputs"},
        )
        for module in ("base_layer", "base_layer_v1")
    ),
    *(
        Patch(
            f"tf_keras.src.optimizers.{name.lower()}:{name}",
            wrap={"__new__": f"{_SHIMS}:legacy_if_decaying", "__init__": f"{_SHIMS}:accepting_lr"},
        )
        for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD")
    ),
    Patch(
        "tf_keras.src.preprocessing.text:Tokenizer", {"__setstate__": f"{_SHIMS}:restore_tokenizer"}
    ),
    Patch(
        "tensorflow.python.ops.math_ops", wrap={"reduced_shape": f"{_SHIMS}:with_int32_axes"}, api=1
    ),
    Patch("tf_keras.src.utils.generic_utils", wrap={"func_load": f"{_LAMBDAS}:from_any_python"}),
    Patch(
        "tf_keras.src.layers.core.lambda_layer:Lambda",
        wrap={"_parse_function_from_config": f"{_LAMBDAS}:unless_supplied"},
    ),
    Patch(
        "tf_keras:Sequential",
        {name: f"{_SHIMS}:{name}" for name in ("predict_classes", "predict_proba")},
    ),
]
