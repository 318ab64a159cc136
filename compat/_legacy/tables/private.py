"""Names that moved within `tensorflow.python`, back in the modules that had them."""

from compat._legacy.tables.schema import Legacy, Module, Patch, Row, rows, same_as

_V1 = "tensorflow:compat.v1"
_P = "tensorflow.python"
_SHIMS = "compat._legacy.shims.private"
_CONTEXT = Module((f"{_P}.distribute.distribute_lib",))
_FREEZE = rows(f"{_V1}.graph_util", "convert_variables_to_constants")
_SUMMARIES = "audio histogram image scalar text"
_KERAS_COLUMNS = {
    **same_as("tensorflow.compat.v1.keras.layers", "DenseFeatures"),
    **same_as("tensorflow.compat.v1.keras.experimental", "SequenceFeatures"),
}


def _from(module: str, names: str) -> dict[str, Row]:
    return rows(f"{_P}.{module}", names)


_LOST: dict[str, dict[str, Row]] = {
    "data.ops.dataset_ops": {
        "Options": "tensorflow:data.Options",
        **{
            f"{name}Dataset": f"{_P}.data.ops.{file}_op:_{name}Dataset"
            for name, file in {
                "Concatenate": "concatenate",
                "Filter": "filter",
                "FlatMap": "flat_map",
                "Map": "map",
                "PaddedBatch": "padded_batch",
                "Range": "range",
                "Tensor": "from_tensors",
                "TensorSlice": "from_tensor_slices",
                "Zip": "zip",
            }.items()
        },
    },
    "data.ops.iterator_ops": {"IteratorV2": f"{_P}.data.ops.iterator_ops:OwnedIterator"},
    "distribute.distribute_lib": rows(f"{_V1}.distribute", "get_loss_reduction"),
    "distribute.values": {
        **_from("distribute.distribute_utils", "regroup select_replica value_container"),
        **_from("distribute.ps_values", "AggregatingVariable"),
    },
    "eager.context": {"list_devices": "compat._legacy.shims.core:list_devices"},
    "eager.function": {
        "defun": "compat._legacy.contrib.eager:defun",
        **_from("eager.def_function", "Function"),
    },
    "eager.tape": _from("eager.record", "could_possibly_record record_operation stop_recording"),
    "feature_column.feature_column_lib": _KERAS_COLUMNS,
    "feature_column.feature_column_v2": {
        **_KERAS_COLUMNS,
        **_from("feature_column.feature_column_v2_types", "FeatureColumn"),
    },
    "feature_column.sequence_feature_column": _KERAS_COLUMNS,
    "framework.graph_util": _FREEZE,
    "framework.graph_util_impl": _FREEZE,
    "framework.op_def_registry": rows(_SHIMS, "get_registered_ops"),
    "framework.ops": {
        **rows(
            _V1,
            "IndexedSlices Tensor convert_to_tensor_or_indexed_slices disable_tensor_equality "
            "enable_tensor_equality register_tensor_conversion_function",
        ),
        **_from(
            "framework.indexed_slices",
            "IndexedSlicesValue convert_n_to_tensor_or_indexed_slices "
            "internal_convert_n_to_tensor_or_indexed_slices "
            "internal_convert_to_tensor_or_indexed_slices",
        ),
        **_from("framework.stack", "default_session"),
        **_from("framework.tensor_conversion", "convert_to_tensor_v2"),
        **rows(_SHIMS, "register_dense_tensor_like_type"),
        "_TensorLike": f"{_P}.types.internal:NativeObject",
    },
    "framework.tensor_shape": rows(_SHIMS, "matrix scalar vector"),
    "framework.tensor_util": _from("ops.shape_util", "maybe_set_static_shape shape_tensor"),
    "ops.array_ops": rows(_V1, "stack unstack"),
    "ops.control_flow_ops": {
        **rows(_V1, "Assert case cond switch_case while_loop"),
        **_from("ops.control_flow_case", "_case_helper"),
        **_from("ops.while_loop", "while_loop_v2"),
    },
    "ops.custom_gradient": _from("ops.handle_data_util", "copy_handle_data"),
    "ops.gradients_util": _from("eager.backprop_util", "IsTrainable"),
    "ops.linalg.linear_operator_util": {
        "cholesky_solve_with_broadcast": f"{_V1}.linalg.cholesky_solve",
        "matrix_triangular_solve_with_broadcast": f"{_V1}.linalg.triangular_solve",
    },
    "ops.math_ops": rows(f"{_V1}.math", "bessel_i0e bessel_i1e bincount"),
    "ops.nn": rows(
        f"{_V1}.nn",
        "bidirectional_dynamic_rnn dynamic_rnn raw_rnn static_rnn static_state_saving_rnn",
    ),
    "ops.nn_impl": rows(f"{_V1}.nn", "compute_average_loss scale_regularization_loss"),
    "ops.random_ops": rows(_V1, "random_crop"),
    "ops.resource_variable_ops": _from("ops.ref_variable", "_from_proto_fn _to_proto_fn"),
    "ops.variable_scope": {
        "variable": f"{_V1}.Variable",
        **rows(
            _V1, "disable_resource_variables enable_resource_variables resource_variables_enabled"
        ),
        **_from("ops.ref_variable", "default_variable_creator"),
    },
    "ops.variables": {
        "VariableV1": f"{_V1}.Variable",
        **rows(_V1, "is_variable_initialized"),
        **_from("ops.ref_variable", "RefVariable"),
    },
    "pywrap_tensorflow": {
        **rows(f"{_V1}.train", "NewCheckpointReader"),
        **_from("client._pywrap_events_writer", "EventsWriter"),
        **_from("pywrap_tfe", "TFE_Py_FastPathExecute"),
        **_from(
            "client.pywrap_tf_session",
            "TF_GetAllOpList TF_GetBuffer TF_TryEvaluateConstant_wrapper",
        ),
    },
    "saved_model.utils_impl": _from(
        "saved_model.path_helpers",
        "get_assets_dir get_or_create_assets_dir get_or_create_variables_dir get_variables_dir "
        "get_variables_path",
    ),
    "tpu.tpu": _from("tpu.tpu_replication", "_TPU_REPLICATE_ATTR outside_compilation"),
    "util.nest": {
        "is_sequence": "tensorflow:nest.is_nested",
        "is_sequence_or_composite": f"{_P}.util.nest:is_nested_or_composite",
    },
    "util.tf_export": rows(_SHIMS, "estimator_export"),
}

