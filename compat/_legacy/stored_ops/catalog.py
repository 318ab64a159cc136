"""The ops that TensorFlow no longer registers, and what stands in for each."""

from dataclasses import dataclass

_IMAGES = "compat._legacy.stored_ops.images"
_NUMERIC = "compat._legacy.stored_ops.numeric"
_CROSS = "compat._legacy.stored_ops.crosses:cross"
_CROSS_INPUTS = "N*int64 sparse_types N*int64 dense_types"
_CROSS_OUTPUTS = "output_indices output_values output_shape"
ADDONS = "Addons>"


@dataclass(frozen=True)
class StandIn:
    """How to compute an op from core ops.

    Attributes:
        function: Its `module:name`. It takes the inputs by position and attributes by keyword.
        inputs: The spaced types of the inputs: a dtype's name, an attribute that holds one or a
            list of them, or `N*dtype` for as many as attribute `N` says.
        outputs: The spaced names of the outputs, where there are several.
    """

    function: str
    inputs: str
    outputs: str = ""


_IN_BOTH = {
    "AdjustHsvInYiq": StandIn(f"{_IMAGES}:adjust_hsv_in_yiq", "T float32 float32 float32"),
    "GatherTree": StandIn(f"{_NUMERIC}:gather_tree", "T T int32 T"),
    "ImageConnectedComponents": StandIn(f"{_IMAGES}:label_components", "dtype"),
    "ImageProjectiveTransform": StandIn(f"{_IMAGES}:project", "dtype float32"),
    "Resampler": StandIn(f"{_IMAGES}:resampler", "T T"),
    "ResamplerGrad": StandIn(f"{_IMAGES}:resampler_gradients", "T T T", "grad_data grad_warp"),
}

STAND_INS = {
    **_IN_BOTH,
    **{f"{ADDONS}{name}": stand_in for name, stand_in in _IN_BOTH.items()},
    "BipartiteMatch": StandIn(
        f"{_NUMERIC}:bipartite_match",
        "float32 float32",
        "row_to_col_match_indices col_to_row_match_indices",
    ),
    "SparseFeatureCross": StandIn(_CROSS, _CROSS_INPUTS, _CROSS_OUTPUTS),
    "SparseFeatureCrossV2": StandIn(_CROSS, _CROSS_INPUTS, _CROSS_OUTPUTS),
    f"{ADDONS}ImageProjectiveTransformV2": StandIn(f"{_IMAGES}:project", "dtype float32 int32"),
    **{
        f"{ADDONS}{name}": StandIn(f"{_NUMERIC}:{name.lower()}", "T")
        for name in ("Gelu", "Hardshrink", "Lisht", "Mish", "Softshrink", "Tanhshrink")
    },
}

# Ops of `tf.contrib` without a stand-in, by how their names start.
_LOST = """Bigtable BytesInUse BytesLimit CreateFertileStats CreateTree DecisionTree DecodeAudio
    DecodeLibsvm DecodeVideo EncodeAudio FertileStats FusedConv2DBiasActivation GradientTrees
    HyperplaneLSHProbes IgniteDataset KafkaDataset KinesisDataset MaskedMatmul MaxBytesInUse
    ObtainNext PeriodicResample Quantile ReduceSlice SequenceFileDataset SingleImageRandomDot
    SkipGramGenerateCandidates StatsAccumulator Tree WALS ZeroInitializer ZeroVarInitializer"""
LOST = tuple(_LOST.split())
