"""`tf.contrib.rnn`, `seq2seq`, `legacy_seq2seq`, `crf` and `cudnn_rnn`, with their import paths."""

from collections.abc import Mapping

from compat._legacy.tables.schema import Module, Row, Value, refused, same_as

Rows = dict[str, Row]

_INTERNALS = "compat.runtime.internals.sequence"


def written(module: str, names: str = "", *, private: str = "") -> Rows:
    """Returns rows for names in `compat._legacy.contrib`. A `private` name had an underscore."""
    path = f"compat._legacy.contrib.{module}"
    return {
        **{name: f"{path}:{name}" for name in names.split()},
        **{f"_{name}": f"{path}:{name}" for name in private.split()},
    }


def namespace(
    name: str,
    files: Mapping[str, Rows],
    advice: str,
    *,
    hidden: Mapping[str, Rows] | None = None,
    public: Rows | None = None,
) -> dict[str, Module]:
    """Declares `tf.contrib.NAME` and the modules under its `python` package.

    Args:
        name: The namespace.
        files: The rows of each module, by its path under `python`. The namespace offers them too.
        advice: The way out for any other name.
        hidden: Rows that only the module offers.
        public: Rows that only the namespace offers.
    """
    root, hidden = f"tensorflow.contrib.{name}", hidden or {}
    offered = {key: row for rows in files.values() for key, row in rows.items() if key[0] != "_"}
    modules = {root: Module(names={**offered, **(public or {})}, advice=advice)}
    modules[f"{root}.python"] = Module(advice=advice)
    for path in (*files, *hidden):
        rows = {**files.get(path, {}), **hidden.get(path, {})}
        modules[f"{root}.python.{path}"] = Module(names=rows, advice=advice)
        if "." in path:
            modules.setdefault(f"{root}.python.{path.rpartition('.')[0]}", Module(advice=advice))
    return modules


_CORE_CELLS = same_as(
    "tensorflow.compat.v1.nn.rnn_cell",
    "BasicLSTMCell BasicRNNCell DeviceWrapper DropoutWrapper GRUCell LSTMCell LSTMStateTuple "
    "MultiRNNCell RNNCell ResidualWrapper",
)
_LAYER_CELL: Rows = {"LayerRNNCell": f"{_INTERNALS}:LayerRNNCell"}
_TRANSPOSE: Rows = {"_transpose_batch_time": f"{_INTERNALS}:transpose_batch_time"}
_ZERO_STATE: Rows = {"_zero_state_tensors": f"{_INTERNALS}:zero_state_tensors"}

_RNN = namespace(
    "rnn",
    {
        "ops.core_rnn_cell": {
            **written(
                "rnn.wrappers", "EmbeddingWrapper InputProjectionWrapper OutputProjectionWrapper"
            ),
            **written("rnn.linear", private="Linear linear"),
            "RNNCell": _CORE_CELLS["RNNCell"],
            "_BIAS_VARIABLE_NAME": Value("bias"),
            "_WEIGHTS_VARIABLE_NAME": Value("kernel"),
        },
        "ops.fused_rnn_cell": written(
            "rnn.fused", "FusedRNNCell FusedRNNCellAdaptor TimeReversedFusedRNN"
        ),
        "ops.gru_ops": written("rnn.block", "GRUBlockCell GRUBlockCellV2"),
        "ops.lstm_ops": {
            **written("rnn.block", "LSTMBlockCell"),
            **written("rnn.fused", "LSTMBlockFusedCell LSTMBlockWrapper"),
        },
        "ops.rnn": written(
            "rnn.stacking", "stack_bidirectional_dynamic_rnn stack_bidirectional_rnn"
        ),
        "ops.rnn_cell": {
            **written("rnn.wrappers", "AttentionCellWrapper CompiledWrapper HighwayWrapper"),
            **written("rnn.normalized", "CoupledInputForgetGateLSTMCell LayerNormBasicLSTMCell"),
            **written(
                "rnn.lstms",
                "Conv1DLSTMCell Conv2DLSTMCell Conv3DLSTMCell ConvLSTMCell GLSTMCell NASCell "
                "PhasedLSTMCell",
            ),
            **written(
                "rnn.light",
                "IndRNNCell IndyGRUCell IndyLSTMCell IntersectionRNNCell SRUCell UGRNNCell",
            ),
            **written("rnn.linear", private="Linear"),
            **written("rnn.spectral", "BidirectionalGridLSTMCell GridLSTMCell TimeFreqLSTMCell"),
        },
    },
    "Subclass tf.nn.rnn_cell.RNNCell, or use a cell of tf.keras.layers.",
    hidden={
        "ops.lstm_ops": _LAYER_CELL,
        "ops.gru_ops": _LAYER_CELL,
        "ops.rnn_cell": refused(
            "Use tf.contrib.rnn.LayerNormBasicLSTMCell.", "LayerNormLSTMCell WeightNormLSTMCell"
        ),
    },
    public={
        **_CORE_CELLS,
        **_LAYER_CELL,
        **same_as(
            "tensorflow.compat.v1.nn", "static_bidirectional_rnn static_rnn static_state_saving_rnn"
        ),
        "best_effort_input_batch_size": "tensorflow.python.ops.rnn:_best_effort_input_batch_size",
        "transpose_batch_time": f"{_INTERNALS}:transpose_batch_time",
    },
)

