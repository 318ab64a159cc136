"""What callbacks and their adapters need of TensorFlow's and Keras's private parts."""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api as autograph


def with_autograph(function: Any) -> Any:
    """Turns AutoGraph on for one call inside a `tf.function` that has it off."""
    return autograph.tf_convert(function, ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED))


def rate_source(optimizer: Any) -> Any:
    """The variable, schedule or callable behind `learning_rate`, which gives only its value."""
    return getattr(_innermost(optimizer), "_learning_rate", None)


def schedule_clock(optimizer: Any) -> Any:
    """The variable whose value a Keras optimizer passes to its schedule."""
    return _innermost(optimizer)._iterations


def _innermost(optimizer: Any) -> Any:
    return getattr(optimizer, "inner_optimizer", optimizer)


def rises_when_better(metric: Any) -> bool | None:
    return {"up": True, "down": False}.get(getattr(metric, "_direction", ""))


def as_compiled_metrics(rising: Mapping[str, bool]) -> list[Any]:
    """A `model.metrics` in which Keras's callbacks find the direction for `mode="auto"`."""
    from keras.src.trainers.compile_utils import MetricsList

    entries = [
        SimpleNamespace(name=n, _direction="up" if up else "down") for n, up in rising.items()
    ]
    return [MetricsList(entries)]


def functional_inputs(model: Any) -> list[Any]:
    """The symbolic inputs of a functional model, or none."""
    return list(getattr(model, "_inputs", None) or ())


def directions_of_compiled_metrics(model: Any) -> dict[str, bool]:
    metrics = [inner for outer in model.metrics for inner in getattr(outer, "metrics", ())]
    return {m.name: rises for m in metrics if (rises := rises_when_better(m)) is not None}
