"""The parts of Estimator's machinery that TensorFlow still ships, under private names."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tensorflow.python.saved_model.model_utils.export_output import (
    ClassificationOutput,
    EvalOutput,
    ExportOutput,
    PredictOutput,
    RegressionOutput,
)
from tensorflow.python.saved_model.model_utils.export_utils import (
    EXPORT_TAG_MAP,
    build_all_signature_defs,
    export_outputs_for_mode,
    get_export_outputs,
)
from tensorflow.python.training.evaluation import _get_or_create_eval_step as eval_step
from tensorflow.python.training.training_util import (
    _get_or_create_global_step_read as global_step_read,
)
from tensorflow.python.util import deprecation
from tensorflow.python.util.function_utils import fn_args

__all__ = [
    "EXPORT_TAG_MAP",
    "ClassificationOutput",
    "EvalOutput",
    "ExportOutput",
    "PredictOutput",
    "RegressionOutput",
    "add_train_op",
    "build_all_signature_defs",
    "eval_step",
    "export_outputs_for_mode",
    "fn_args",
    "get_export_outputs",
    "global_step_read",
    "no_deprecation_warnings",
]


def add_train_op(builder: Any, train_op: Any) -> None:
    """Records `train_op` in the meta graph that a `SavedModelBuilder` adds next."""
    builder._add_train_op(train_op)


@contextlib.contextmanager
def no_deprecation_warnings() -> Iterator[None]:
    """Hides TensorFlow's warnings about its own use of old functions, which users cannot fix."""
    # Unlike `deprecation.silence`, this switches them on again after an error too.
    before, deprecation._PRINT_DEPRECATION_WARNINGS = deprecation._PRINT_DEPRECATION_WARNINGS, False
    try:
        yield
    finally:
        deprecation._PRINT_DEPRECATION_WARNINGS = before
