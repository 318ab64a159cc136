"""`import keras` under api 1: the package that was installed beside TensorFlow 1.

It has the names of Keras 2.2.4, those that 2.0 and 2.1 had lost by then, and those that 2.3 added.
A name that is not listed here is the one of `tf.keras`.
"""

from compat._legacy.tables.schema import Adapted, Legacy, Module, Row, Value, refused, rows

_OURS = "compat._legacy.keras"
_BASES = "compat.runtime.internals.keras2"
_PUBLIC = "tensorflow.compat.v1.keras"
_PYTHON = "tensorflow.python"
_SRC = "tf_keras.src"
_GENERIC = f"{_SRC}.utils.generic_utils"
_HDF5 = f"{_SRC}.saving.legacy.hdf5_format"
_TRAINING = f"{_SRC}.engine.training_utils_v1"


def _module(*sources: str | Legacy, **names: Row) -> Module:
    return Module(sources, names, shadow=True)


def _public(name: str) -> Legacy:
    return Legacy(f"{_PUBLIC}.{name}")


def _siblings(names: str) -> dict[str, Row]:
    return {name: Legacy(f"keras.{name}") for name in names.split()}


def _aliases(home: str, **names: str) -> dict[str, Row]:
    return {alias: Legacy(f"{_PUBLIC}.{home}.{name}") for alias, name in names.items()}


