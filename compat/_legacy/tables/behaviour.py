"""Where TensorFlow has kept a name and changed what it accepts, builds or knows."""

from compat._legacy.tables.schema import Patch

_P = "tensorflow.python"
_KERAS = "tf_keras.src"
_SHIMS = "compat._legacy.shims.behaviour"
_GRAPHS = "compat.runtime.internals.patches.graph_mode"
_PROTOS = f"{_SHIMS}.protos"
_DIMENSION = f"{_P}.framework.tensor_shape:Dimension"

# The messages that programs fill in themselves. Those that ops are built from are left fast.
_MESSAGES = """ConfigProto Event GPUOptions GraphOptions OptimizerOptions RunOptions Summary.Audio
    Summary.Image train.Example train.Feature train.Features train.Int64List"""

_API_1 = {
    _DIMENSION: {"__init__": f"{_SHIMS}.sizes:from_any_whole_number"},
    "tensorflow:TensorShape": {"__init__": f"{_SHIMS}.sizes:not_from_text"},
    "tensorflow:Graph": {"prevent_feeding": f"{_GRAPHS}:sparing_declared_shapes"},
    f"{_P}.framework.ops": dict.fromkeys(
        ("enable_eager_execution_internal", "disable_eager_execution"),
        f"{_GRAPHS}:switching_outermost_mode",
    ),
    f"{_P}.ops.variable_scope:_VariableStore": {
        "_get_single_variable": f"{_GRAPHS}:regularizing_once"
    },
    f"{_P}.ops.array_ops": {"sparse_placeholder": f"{_SHIMS}.shapes:sparse_placeholder"},
    f"{_P}.ops.gen_nn_ops": {"conv2d_backprop_input": f"{_SHIMS}.shapes:transposed_convolution"},
    f"{_P}.ops.math_ops": {"linspace_nd": f"{_SHIMS}.shapes:linspace"},
    f"{_P}.ops.image_ops_impl": {
        **dict.fromkeys(
            ("_flip", "_random_flip", "rot90", "transpose"), f"{_SHIMS}.shapes:one_image"
        ),
        "non_max_suppression_padded": f"{_SHIMS}.shapes:padded_suppression",
    },
    f"{_KERAS}.engine.base_layer:Layer": {"__init__": f"{_SHIMS}.layers:any_truth_for_trainable"},
    f"{_KERAS}.layers.regularization.dropout:Dropout": {
        "__init__": f"{_SHIMS}.layers:any_dropout_rate"
    },
    f"{_KERAS}.layers.reshaping.repeat_vector:RepeatVector": {
        "__init__": f"{_SHIMS}.layers:any_count_of_repeats"
    },
    f"{_KERAS}.layers.reshaping.reshape:Reshape": {
        "compute_output_shape": f"{_SHIMS}.layers:reshaping_any_rank"
    },
    f"{_KERAS}.regularizers": {"_check_penalty_number": f"{_SHIMS}.layers:numpy_penalty"},
}

PATCHES = [
    Patch(
        f"{_P}.client.device_lib",
        wrap={"list_local_devices": "compat.runtime.internals.gpus:listing_without_taking"},
    ),
    Patch(_DIMENSION, wrap={"__init__": f"{_SHIMS}.sizes:from_boolean"}),
    Patch(f"{_P}.framework.registry:Registry", wrap={"lookup": f"{_SHIMS}.gradients:registered"}),
    *(
        Patch(
            f"tensorflow:compat.v1.{message}",
            wrap={"__init__": f"{_PROTOS}:constructor", "__setattr__": f"{_PROTOS}:assignment"},
        )
        for message in _MESSAGES.split()
    ),
    # These wait for the patches above, which load their module.
    Patch(
        f"{_PROTOS}:RepeatedField",
        wrap={
            "append": f"{_PROTOS}:append",
            "extend": f"{_PROTOS}:extend",
            "__setitem__": f"{_PROTOS}:set_item",
        },
    ),
    Patch(f"{_PROTOS}:MapField", wrap={"__setitem__": f"{_PROTOS}:set_item"}),
    *(Patch(owner, wrap=wrap, api=1) for owner, wrap in _API_1.items()),
]
