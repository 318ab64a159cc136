"""`tf.contrib.slim`, `metrics` and `losses`, which live on in tf-slim."""

from compat._legacy.tables.contrib import framework, layers, namespace
from compat._legacy.tables.schema import Legacy, Module, Row, rows

_HOME = "tensorflow.contrib.slim"
_RATES = "false_negative_rate false_negatives false_positive_rate false_positives precision recall"
_STREAMING = """accuracy auc concat covariance curve_points dynamic_auc mean mean_absolute_error
    mean_cosine_distance mean_iou mean_relative_error mean_squared_error mean_tensor
    pearson_correlation percentage_less recall_at_k root_mean_squared_error
    sensitivity_at_specificity sparse_average_precision_at_k sparse_average_precision_at_top_k
    sparse_precision_at_k sparse_precision_at_top_k sparse_recall_at_k specificity_at_sensitivity"""


def _files(package: str, names: str) -> dict[str, Row]:
    return {name: f"{package}.{name}" for name in names.split()}


_TOOLS = _files("tf_slim", "evaluation learning model_analyzer queues summaries")
_DATA = _files(
    "tf_slim.data",
    """data_decoder data_provider dataset dataset_data_provider parallel_reader prefetch_queue
    tfexample_decoder""",
)
_NETS = _files("tf_slim.nets", "alexnet inception overfeat resnet_utils resnet_v1 resnet_v2 vgg")

MODULES = {
    **namespace(
        "slim",
        {
            **layers.NAMES,
            **framework.VARIABLES,
            **_TOOLS,
            **_DATA,
            **_files("tf_slim.layers", "initializers layers normalization optimizers regularizers"),
            **_files("tf_slim.layers", "utils"),
            **rows(
                "tf_slim.layers",
                """adaptive_clipping_fn bucketize pool summarize_biases summarize_variables
                summarize_weights""",
            ),
            **{name: Legacy(f"tensorflow.contrib.{name}") for name in ("losses", "metrics")},
            **_files(
                "tensorflow.python.ops", "array_ops init_ops math_ops nn nn_ops variable_scope"
            ),
            "ops": "tensorflow.python.framework.ops",
            "variables": "tf_slim.ops.variables",
        },
    ),
    **namespace("slim.nets", _NETS),
    f"{_HOME}.python.slim": Module(names=_TOOLS),
    f"{_HOME}.python.slim.data": Module(names=_DATA),
    f"{_HOME}.python.slim.nets": Module(
        names={**_NETS, **_files("tf_slim.nets", "inception_v1 inception_v2 inception_v3")}
    ),
    **namespace(
        "metrics",
        {
            **rows(
                "tf_slim.metrics",
                """accuracy aggregate_metric_map aggregate_metrics auc_using_histogram
                auc_with_confidence_intervals cohen_kappa count f1_score precision_at_recall
                precision_recall_at_equal_thresholds recall_at_precision sparse_recall_at_top_k""",
            ),
            **{
                name: f"tf_slim.metrics:{name}"
                for kind in [*_RATES.split(), "true_negatives", "true_positives"]
                for name in (f"streaming_{kind}", f"streaming_{kind}_at_thresholds")
            },
            **{f"streaming_{n}": f"tf_slim.metrics:streaming_{n}" for n in _STREAMING.split()},
            **{
                f"set_{name}": f"tensorflow:sets.{name}"
                for name in ("difference", "intersection", "size", "union")
            },
            "confusion_matrix": "tensorflow:compat.v1.confusion_matrix",
        },
    ),
    "tensorflow.contrib.metrics.python.ops": Module(names=_files("tf_slim.metrics", "metric_ops")),
    **namespace(
        "losses",
        {
            **rows(
                "tf_slim.losses",
                """absolute_difference add_loss compute_weighted_loss cosine_distance get_losses
                get_regularization_losses get_total_loss hinge_loss log_loss
                mean_pairwise_squared_error mean_squared_error sigmoid_cross_entropy
                softmax_cross_entropy sparse_softmax_cross_entropy""",
            ),
            **_files("tf_slim.losses", "metric_learning"),
        },
        "python.losses.loss_ops",
    ),
    "tensorflow.contrib.losses.python.metric_learning": Module(
        ("tf_slim.losses.metric_learning",),
        {"metric_loss_ops": "tf_slim.losses.metric_learning"},
    ),
}