# Programs lean on what `from keras.layers import *` brought along.
_K: dict[str, Row] = {"K": Legacy("keras.backend")}
_NP: dict[str, Row] = {"np": "numpy"}
_SERIALIZING = rows(
    f"{_SRC}.saving.legacy.serialization", "deserialize_keras_object serialize_keras_object"
)
_ENGINE: dict[str, Row] = {
    **rows(f"{_OURS}.layers", "Input InputLayer Layer"),
    **dict.fromkeys(("Container", "Model", "Network"), f"{_OURS}.models:Model"),
    "InputSpec": f"{_SRC}.engine.input_spec:InputSpec",
    "Node": f"{_SRC}.engine.node:Node",
    "get_source_inputs": f"{_SRC}.utils.layer_utils:get_source_inputs",
}
_SAVING: dict[str, Row] = {
    **rows(f"{_OURS}.files.hdf5", "load_weights_from_hdf5_group save_weights_to_hdf5_group"),
    **rows(f"{_OURS}.files.hdf5", "load_weights_from_hdf5_group_by_name save_model"),
    **rows(_HDF5, "load_attributes_from_hdf5_group save_attributes_to_hdf5_group"),
    **rows(_HDF5, "preprocess_weights_for_loading"),
    **refused("Use pickle.dumps and pickle.loads.", "pickle_model unpickle_model"),
}
_BACKEND = _module(
    f"{_OURS}.backend",
    f"{_SRC}.backend",
    tf=Legacy("tensorflow"),
    _BACKEND=Value("tensorflow"),
    common=Legacy("keras.backend.common"),
    tensorflow_backend=Legacy("keras.backend.tensorflow_backend"),
    control_flow_ops=f"{_PYTHON}.ops.control_flow_ops",
    ctc=f"{_PYTHON}.ops.ctc_ops",
    device_lib=f"{_PYTHON}.client.device_lib",
    functional_ops=f"{_PYTHON}.ops.functional_ops",
    moving_averages=f"{_PYTHON}.training.moving_averages",
    tensor_array_ops=f"{_PYTHON}.ops.tensor_array_ops",
    tf_ops=f"{_PYTHON}.framework.ops",
    has_arg=f"{_GENERIC}:has_arg",
    is_tensor="tensorflow:is_tensor",
    normalize_data_format=f"{_SRC}.utils.conv_utils:normalize_data_format",
)
LAYERS = """
    Activation ActivityRegularization Add AlphaDropout Average AveragePooling1D AveragePooling2D
    AveragePooling3D AvgPool1D AvgPool2D AvgPool3D BatchNormalization Bidirectional Concatenate
    Conv1D Conv2D Conv2DTranspose Conv3D Conv3DTranspose ConvLSTM2D Convolution1D Convolution2D
    Convolution2DTranspose Convolution3D Cropping1D Cropping2D Cropping3D CuDNNGRU CuDNNLSTM Dense
    DepthwiseConv2D Dot Dropout ELU Embedding Flatten GRU GRUCell GaussianDropout GaussianNoise
    GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalAvgPool1D
    GlobalAvgPool2D GlobalAvgPool3D GlobalMaxPool1D GlobalMaxPool2D GlobalMaxPool3D
    GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D InputLayer LSTM LSTMCell Lambda
    LeakyReLU LocallyConnected1D LocallyConnected2D Masking MaxPool1D MaxPool2D MaxPool3D
    MaxPooling1D MaxPooling2D MaxPooling3D Maximum Minimum Multiply PReLU Permute RNN ReLU
    RepeatVector Reshape SeparableConv1D SeparableConv2D SeparableConvolution1D
    SeparableConvolution2D SimpleRNN SimpleRNNCell Softmax SpatialDropout1D SpatialDropout2D
    SpatialDropout3D StackedRNNCells Subtract ThresholdedReLU TimeDistributed UpSampling1D
    UpSampling2D UpSampling3D Wrapper ZeroPadding1D ZeroPadding2D ZeroPadding3D
"""
LAYER_ALIASES = {
    **dict.fromkeys(("AtrousConv1D", "AtrousConvolution1D"), "Conv1D"),
    **dict.fromkeys(("AtrousConv2D", "AtrousConvolution2D"), "Conv2D"),
    **dict.fromkeys(("Deconv2D", "Deconvolution2D"), "Conv2DTranspose"),
    **dict.fromkeys(("Deconv3D", "Deconvolution3D"), "Conv3DTranspose"),
}
MERGES = "Add Average Concatenate Dot Maximum Minimum Multiply Subtract"
_LAYER_SOURCES = (f"{_OURS}.retired", _public("layers"))
_LAYER_NAMES: dict[str, Row] = {
    **rows(f"{_OURS}.layers", f"Input Layer {LAYERS} {MERGES.lower()} {' '.join(LAYER_ALIASES)}"),
    **_K,
    **_NP,
    **_siblings("activations constraints initializers regularizers"),
    **rows(_GENERIC, "func_dump func_load has_arg"),
    **rows(f"{_OURS}.utils", "object_list_uid to_list"),
    **_SERIALIZING,
    "conv_utils": Legacy("keras.utils.conv_utils"),
    "interfaces": Legacy("keras.legacy.interfaces"),
    "deserialize": f"{_OURS}.models:model_from_config",
    "transpose_shape": f"{_OURS}.backend:transpose_shape",
    **refused("Use ConvLSTM2D.", "ConvLSTM2DCell ConvRNN2D ConvRecurrent2D"),
}
_LAYER_FILES = {
    "advanced_activations": {},
    "convolutional": {"_Conv": f"{_OURS}.layers:_Conv"},
    "convolutional_recurrent": {},
    "core": {},
    "cudnn_recurrent": {},
    "embeddings": {},
    "local": {},
    "merge": {"_Merge": f"{_OURS}.layers:_Merge"},
    "noise": {},
    "normalization": {},
    "pooling": {},
    "recurrent": {},
    "wrappers": {},
}
_INTERFACES = """
    batchnorm conv1d conv2d conv3d convlstm2d cropping2d cropping3d deconv2d dense dropout embedding
    gaussiandropout gaussiannoise global_pooling input lambda pooling1d pooling2d pooling3d prelu
    recurrent separable_conv2d spatialdropout1d spatialdropoutNd upsampling1d upsampling2d
    upsampling3d zeropadding2d zeropadding3d
"""
_LOSSES = _module(
    f"{_OURS}.objectives",
    _public("losses"),
    get=f"{_OURS}.objectives:get_loss",
    **_K,
    **_SERIALIZING,
)
_APPLICATIONS = {
    "densenet": "DenseNet121 DenseNet169 DenseNet201",
    "imagenet_utils": "",
    "inception_resnet_v2": "InceptionResNetV2",
    "inception_v3": "InceptionV3",
    "mobilenet": "MobileNet",
    "mobilenet_v2": "MobileNetV2",
    "nasnet": "NASNetLarge NASNetMobile",
    "resnet": "ResNet101 ResNet152",
    "resnet50": "ResNet50",
    "resnet_v2": "ResNet101V2 ResNet152V2 ResNet50V2",
    "vgg16": "VGG16",
    "vgg19": "VGG19",
    "xception": "Xception",
}
_UTILS = (f"{_OURS}.utils", _public("utils"))
_UTILITY_NAMES: dict[str, Row] = {
    **_SERIALIZING,
    "print_summary": f"{_SRC}.utils.layer_utils:print_summary",
    "get_source_inputs": _ENGINE["get_source_inputs"],
    **refused("Use h5py.File.", "H5Dict h5dict"),
}
_CALLBACKS = _module(
    f"{_OURS}.callbacks",
    _public("callbacks"),
    **_K,
    **_NP,
    Progbar=_public("utils.Progbar"),
    standardize_input_data=f"{_TRAINING}:standardize_input_data",
)

