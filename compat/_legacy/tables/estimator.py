"""`tf.estimator` in both versions, `tf.contrib.estimator`, and the files that they came from."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.contrib.tpu import NO_TPU
from compat._legacy.tables.schema import Legacy, Module, Patch, Row, Value, refused, rows, same_as

_V1 = "tensorflow.compat.v1.estimator"
_V2 = "tensorflow.compat.v2.estimator"
_OURS = "compat.estimator"
_SHIMS = "compat._legacy.shims.estimator"
_INNER = "compat._legacy.estimator_files"
_FILES_HOME = "tensorflow_estimator.python.estimator"
_PRIVATE = "It was private to Estimator. Use the public names of tf.estimator."
_HEADS = f"{_OURS}.heads.single"
_SERVING_KEYS = {"CLASSIFY": "classification", "PREDICT": "predict", "REGRESS": "regression"}
_LONE_KEYS = {"FEATURE": "feature", "LABEL": "label", "RECEIVER": "input"}
_EXPORT = "tensorflow.python.saved_model.model_utils"


def _both(names: str) -> dict[str, Row]:
    """`Name` was 1.15's class and `NameV2` 2.15's."""
    second = {f"{name}V2": Legacy(f"{_V2}.{name}") for name in names.split()}
    return {**same_as(_V1, names), **second}


def _models(family: str) -> dict[str, Row]:
    return _both(f"{family}Classifier {family}Estimator {family}Regressor")


_HEAD_HELPERS = rows(
    "compat._legacy.shims.heads",
    """all_class_ids all_classes call_loss_fn check_dense_labels_match_logits_and_reshape
    check_logits_final_dim classification_output create_eval_metrics_tuple
    get_weights_and_check_match_logits""",
)
_OUTPUTS = rows(
    f"{_EXPORT}.export_output",
    """ClassificationOutput EvalOutput ExportOutput PredictOutput RegressionOutput TrainOutput""",
)
_RECEIVERS = {
    **same_as(
        f"{_V1}.export",
        """ServingInputReceiver TensorServingInputReceiver build_parsing_serving_input_receiver_fn
        build_raw_serving_input_receiver_fn""",
    ),
    **rows(
        f"{_OURS}.export.receivers",
        "SupervisedInputReceiver build_raw_supervised_input_receiver_fn",
    ),
    **rows(
        f"{_INNER}.exports",
        """UnsupervisedInputReceiver _SINGLE_TENSOR_DEFAULT_NAMES
        build_supervised_input_receiver_fn_from_input_fn wrap_and_check_input_tensors""",
    ),
    **{f"_SINGLE_{kind}_DEFAULT_NAME": Value(name) for kind, name in _LONE_KEYS.items()},
    **rows(
        f"{_EXPORT}.export_utils",
        "build_all_signature_defs get_temp_export_dir get_timestamped_export_dir",
    ),
}
_EARLY_STOPPING = rows(
    f"{_OURS}.jobs.early_stopping",
    """make_early_stopping_hook read_eval_metrics stop_if_higher_hook stop_if_lower_hook
    stop_if_no_decrease_hook stop_if_no_increase_hook""",
)
_IN_MEMORY = same_as(
    f"{_V1}.experimental", "InMemoryEvaluatorHook make_stop_at_checkpoint_step_hook"
)

_FILES: dict[str, dict[str, Row]] = {
    "canned.baseline": _models("Baseline"),
    "canned.dnn": {
        **_models("DNN"),
        **same_as(f"{_V1}.experimental", "dnn_logit_fn_builder"),
        **rows(f"{_INNER}.canned", "_dnn_model_fn"),
        "_LEARNING_RATE": f"{_OURS}.canned.dnn:_V1_LEARNING_RATE",
        "_add_hidden_layer_summary": f"{_OURS}.canned.networks:summarize_activations",
        "_dnn_logit_fn_builder": Legacy(f"{_V1}.experimental.dnn_logit_fn_builder"),
    },
    "canned.dnn_linear_combined": {
        **_models("DNNLinearCombined"),
        **rows(f"{_INNER}.canned", "_dnn_linear_combined_model_fn"),
        "_DNN_LEARNING_RATE": f"{_OURS}.canned.combined:_DEEP_RATE",
        "_LINEAR_LEARNING_RATE": f"{_OURS}.canned.combined:_WIDE_RATE",
        "_add_layer_summary": f"{_OURS}.canned.networks:summarize_activations",
    },
    "canned.head": {
        **rows(
            f"{_OURS}.heads.v1",
            """LossSpec _CLASSIFY_SERVING_KEY _DEFAULT_SERVING_KEY _Head _PREDICT_SERVING_KEY
            _REGRESS_SERVING_KEY _binary_logistic_head_with_sigmoid_cross_entropy_loss
            _binary_logistic_or_multi_class_head _multi_class_head_with_softmax_cross_entropy_loss
            _regression_head _summary_key""",
        ),
        **{f"_{name}": row for name, row in _HEAD_HELPERS.items()},
        **rows(
            f"{_INNER}.canned",
            """_accuracy_at_threshold _accuracy_baseline _auc _indicator_labels_mean
            _precision_at_threshold _predictions_mean _recall_at_threshold""",
        ),
        "_append_update_ops": "compat._legacy.shims.heads:append_update_ops",
        "_assert_range": "compat._legacy.shims.heads:check_label_range",
    },
    "canned.kmeans": {"KMeansClustering": f"{_OURS}.canned.kmeans:KMeansClustering"},
    "canned.linear": {
        **_models("Linear"),
        **same_as(f"{_V1}.experimental", "LinearSDCA linear_logit_fn_builder"),
        **rows(f"{_INNER}.canned", "_linear_model_fn"),
        **rows(f"{_OURS}.canned.linear", "_LEARNING_RATE"),
        "_linear_logit_fn_builder": Legacy(f"{_V1}.experimental.linear_logit_fn_builder"),
    },
    "canned.metric_keys": rows(f"{_OURS}.heads.keys", "MetricKeys"),
    "canned.optimizers": rows(
        f"{_OURS}.heads.optimizers", "get_optimizer_instance get_optimizer_instance_v2"
    ),
    "canned.parsing_utils": {
        f"{kind}_parse_example_spec{suffix}": Legacy(f"{home}.{kind}_parse_example_spec")
        for kind in ("classifier", "regressor")
        for suffix, home in (("", _V1), ("_v2", _V2))
    },
    "canned.prediction_keys": rows(f"{_OURS}.heads.keys", "PredictionKeys"),
    "canned.rnn": same_as(f"{_V2}.experimental", "RNNClassifier RNNEstimator"),
    "early_stopping": {
        **_EARLY_STOPPING,
        **rows(
            f"{_INNER}.stopping",
            """_StopOnPredicateHook _stop_if_no_metric_improvement_hook
            _stop_if_threshold_crossed_hook _summaries""",
        ),
        "_CheckForStoppingHook": f"{_OURS}.jobs.early_stopping:_FollowerHook",
        "_EVENT_FILE_GLOB_PATTERN": Value("events.out.tfevents.*"),
        "_get_or_create_stop_var": f"{_OURS}.jobs.early_stopping:_signal",
    },
    "estimator": {
        **_both("Estimator"),
        **same_as(_V1, "VocabInfo WarmStartSettings"),
        **rows(
            _SHIMS,
            """_load_global_step_from_checkpoint_dir _verify_model_fn_args
            maybe_overwrite_model_dir_and_session_config""",
        ),
        **rows(
            f"{_INNER}.methods",
            """_check_checkpoint_available _dict_to_str _extract_metric_update_ops
            _get_replica_device_setter _write_checkpoint_path_to_summary _write_dict_to_summary""",
        ),
        "_VALID_MODEL_FN_ARGS": Value({"features", "labels", "mode", "params", "self", "config"}),
        "_check_hooks_type": f"{_OURS}.config.arguments:hook_list",
        "_check_listeners_type": f"{_OURS}.config.arguments:listener_list",
        "_get_default_warm_start_settings": f"{_OURS}.config.warm_start:as_settings",
    },
    "export.export": _RECEIVERS,
    "export.export_lib": {**_RECEIVERS, **_OUTPUTS},
    "export.export_output": _OUTPUTS,
    "exporter": {
        **same_as(_V1, "BestExporter Exporter FinalExporter LatestExporter"),
        **rows(
            f"{_OURS}.jobs.exporters", "_SavedModelExporter _loss_smaller _verify_compare_fn_args"
        ),
    },
    "extenders": same_as(_V1, "add_metrics"),
    "head.base_head": {
        **same_as(_V2, "Head"),
        **_HEAD_HELPERS,
        **rows(
            "compat._legacy.shims.heads",
            """check_label_range create_estimator_spec_summary create_estimator_spec_train_op
            update_metric_with_broadcast_weights""",
        ),
        **{f"{key}_SERVING_KEY": Value(value) for key, value in _SERVING_KEYS.items()},
        "DEFAULT_SERVING_KEY": Value("serving_default"),
    },
    "head.binary_class_head": rows(_HEADS, "BinaryClassHead"),
    "head.head_utils": rows(_HEADS, "binary_or_multi_class_head"),
    "head.multi_class_head": rows(_HEADS, "MultiClassHead"),
    "head.multi_head": same_as(_V2, "MultiHead"),
    "head.multi_label_head": rows(_HEADS, "MultiLabelHead"),
    "head.regression_head": rows(
        _HEADS, "LogisticRegressionHead PoissonRegressionHead RegressionHead"
    ),
    "head.sequential_head": rows(f"{_OURS}.heads.sequential", "SequentialHeadWrapper"),
    "hooks.hooks": {
        **_IN_MEMORY,
        "_StopAtCheckpointStepHook": f"{_OURS}.jobs.early_stopping:_StopAtCheckpointHook",
    },
    "inputs.inputs": same_as(f"{_V1}.inputs", "numpy_input_fn pandas_input_fn"),
    "inputs.numpy_io": same_as(f"{_V1}.inputs", "numpy_input_fn"),
    "inputs.pandas_io": same_as(f"{_V1}.inputs", "pandas_input_fn"),
    "keras": rows(f"{_OURS}.keras_models", "model_to_estimator"),
    "keras_lib": rows(f"{_OURS}.keras_models", "model_to_estimator"),
    "mode_keys": same_as(_V1, "ModeKeys"),
    "model_fn": {
        **same_as(_V1, "EstimatorSpec ModeKeys"),
        **same_as(f"{_V1}.experimental", "call_logit_fn"),
        "AVERAGE_LOSS_METRIC_KEY": Value("average_loss"),
        "LOSS_METRIC_KEY": Value("loss"),
        "_TPUEstimatorSpec": Legacy(f"{_V1}.tpu.TPUEstimatorSpec"),
        "verify_model_fn_args": f"{_SHIMS}:_verify_model_fn_args",
    },
    "run_config": {
        **same_as(_V1, "RunConfig"),
        **rows(f"{_OURS}.config.cluster", "TaskType"),
        "get_default_session_config": f"{_OURS}.config.run_config:default_session_config",
    },
    "tpu.tpu_config": same_as(f"{_V1}.tpu", "InputPipelineConfig RunConfig TPUConfig"),
    "tpu.tpu_estimator": {
        **same_as(f"{_V1}.tpu", "TPUEstimator TPUEstimatorSpec"),
        **refused(NO_TPU, "BatchConfig inference_on_tpu model_fn_inference_on_tpu"),
    },
    "training": {
        **same_as(_V1, "EvalSpec TrainSpec train_and_evaluate"),
        **rows(
            f"{_INNER}.executor",
            """_ContinuousEvalListener _EvalResult _EvalStatus _StopAtSecsHook _TrainingExecutor
            _assert_eval_spec""",
        ),
        **rows(f"{_OURS}.jobs.tasks", "_DELAY_SECS_PER_WORKER _MAX_DELAY_SECS"),
        "_TF_CONFIG_ENV": Value("TF_CONFIG"),
        "_validate_exporters": f"{_OURS}.jobs.train_specs:_checked",
        "_validate_input_fn": f"{_OURS}.jobs.train_specs:_check_input_fn",
    },
    "util": {
        **rows("tensorflow.python.util.function_utils", "fn_args"),
        **rows(_SHIMS, "parse_input_fn_result parse_iterator_result"),
        "_DatasetInitializerHook": f"{_OURS}.building.graphs:DatasetInitializerHook",
    },
}
_WHOLE_FILES: dict[str, str | Legacy] = {
    "canned.boosted_trees": f"{_OURS}.canned.boosted_trees",
    "estimator_lib": Legacy(_V1),
    "gc": "compat._legacy.shims.export_folders",
    "hooks.basic_session_run_hooks": "tensorflow.python.training.basic_session_run_hooks",
    "hooks.session_run_hook": "tensorflow.python.training.session_run_hook",
}

MODULES = {
    _V1: Module(("compat.estimator.v1",)),
    _V2: Module(("compat.estimator",)),
    "tensorflow_estimator": Module(names={"estimator": Legacy(_V1)}),
    f"{_FILES_HOME}.api._v1": Module(names={"estimator": Legacy(_V1)}),
    f"{_FILES_HOME}.api._v2": Module(names={"estimator": Legacy(_V2)}),
    **{f"{_FILES_HOME}.{path}": Module((), names, _PRIVATE) for path, names in _FILES.items()},
    **{f"{_FILES_HOME}.{p}": Module((file,), {}, _PRIVATE) for p, file in _WHOLE_FILES.items()},
    **{
        f"tensorflow.python.estimator.{path}": Module((Legacy(f"{_FILES_HOME}.{path}"),))
        for path in (*_FILES, *_WHOLE_FILES)
    },
    "tensorflow.python.distribute.estimator_training": Module(
        names=rows(f"{_INNER}.executor", "should_run_distribute_coordinator train_and_evaluate"),
        advice=_PRIVATE,
    ),
    **namespace(
        "estimator",
        {
            **rows(
                f"{_OURS}.heads.contrib",
                """binary_classification_head logistic_regression_head multi_class_head multi_head
                multi_label_head poisson_regression_head regression_head""",
            ),
            **rows(f"{_OURS}.extenders", "add_metrics clip_gradients_by_norm forward_features"),
            **rows(f"{_OURS}.canned.rnn_v1", "RNNClassifier RNNEstimator"),
            **same_as(
                f"{_V1}.experimental",
                """build_raw_supervised_input_receiver_fn call_logit_fn dnn_logit_fn_builder
                linear_logit_fn_builder""",
            ),
            # These left for `tf.estimator.experimental` in 1.14, and many programs predate that.
            **_EARLY_STOPPING,
            **_IN_MEMORY,
            **rows(_SHIMS, "export_all_saved_models export_saved_model_for_mode"),
            **refused(
                "Set RunConfig(train_distribute=tf.distribute.MirroredStrategy()).",
                "TowerOptimizer replicate_model_fn",
            ),
            **refused(
                "Use tf.estimator.DNNClassifier or DNNRegressor.",
                "DNNClassifierWithLayerAnnotations DNNRegressorWithLayerAnnotations",
            ),
            **refused(
                "Use the ydf package.",
                "boosted_trees_classifier_train_in_memory boosted_trees_regressor_train_in_memory",
            ),
            **refused("Use tf.contrib.predictor.from_saved_model.", "SavedModelEstimator"),
            **rows(f"{_INNER}.exports", "build_supervised_input_receiver_fn_from_input_fn"),
        },
        *(f"python.estimator.{name}" for name in ("extenders", "head", "multi_head")),
    ),
}

PATCHES = [
    Patch(
        f"{_OURS}:Estimator",
        rows(
            f"{_INNER}.methods",
            """_actual_eval _convert_eval_steps_to_hooks _evaluate_build_graph _evaluate_run
            _extract_batch_length _extract_keys _train_model_default
            _validate_features_in_predict_input""",
        ),
        wrap={"__init__": f"{_INNER}.methods:reporting_idle_overrides"},
    )
]
