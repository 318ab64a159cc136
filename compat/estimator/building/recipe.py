"""What building a graph needs of an Estimator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import tensorflow as tf

from compat._types import Features, InputFn, Labels
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.train import SessionRunHook


@dataclass(frozen=True)
class Recipe:
    """An Estimator's settings and its methods, bound, so that a library's overrides take effect.

    Attributes:
        checkpoint: Gives the newest checkpoint, or raises.
        device_fn: Places the ops of a training graph.
        source: Calls `input_fn`. A subclass's may lack the third parameter, `input_context`.
        batch: Calls `input_fn`, and returns one batch with the hooks that it needs.
        evaluation: Builds all of an evaluation, as `Estimator._call_model_fn_eval` does.
    """

    config: RunConfig
    checkpoint: Callable[[], str]
    device_fn: Callable[[tf.Operation], str] | None
    global_step: Callable[[tf.Graph], tf.Variable]
    source: Callable[..., Any]
    batch: Callable[[InputFn, str], tuple[Features, Labels, list[SessionRunHook]]]
    model: Callable[[Features, Labels, str], EstimatorSpec]
    evaluation: Callable[[InputFn], tuple[Any, ...]]


class HasRecipe(Protocol):
    """An Estimator, as those of its helpers see it that users may construct."""

    def _graph_recipe(self) -> Recipe: ...