_SEQ2SEQ = namespace(
    "seq2seq",
    {
        "ops.attention_wrapper": {
            **written(
                "seq2seq.attention",
                "AttentionMechanism BahdanauAttention LuongAttention hardmax",
                private="BaseAttentionMechanism bahdanau_score luong_score maybe_mask_score "
                "prepare_memory",
            ),
            **written(
                "seq2seq.monotonic",
                "BahdanauMonotonicAttention LuongMonotonicAttention monotonic_attention "
                "safe_cumprod",
                private="BaseMonotonicAttentionMechanism monotonic_probability_fn",
            ),
            **written(
                "seq2seq.wrapper",
                "AttentionWrapper AttentionWrapperState",
                private="compute_attention",
            ),
            **_ZERO_STATE,
        },
        "ops.basic_decoder": written("seq2seq.decoding", "BasicDecoder BasicDecoderOutput"),
        "ops.beam_search_decoder": {
            **written(
                "seq2seq.beam_search",
                "BeamSearchDecoder BeamSearchDecoderOutput BeamSearchDecoderState "
                "FinalBeamSearchDecoderOutput",
                private="beam_search_step length_penalty mask_probs",
            ),
            **written("seq2seq.beams", "tile_batch"),
        },
        "ops.beam_search_ops": written("seq2seq.beams", "gather_tree"),
        "ops.decoder": {
            **written("seq2seq.decoding", "Decoder dynamic_decode", private="create_zero_outputs"),
            **_TRANSPOSE,
            **_ZERO_STATE,
        },
        "ops.helper": {
            **written(
                "seq2seq.helpers",
                "CustomHelper GreedyEmbeddingHelper Helper InferenceHelper SampleEmbeddingHelper",
                private="unstack_ta",
            ),
            **written(
                "seq2seq.teachers",
                "ScheduledEmbeddingTrainingHelper ScheduledOutputTrainingHelper TrainingHelper",
            ),
            **_TRANSPOSE,
        },
        "ops.loss": written("seq2seq.loss", "sequence_loss"),
    },
    "Use the public classes of tf.contrib.seq2seq, which can be subclassed.",
    hidden={
        "ops.beam_search_decoder": written("seq2seq.beams", "gather_tree_from_array"),
        "ops.helper": written("seq2seq.helpers", "bernoulli_sample categorical_sample"),
    },
)

_LEGACY_SEQ2SEQ = namespace(
    "legacy_seq2seq",
    {
        "ops.seq2seq": {
            **written(
                "legacy_seq2seq.decoders",
                "attention_decoder embedding_attention_decoder embedding_rnn_decoder rnn_decoder",
                private="extract_argmax_and_embed",
            ),
            **written(
                "legacy_seq2seq.models",
                "basic_rnn_seq2seq embedding_attention_seq2seq embedding_rnn_seq2seq "
                "embedding_tied_rnn_seq2seq one2many_rnn_seq2seq tied_rnn_seq2seq",
            ),
            **written(
                "legacy_seq2seq.losses", "model_with_buckets sequence_loss sequence_loss_by_example"
            ),
        }
    },
    "Use tf.contrib.seq2seq.",
    hidden={"ops.seq2seq": written("rnn.linear", "Linear")},
)

_CRF = namespace(
    "crf",
    {
        "ops.crf": written(
            "crf",
            "CrfDecodeBackwardRnnCell CrfDecodeForwardRnnCell CrfForwardRnnCell crf_binary_score "
            "crf_decode crf_log_likelihood crf_log_norm crf_multitag_sequence_score "
            "crf_sequence_score crf_unary_score viterbi_decode",
        )
    },
    "Use crf_log_likelihood and crf_decode of tf.contrib.crf.",
)

_CUDNN_LAYERS = written("cudnn_rnn.layers", "CudnnGRU CudnnLSTM CudnnRNNRelu CudnnRNNTanh")
_CUDNN_CELLS = written("cudnn_rnn.cells", "CudnnCompatibleGRUCell CudnnCompatibleLSTMCell")
_CUDNN_OPTIONS: Rows = {
    "CUDNN_RNN_UNIDIRECTION": Value("unidirectional"),
    "CUDNN_RNN_BIDIRECTION": Value("bidirectional"),
    "CUDNN_INPUT_LINEAR_MODE": Value("linear_input"),
}
_NO_BUFFER = (
    "Use a layer such as tf.contrib.cudnn_rnn.CudnnLSTM, whose weights are ordinary variables "
    "under the names that its checkpoints have always had."
)

_CUDNN = namespace(
    "cudnn_rnn",
    {
        "layers.cudnn_rnn": _CUDNN_LAYERS,
        "ops.cudnn_rnn_ops": {
            **_CUDNN_CELLS,
            **refused(
                _NO_BUFFER,
                "CudnnGRUSaveable CudnnLSTMSaveable CudnnRNNReluSaveable CudnnRNNTanhSaveable "
                "CudnnParamsFormatConverterGRU CudnnParamsFormatConverterLSTM "
                "CudnnParamsFormatConverterRelu CudnnParamsFormatConverterTanh",
            ),
        },
    },
    _NO_BUFFER,
    hidden={
        "layers": {**_CUDNN_LAYERS, **_CUDNN_CELLS},
        "layers.cudnn_rnn": _CUDNN_OPTIONS,
        "ops.cudnn_rnn_ops": _CUDNN_OPTIONS,
    },
)

MODULES = {**_RNN, **_SEQ2SEQ, **_LEGACY_SEQ2SEQ, **_CRF, **_CUDNN}
