"""The functions whose op counts, and so the seeds of later random ops, differ from 1.15's."""

from compat._legacy.tables.schema import Patch

_COUNTED = {
    "tensorflow.python.framework.random_seed": {"get_seed": "get_seed"},
    "tensorflow:compat.v1.data.Dataset": {"make_initializable_iterator": "initializable_iterator"},
    "tensorflow.python.ops.embedding_ops": {"embedding_lookup_sparse_impl": "sparse_lookup"},
    "tensorflow.python.ops.array_ops": {
        "split": "split",
        "one_hot": "one_hot",
        "ones": "filled",
        "zeros": "filled",
        **{name: name for name in ("matrix_diag", "matrix_diag_part", "matrix_set_diag")},
    },
    "tensorflow.python.feature_column.feature_column_v2:IdentityCategoricalColumn": {
        "_transform_input_tensor": "identity_ids"
    },
    "tensorflow.python.ops.clip_ops": {"clip_by_global_norm": "clip_by_global_norm"},
    "tensorflow.python.ops.gradients_util": {"_MaybeCompile": "gradient"},
    "tensorflow.python.ops.image_ops_impl": {
        "per_image_standardization": "per_image_standardization"
    },
    "tensorflow.python.ops.resource_variable_ops:BaseResourceVariable": {
        "sparse_read": "sparse_read"
    },
    "tensorflow.python.ops.special_math_ops": {"einsum": "einsum"},
    "tensorflow.python.ops.math_ops": {
        "tensordot": "tensordot",
        "_ReductionDims": "reduction_axes",
    },
    "tensorflow.python.ops.nn_impl": {"fused_batch_norm": "fused_batch_norm"},
    "tensorflow.python.ops.nn_ops": {"_dropout": "dropout"},
    "tensorflow.python.ops.random_ops": {"random_uniform": "random_uniform"},
    "tensorflow.python.ops.tensor_array_ops:_GraphTensorArray": {"stack": "tensor_array_stack"},
    "tf_keras.src.layers.convolutional.base_conv:Conv": {"build": "convolution_build"},
    "tf_keras.src.layers.convolutional.conv2d_transpose:Conv2DTranspose": {
        "call": "transposed_convolution"
    },
    "tf_keras.src.layers.reshaping.flatten:Flatten": {"call": "flatten"},
    # TensorFlow's own copy of Keras, on which tf-slim builds.
    "tensorflow.python.keras.layers.convolutional:Conv": {"build": "convolution_build"},
    "tensorflow.python.keras.layers.core:Flatten": {"call": "flatten"},
}

_CANNED = {
    "compat.estimator.canned.columns:Reader": {"dense": "dense_column"},
    "compat.estimator.canned.networks": {
        "summarize_activations": "activation_summaries",
        "_normalized": "normalization",
    },
}

PATCHES = [
    Patch(
        owner,
        wrap={name: f"compat._legacy.shims.{home}:{fix}" for name, fix in fixes.items()},
        api=1,
    )
    for home, owners in (("seeds", _COUNTED), ("behaviour.canned_counts", _CANNED))
    for owner, fixes in owners.items()
]