_MOVED = {
    "autograph.core.naming": "autograph.pyct.naming",
    "autograph.pyct.compiler": "autograph.pyct.loader",
    "ops.rnn_cell_wrapper_impl": "keras.layers.legacy_rnn.rnn_cell_wrapper_impl",
    "training.training_ops": "ops.gen_training_ops",
    "training.saving.functional_saver": "checkpoint.functional_saver",
    "training.tracking.base": "trackable.base",
    "training.tracking.data_structures": "trackable.data_structures",
    "training.tracking.graph_view": "checkpoint.graph_view",
    "training.tracking.layer_utils": "trackable.layer_utils",
    "training.tracking.python_state": "trackable.python_state",
    "training.tracking.util": "checkpoint.checkpoint",
    "util.deprecation_wrapper": "util.module_wrapper",
}

MODULES = {
    "tensorflow.tools.graph_transforms": Module(
        advice="Use tensorflow.python.tools.optimize_for_inference_lib."
    ),
    **{f"{_P}.{old}": Module((f"{_P}.{new}",)) for old, new in _MOVED.items()},
    f"{_P}.distribute.distribution_strategy_context": _CONTEXT,
    f"{_P}.feature_column.dense_features": Module(names=_KERAS_COLUMNS),
    f"{_P}.training.distribution_strategy_context": _CONTEXT,
    f"{_P}.training.tracking": Module(),
    f"{_P}.training.tracking.tracking": Module(
        tuple(f"{_P}.trackable.{name}" for name in ("autotrackable", "resource", "asset")),
        {"TrackableAsset": f"{_P}.trackable.asset:Asset"},
    ),
    **{
        f"{_P}.tpu.{name}": Module((Legacy(f"tensorflow_estimator.python.estimator.tpu.{name}"),))
        for name in ("tpu_config", "tpu_estimator")
    },
}

PATCHES = [
    # 1.15 brought along a gast that had these. TensorFlow must load before they appear.
    Patch(
        "gast",
        dict.fromkeys(("Bytes", "Ellipsis", "NameConstant", "Num", "Str"), "gast:Constant"),
        api=1,
    ),
    Patch(
        "tensorboard.summary",
        rows(
            "tensorboard.summary.v1",
            """audio_pb custom_scalar custom_scalar_pb histogram_pb image_pb pr_curve pr_curve_pb
            pr_curve_raw_data_op pr_curve_raw_data_pb pr_curve_streaming_op
            scalar_pb text_pb""",
        ),
        dict.fromkeys(_SUMMARIES.split(), f"{_SHIMS}:first_summary_version"),
        api=1,
    ),
    Patch(
        "tensorflow:Operation",
        rows(f"{_SHIMS}:OP_FIELDS", "_control_inputs _graph _inputs _outputs"),
        api=1,
    ),
    *(Patch(f"{_P}.{module}", names) for module, names in _LOST.items()),
    Patch(
        f"{_P}.framework.ops",
        wrap={"is_dense_tensor_like": f"{_SHIMS}:with_registered_types"},
        api=1,
    ),
]
