"""The small namespaces of `tf.contrib`."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import Legacy, Module, refused, rows, same_as

_V1 = "tensorflow:compat.v1"
_P = "tensorflow.python"
_EDITOR = "compat._legacy.contrib.graph_editor"
_STAND_INS = "compat._legacy.stored_ops"
_KERAS = """activations applications backend callbacks constraints datasets initializers layers
    losses metrics models optimizers preprocessing regularizers utils"""

MODULES = {
    **namespace(
        "predictor",
        rows("compat._legacy.contrib.predictor", "from_estimator from_saved_model")
        | refused("Use from_estimator with a tf.estimator.Estimator.", "from_contrib_estimator"),
        "predictor_factories",
    ),
    **namespace(
        "autograph",
        rows(f"{_V1}.autograph", "to_code to_graph")
        | rows(f"{_P}.autograph.impl.api", "convert do_not_convert"),
    ),
    **namespace("compiler", {name: f"{_P}.compiler.xla.{name}" for name in ("jit", "xla")}),
    **namespace(
        "feature_column",
        rows(
            f"{_V1}.feature_column",
            """sequence_categorical_column_with_hash_bucket
            sequence_categorical_column_with_identity
            sequence_categorical_column_with_vocabulary_file
            sequence_categorical_column_with_vocabulary_list sequence_numeric_column""",
        )
        | rows("compat._legacy.contrib.layers.columns", "sequence_input_layer"),
    ),
    "tensorflow.contrib.graph_editor": Module(
        names={
            **rows(f"{_EDITOR}.copying", "copy copy_with_input_replacements graph_replace"),
            **rows(
                f"{_EDITOR}.rewiring",
                """add_control_inputs connect remove_control_inputs reroute_inputs reroute_outputs
                reroute_ts swap_inputs swap_outputs swap_ts""",
            ),
            **rows(
                f"{_EDITOR}.selection",
                """SubGraphView filter_ops filter_ops_from_regex filter_ts filter_ts_from_regex
                get_consuming_ops get_generating_ops get_name_scope_ops get_tensors make_list_of_op
                make_list_of_t make_view make_view_from_scope select_ops select_ts""",
            ),
            **rows(f"{_EDITOR}.walks", "get_backward_walk_ops get_forward_walk_ops"),
            "sgv": f"{_EDITOR}.selection:make_view",
            "sgv_scope": f"{_EDITOR}.selection:make_view_from_scope",
        },
        advice="Use graph_replace or reroute_ts.",
    ),
    **namespace(
        "image",
        rows(
            "compat._legacy.contrib.image",
            """angles_to_projective_transforms compose_transforms flat_transforms_to_matrices
            matrices_to_flat_transforms rotate transform translate
            translations_to_projective_transforms""",
        )
        | rows(f"{_STAND_INS}.images", "adjust_hsv_in_yiq connected_components")
        | rows(f"{_STAND_INS}.numeric", "bipartite_match"),
        "python.ops.image_ops",
        "python.ops.distort_image_ops",
    ),
    **namespace("keras", same_as("tensorflow.compat.v1.keras", _KERAS)),
    "tensorflow.contrib.keras.api.keras": Module((Legacy("tensorflow.compat.v1.keras"),)),
    **namespace("memory_stats", rows("compat._legacy.contrib.memory", "BytesInUse MaxBytesInUse")),
    **namespace(
        "mixed_precision",
        rows(
            "compat._legacy.contrib.mixed_precision",
            """ExponentialUpdateLossScaleManager FixedLossScaleManager LossScaleManager
        LossScaleOptimizer""",
        ),
    ),
    **namespace("nn", rows(f"{_P}.ops.nn_ops", "conv1d_transpose nth_element")),
    **namespace("resampler", rows(f"{_STAND_INS}.images", "resampler"), "python.ops.resampler_ops"),
    **namespace(
        "signal",
        rows(
            f"{_V1}.signal",
            """frame hamming_window hann_window inverse_stft inverse_stft_window_fn
            linear_to_mel_weight_matrix mfccs_from_log_mel_spectrograms overlap_and_add stft""",
        ),
    ),
    **namespace("staging", rows(f"{_P}.ops.data_flow_ops", "StagingArea")),
    **namespace(
        "stateless",
        rows(
            f"{_P}.ops.stateless_random_ops",
            """stateless_multinomial stateless_random_normal stateless_random_uniform
            stateless_truncated_normal""",
        ),
    ),
    **namespace("tensorboard.plugins", {"projector": "tensorboard.plugins.projector"}),
}