_KERAS = {
    "": _module(
        Legacy(_PUBLIC),
        __version__=f"{_OURS}.files.hdf5:VERSION",
        Input=_ENGINE["Input"],
        **rows(f"{_OURS}.models", "Model Sequential"),
    ),
    ".activations": _module(_public("activations"), **_K, **_SERIALIZING, Layer=_ENGINE["Layer"]),
    ".applications": _module(
        _public("applications"),
        keras_modules_injection=f"{_OURS}.utils:keras_modules_injection",
        mobilenetv2=Legacy("keras.applications.mobilenet_v2"),
        **{
            name: f"{_OURS}.applications:{file}.{name}"
            for file, names in _APPLICATIONS.items()
            for name in names.split()
        },
    ),
    **{f".applications.{x}": _module(f"{_OURS}.applications:{x}") for x in _APPLICATIONS},
    **dict.fromkeys((".backend", ".backend.common", ".backend.tensorflow_backend"), _BACKEND),
    **dict.fromkeys(
        (".callbacks", ".callbacks.callbacks", ".callbacks.tensorboard_v1"), _CALLBACKS
    ),
    ".constraints": _module(
        _public("constraints"),
        **_SERIALIZING,
        **_K,
        **_aliases("constraints", maxnorm="MaxNorm", nonneg="NonNeg", unitnorm="UnitNorm"),
    ),
    ".engine": _module(**_ENGINE),
    **{f".engine.{x}": _module(**_ENGINE, **_K) for x in ("base_layer", "input_layer", "network")},
    ".engine.saving": _module(f"{_OURS}.models", **_SAVING),
    ".engine.sequential": _module(f"{_OURS}.models"),
    ".engine.topology": _module(**_ENGINE, **_SAVING, **_K),
    ".engine.training": _module(**_ENGINE, **_K),
    ".engine.training_utils": _module(
        _TRAINING,
        **rows(f"{_OURS}.training.batches", "iter_sequence_infinite make_batches"),
        weighted_masked_objective=f"{_OURS}.training.compiling:weighted_masked_objective",
        **refused("Pass the metrics to compile.", "collect_metrics"),
        check_array_length_consistency=f"{_TRAINING}:check_array_lengths",
    ),
    ".initializers": _module(
        _public("initializers"),
        **_SERIALIZING,
        **_K,
        **_NP,
        **_aliases("initializers", one="Ones", zero="Zeros"),
    ),
    ".layers": _module(*_LAYER_SOURCES, **_LAYER_NAMES, merge=f"{_OURS}.retired:merge"),
    **{
        f".layers.{file}": _module(*_LAYER_SOURCES, **_LAYER_NAMES, **private)
        for file, private in _LAYER_FILES.items()
    },
    ".legacy": _module(),
    ".legacy.interfaces": _module(
        **rows(f"{_OURS}.spellings", "legacy_get_updates_support"),
        **refused(
            "Remove the decorator: the base classes take the old arguments.",
            "legacy_add_weight_support legacy_generator_methods_support "
            "legacy_model_constructor_support",
        ),
        **{
            f"legacy_{name}_support": f"{_OURS}.spellings:legacy_layer_support"
            for name in _INTERFACES.split()
        },
    ),
    ".legacy.layers": _module(*_LAYER_SOURCES, **_LAYER_NAMES),
    ".losses": _LOSSES,
    ".metrics": _module(
        f"{_OURS}.objectives",
        _public("metrics"),
        get=f"{_OURS}.objectives:get_metric",
        **_SERIALIZING,
        **_K,
    ),
    ".models": _module(
        f"{_OURS}.models",
        _public("models"),
        **_K,
        **rows(f"{_OURS}.layers", "Input InputLayer"),
        has_arg=_LAYER_NAMES["has_arg"],
        to_list=_LAYER_NAMES["to_list"],
        save_model=_SAVING["save_model"],
    ),
    ".objectives": _LOSSES,
    ".optimizers": _module(
        f"{_OURS}.optimizers",
        _public("optimizers"),
        **_K,
        **_SERIALIZING,
        interfaces=Legacy("keras.legacy.interfaces"),
        serialize=_SERIALIZING["serialize_keras_object"],
        tf=Legacy("tensorflow"),
    ),
    ".preprocessing": _module(_public("preprocessing")),
    ".preprocessing.image": _module(
        _public("preprocessing.image"),
        **_NP,
        apply_affine_transform=f"{_OURS}.utils:apply_affine_transform",
    ),
    ".preprocessing.sequence": _module(_public("preprocessing.sequence")),
    ".preprocessing.text": _module(
        _public("preprocessing.text"),
        **{
            name: Adapted(f"{_SRC}.preprocessing.text:{name}", {"text": "input_text"})
            for name in ("one_hot", "text_to_word_sequence")
        },
    ),
    ".regularizers": _module(_public("regularizers"), **_SERIALIZING, **_K),
    ".wrappers": _module(),
    ".wrappers.scikit_learn": _module(f"{_OURS}.scikit_learn"),
    ".utils": _module(*_UTILS, **_UTILITY_NAMES),
    ".utils.conv_utils": _module(
        f"{_SRC}.utils.conv_utils", **rows(f"{_OURS}.utils", "convert_kernel deconv_length")
    ),
    ".utils.generic_utils": _module(
        _GENERIC,
        *_UTILS,
        **_SERIALIZING,
        transpose_shape=_LAYER_NAMES["transpose_shape"],
        **rows(f"{_OURS}.utils", "object_list_uid to_list unpack_singleton"),
    ),
    **{
        f".utils.{name}": _module(*_UTILS, f"{_SRC}.utils.{name}", **_UTILITY_NAMES)
        for name in ("data_utils", "io_utils", "layer_utils", "np_utils", "vis_utils")
    },
    **{f".utils.{name}": _module(*_UTILS) for name in ("multi_gpu_utils", "training_utils")},
}

MODULES = {f"keras{path}": module for path, module in _KERAS.items()}
