"""`tf.estimator.experimental`."""

from compat.estimator.canned.rnn import RNNClassifier, RNNEstimator
from compat.estimator.canned.sdca import LinearSDCA
from compat.estimator.export.receivers import build_raw_supervised_input_receiver_fn
from compat.estimator.extenders import call_logit_fn
from compat.estimator.jobs.early_stopping import (
    make_early_stopping_hook,
    make_stop_at_checkpoint_step_hook,
    stop_if_higher_hook,
    stop_if_lower_hook,
    stop_if_no_decrease_hook,
    stop_if_no_increase_hook,
)
from compat.estimator.jobs.in_memory import InMemoryEvaluatorHook

__all__ = [
    "InMemoryEvaluatorHook",
    "LinearSDCA",
    "RNNClassifier",
    "RNNEstimator",
    "build_raw_supervised_input_receiver_fn",
    "call_logit_fn",
    "make_early_stopping_hook",
    "make_stop_at_checkpoint_step_hook",
    "stop_if_higher_hook",
    "stop_if_lower_hook",
    "stop_if_no_decrease_hook",
    "stop_if_no_increase_hook",
]
