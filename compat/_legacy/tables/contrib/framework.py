"""`tf.contrib.framework` and `tf.contrib.util`."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import Adapted, Legacy, Missing, Module, Row, refused, rows

_HOME = "tensorflow.contrib.framework"
_V1 = "tensorflow:compat.v1"
_P = "tensorflow.python"
_OURS = "compat._legacy.contrib.framework"
_DIRECTORY = {"checkpoint_dir": "ckpt_dir_or_file", "filepattern": "ckpt_dir_or_file"}

VARIABLES: dict[str, Row] = {
    **rows(
        "tf_slim.ops.variables",
        """VariableDeviceChooser add_model_variable assert_global_step assert_or_get_global_step
        assign_from_checkpoint assign_from_checkpoint_fn assign_from_values assign_from_values_fn
        create_global_step filter_variables get_global_step get_local_variables get_model_variables
        get_or_create_global_step get_trainable_variables get_unique_variable get_variable_full_name
        get_variables get_variables_by_name get_variables_by_suffix get_variables_to_restore
        global_variable local_variable model_variable variable""",
    ),
    **rows(
        "tf_slim.ops.arg_scope",
        """add_arg_scope arg_scope arg_scope_func_key arg_scoped_arguments current_arg_scope
        has_arg_scope""",
    ),
    **rows(_OURS, "zero_initializer"),
}

MODULES = {
    **namespace(
        "framework",
        {
            **VARIABLES,
            **rows(
                _V1,
                """TensorSpec argsort assert_same_float_dtype assert_scalar
                convert_to_tensor_or_sparse_tensor is_tensor sort""",
            ),
            **rows(
                _OURS,
                """assert_scalar_int get_placeholders py_func reduce_sum_n
                remove_squeezable_dimensions with_same_shape with_shape""",
            ),
            **{
                name: Adapted(f"{_V1}.train.{name}", _DIRECTORY)
                for name in ("init_from_checkpoint", "list_variables", "load_checkpoint")
            },
            "load_variable": Adapted(f"{_V1}.train.load_variable", _DIRECTORY),
            **rows(f"{_P}.framework.ops", "get_name_scope prepend_name_scope strip_name_scope"),
            **rows(f"{_P}.framework.smart_cond", "smart_case smart_cond smart_constant_value"),
            **rows(f"{_P}.framework.tensor", "BoundedTensorSpec"),
            **rows(f"{_P}.ops.data_flow_ops", "RecordInput"),
            **rows(
                f"{_P}.ops.init_ops",
                """convolutional_delta_orthogonal convolutional_orthogonal_1d
                convolutional_orthogonal_2d convolutional_orthogonal_3d""",
            ),
            **rows(f"{_P}.util.deprecation", "deprecated deprecated_arg_values deprecated_args"),
            **{
                name: f"{_P}.training.checkpoint_ops:_{name}"
                for name in ("load_and_remap_matrix_initializer", "load_embedding_initializer")
            },
            "get_graph_from_inputs": f"{_P}.framework.ops:_get_graph_from_inputs",
            "nest": f"{_P}.util.nest",
            **refused(
                "Use tf.train.warm_start with a VocabInfo.",
                "load_linear_multiclass_bias_initializer load_variable_slot_initializer",
            ),
            "fuse_op": Missing("Edit the GraphDef's nodes directly."),
        },
        "python.framework",
        "python.framework.checkpoint_utils",
        "python.framework.tensor_util",
    ),
    # As in 1.15, `from ...ops import arg_scope` gives the function.
    f"{_HOME}.python.ops": Module((Legacy(_HOME),), rows("tf_slim.ops.arg_scope", "arg_scope")),
    f"{_HOME}.python.ops.arg_scope": Module(("tf_slim.ops.arg_scope",)),
    f"{_HOME}.python.ops.variables": Module(("tf_slim.ops.variables",), VARIABLES),
    **namespace(
        "util",
        {
            **rows(_V1, "make_ndarray make_tensor_proto"),
            **rows(
                f"{_P}.framework.meta_graph", "ops_used_by_graph_def stripped_op_list_for_graph"
            ),
            "constant_value": f"{_V1}.get_static_value",
            "loader": Missing("Use tf.load_op_library."),
        },
    ),
}
