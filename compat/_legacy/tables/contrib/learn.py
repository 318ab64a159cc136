"""What remains of `tf.contrib.learn`, and the MNIST reader of the tutorials."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import Legacy, Missing, Module, rows

_HOME = "tensorflow.contrib.learn"
_FILES = f"{_HOME}.python.learn"
_ADVICE = "Use its counterpart in tf.estimator, and tf.data for input."
_OURS = "compat._legacy.contrib.learn"
_DATASETS = "compat._legacy.contrib.inputs.datasets"
_MNIST = rows(_DATASETS, "DataSet dense_to_one_hot extract_images extract_labels read_data_sets")
_LEARN = Module((Legacy(_HOME),))
_PREPROCESSING = Module((Legacy(f"{_HOME}.preprocessing"),))

MODULES = {
    _HOME: Module(
        names={
            **rows(f"{_OURS}.config", "ModeKeys RunConfig TaskType"),
            "NanLossDuringTrainingError": "compat.train:NanLossDuringTrainingError",
            **rows(f"{_OURS}.experiment", "Experiment ExportStrategy make_export_strategy"),
        },
        advice=_ADVICE,
    ),
    f"{_HOME}.learn_runner": Module(names=rows(f"{_OURS}.experiment", "run"), advice=_ADVICE),
    f"{_HOME}.monitors": Module(
        names=rows(
            f"{_OURS}.monitors",
            """BaseMonitor CaptureVariable EveryN PrintTensor RunHookAdapterForMonitors StopAtStep
            ValidationMonitor replace_monitors_with_hooks""",
        ),
        advice="Use the hooks in tf.train.",
    ),
    **namespace(
        "learn.preprocessing",
        {
            **rows(
                "compat._legacy.contrib.inputs.vocabulary",
                "ByteProcessor CategoricalVocabulary VocabularyProcessor tokenizer",
            ),
            "CategoricalProcessor": Missing("Use sklearn.preprocessing.OrdinalEncoder."),
        },
        "categorical_vocabulary",
        "text",
    ),
    f"{_HOME}.datasets": Module(advice="Use tf.keras.datasets."),
    f"{_HOME}.datasets.base": Module(
        names=rows(_DATASETS, "Dataset Datasets load_csv_with_header load_csv_without_header"),
        advice="Use tf.keras.datasets, or tf.keras.utils.get_file to download a file.",
    ),
    f"{_HOME}.datasets.mnist": Module(names=_MNIST, advice="Use tf.keras.datasets.mnist."),
    _FILES: _LEARN,
    f"{_FILES}.datasets": Module((Legacy(f"{_HOME}.datasets"),)),
    f"{_FILES}.estimators": _LEARN,
    f"{_FILES}.estimators.model_fn": _LEARN,
    f"{_FILES}.estimators.run_config": _LEARN,
    f"{_FILES}.experiment": _LEARN,
    f"{_FILES}.export_strategy": _LEARN,
    f"{_FILES}.learn_runner": Module((Legacy(f"{_HOME}.learn_runner"),)),
    f"{_FILES}.monitors": Module((Legacy(f"{_HOME}.monitors"),)),
    f"{_FILES}.utils.saved_model_export_utils": _LEARN,
    f"{_FILES}.preprocessing": _PREPROCESSING,
    f"{_FILES}.preprocessing.categorical_vocabulary": _PREPROCESSING,
    f"{_FILES}.preprocessing.text": _PREPROCESSING,
    "tensorflow.examples.tutorials.mnist.input_data": Module(names=_MNIST),
}
