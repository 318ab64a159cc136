"""`tf.estimator` as of TensorFlow 2.15. The 1.15 flavour is `compat.estimator.v1`."""

from compat._environment import required as _required  # noqa: F401
from compat.estimator import experimental, export
from compat.estimator.canned.baseline import BaselineClassifierV2 as BaselineClassifier
from compat.estimator.canned.baseline import BaselineEstimatorV2 as BaselineEstimator
from compat.estimator.canned.baseline import BaselineRegressorV2 as BaselineRegressor
from compat.estimator.canned.combined import (
    DNNLinearCombinedClassifierV2 as DNNLinearCombinedClassifier,
)
from compat.estimator.canned.combined import (
    DNNLinearCombinedEstimatorV2 as DNNLinearCombinedEstimator,
)
from compat.estimator.canned.combined import (
    DNNLinearCombinedRegressorV2 as DNNLinearCombinedRegressor,
)
from compat.estimator.canned.dnn import DNNClassifierV2 as DNNClassifier
from compat.estimator.canned.dnn import DNNEstimatorV2 as DNNEstimator
from compat.estimator.canned.dnn import DNNRegressorV2 as DNNRegressor
from compat.estimator.canned.linear import LinearClassifierV2 as LinearClassifier
from compat.estimator.canned.linear import LinearEstimatorV2 as LinearEstimator
from compat.estimator.canned.linear import LinearRegressorV2 as LinearRegressor
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.config.warm_start import VocabInfo, WarmStartSettings
from compat.estimator.estimator import Estimator
from compat.estimator.extenders import add_metrics
from compat.estimator.heads.base import Head
from compat.estimator.heads.multi import MultiHead
from compat.estimator.heads.single import (
    BinaryClassHead,
    LogisticRegressionHead,
    MultiClassHead,
    MultiLabelHead,
    PoissonRegressionHead,
    RegressionHead,
)
from compat.estimator.inputs.parsing import (
    classifier_parse_example_spec,
    regressor_parse_example_spec,
)
from compat.estimator.jobs import train_and_evaluate
from compat.estimator.jobs.best_checkpoints import BestCheckpoints
from compat.estimator.jobs.exporters import BestExporter, Exporter, FinalExporter, LatestExporter
from compat.estimator.jobs.train_specs import EvalSpec, TrainSpec
from compat.estimator.keras_models import model_to_estimator_v2 as model_to_estimator
from compat.estimator.running.predictor import Predictor
from compat.train import (
    CheckpointSaverHook,
    CheckpointSaverListener,
    FeedFnHook,
    FinalOpsHook,
    GlobalStepWaiterHook,
    LoggingTensorHook,
    NanLossDuringTrainingError,
    NanTensorHook,
    ProfilerHook,
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
    StepCounterHook,
    StopAtStepHook,
    SummarySaverHook,
)

__all__ = [
    "BaselineClassifier",
    "BaselineEstimator",
    "BaselineRegressor",
    "BestCheckpoints",
    "BestExporter",
    "BinaryClassHead",
    "CheckpointSaverHook",
    "CheckpointSaverListener",
    "DNNClassifier",
    "DNNEstimator",
    "DNNLinearCombinedClassifier",
    "DNNLinearCombinedEstimator",
    "DNNLinearCombinedRegressor",
    "DNNRegressor",
    "Estimator",
    "EstimatorSpec",
    "EvalSpec",
    "Exporter",
    "FeedFnHook",
    "FinalExporter",
    "FinalOpsHook",
    "GlobalStepWaiterHook",
    "Head",
    "LatestExporter",
    "LinearClassifier",
    "LinearEstimator",
    "LinearRegressor",
    "LoggingTensorHook",
    "LogisticRegressionHead",
    "ModeKeys",
    "MultiClassHead",
    "MultiHead",
    "MultiLabelHead",
    "NanLossDuringTrainingError",
    "NanTensorHook",
    "PoissonRegressionHead",
    "Predictor",
    "ProfilerHook",
    "RegressionHead",
    "RunConfig",
    "SecondOrStepTimer",
    "SessionRunArgs",
    "SessionRunContext",
    "SessionRunHook",
    "SessionRunValues",
    "StepCounterHook",
    "StopAtStepHook",
    "SummarySaverHook",
    "TrainSpec",
    "VocabInfo",
    "WarmStartSettings",
    "add_metrics",
    "classifier_parse_example_spec",
    "experimental",
    "export",
    "model_to_estimator",
    "regressor_parse_example_spec",
    "train_and_evaluate",
]
