"""`tf.contrib.layers`."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import Legacy, Module, refused, rows

_HOME = "tensorflow.contrib.layers"
_FILES = "initializers layers normalization optimizers regularizers rev_block_lib summaries utils"

NAMES = {
    **rows(
        "tf_slim.layers",
        """GDN OPTIMIZER_CLS_NAMES OPTIMIZER_SUMMARIES RevBlock apply_regularization avg_pool2d
        avg_pool3d batch_norm bias_add conv1d conv2d conv2d_in_plane conv2d_transpose conv3d
        conv3d_transpose convolution convolution1d convolution2d convolution2d_in_plane
        convolution2d_transpose convolution3d convolution3d_transpose dense_to_sparse dropout elu
        flatten fully_connected gdn group_norm images_to_sequence instance_norm l1_l2_regularizer
        l1_regularizer l2_regularizer layer_norm legacy_fully_connected legacy_linear legacy_relu
        linear max_pool2d max_pool3d maxout one_hot_encoding optimize_loss recompute_grad relu relu6
        repeat rev_block scale_gradient separable_conv2d separable_convolution2d sequence_to_images
        softmax spatial_softmax stack sum_regularizer summarize_activation summarize_activations
        summarize_collection summarize_tensor summarize_tensors unit_norm
        variance_scaling_initializer xavier_initializer xavier_initializer_conv2d""",
    ),
    **rows(
        "compat._legacy.contrib.layers.embeddings",
        "bow_encoder embed_sequence embedding_lookup_unique safe_embedding_lookup_sparse",
    ),
    **rows(
        "compat._legacy.contrib.layers.columns",
        """bucketized_column create_feature_spec_for_parsing embedding_column
        input_from_feature_columns one_hot_column real_valued_column sparse_column_with_hash_bucket
        sparse_column_with_integerized_feature sparse_column_with_keys
        sparse_column_with_vocabulary_file weighted_sparse_column""",
    ),
    **refused(
        "Use tf.feature_column.crossed_column. It hashes differently, so train the model again.",
        "SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY crossed_column",
    ),
    **refused(
        "Use tf.feature_column.shared_embedding_columns.",
        "scattered_embedding_column shared_embedding_columns",
    ),
    **refused(
        "Use tf.feature_column.linear_model.",
        "joint_weighted_sum_from_feature_columns weighted_sum_from_feature_columns",
    ),
    **refused(
        "Use tf.io.parse_example with tf.feature_column.make_parse_example_spec.",
        """make_place_holder_tensors_for_base_features parse_feature_columns_from_examples
        parse_feature_columns_from_sequence_examples""",
    ),
    **refused(
        "Use the columns and layers of tf.feature_column.",
        """check_feature_columns infer_real_valued_columns sequence_input_from_feature_columns
        transform_features""",
    ),
    **refused("Use the heads of tf.contrib.estimator.", "multi_class_target regression_target"),
}

MODULES = {
    **namespace(
        "layers",
        {**NAMES, "summaries": "tf_slim.layers.summaries"},
        "feature_column",
        *(f"python.layers.{f}" for f in ("embedding_ops", "encoders", "feature_column")),
    ),
    f"{_HOME}.python.layers": Module(
        (Legacy(_HOME),), {name: f"tf_slim.layers.{name}" for name in _FILES.split()}
    ),
}
