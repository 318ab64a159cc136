"""Paddle-style callbacks and `Model`, and adapters among hooks, Keras callbacks and these."""

from compat._environment import required as _required  # noqa: F401
from compat.callbacks.adapters import as_hook, as_keras_callback, as_paddle_callback
from compat.callbacks.builtin.checkpoint import ModelCheckpoint
from compat.callbacks.builtin.monitors import EarlyStopping, ReduceLROnPlateau
from compat.callbacks.builtin.progress import ProgBarLogger
from compat.callbacks.builtin.scheduler import LRScheduler
from compat.callbacks.builtin.tensorboard import TensorBoard
from compat.callbacks.callback import Callback
from compat.callbacks.metrics import Accuracy, Auc, Metric, Precision, Recall
from compat.callbacks.model.model import Model

VisualDL = TensorBoard

__all__ = [
    "Accuracy",
    "Auc",
    "Callback",
    "EarlyStopping",
    "LRScheduler",
    "Metric",
    "Model",
    "ModelCheckpoint",
    "Precision",
    "ProgBarLogger",
    "Recall",
    "ReduceLROnPlateau",
    "TensorBoard",
    "VisualDL",
    "as_hook",
    "as_keras_callback",
    "as_paddle_callback",
]
