"""Functions that add to an existing Estimator or optimizer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from compat.estimator import export
from compat.estimator.config.arguments import call_by_name
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.estimator import Estimator
from compat.runtime.internals.estimator import fn_args

__all__ = ["add_metrics", "call_logit_fn", "clip_gradients_by_norm", "forward_features"]

_METRIC_FN_ARGUMENTS = ("features", "labels", "predictions", "config")


def add_metrics(estimator: Estimator, metric_fn: Callable[..., dict[str, Any]]) -> Estimator:
    """Returns an Estimator on the same `model_dir` that also reports what `metric_fn` returns.

    Args:
        estimator: The model, which is left unchanged.
        metric_fn: Takes any of `features`, `labels`, `predictions` and `config`, by name, and
            returns a dict like `eval_metric_ops`. Its entries replace the model's of the same key.

    Raises:
        ValueError: `metric_fn` has another parameter.
    """
    if unknown := [name for name in fn_args(metric_fn) if name not in _METRIC_FN_ARGUMENTS]:
        raise ValueError(
            f"metric_fn ({metric_fn}) has arguments that cannot be supplied: {unknown}. It may "
            f"take {list(_METRIC_FN_ARGUMENTS)}."
        )

    def model_fn(features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        offered = zip(_METRIC_FN_ARGUMENTS, (features, labels, spec.predictions, config))
        added = call_by_name(metric_fn, **dict(offered))
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **added})

    return _like(estimator, model_fn)


def forward_features(
    estimator: Estimator,
    keys: str | Iterable[str] | None = None,
    sparse_default_values: dict[str, Any] | None = None,
) -> Estimator:
    """Returns an Estimator whose predictions also hold the features `keys`, or all features.

    A sparse feature needs the value of its gaps in `sparse_default_values`.
    """
    chosen = [keys] if isinstance(keys, str) else keys
    if chosen is not None and not (
        isinstance(chosen, list | tuple) and all(isinstance(key, str) for key in chosen)
    ):
        raise TypeError(f"keys must be a string or a list of strings, given: {keys!r}.")

    def model_fn(features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if not isinstance(spec.predictions, dict):
            raise ValueError(f"Forwarding needs a dict of predictions, given: {spec.predictions}.")
        copied = {}
        for key in features if chosen is None else chosen:
            if key not in features or key in spec.predictions:
                raise ValueError(
                    f"Cannot forward {key!r}: it must be among the features {list(features)}, "
                    f"and not among the predictions {list(spec.predictions)}."
                )
            copied[key] = _dense(key, features[key], sparse_default_values or {})
        outputs = dict(spec.export_outputs or {})
        for name in ("predict", tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY):
            if isinstance(outputs.get(name), export.PredictOutput):
                outputs[name] = export.PredictOutput({**outputs[name].outputs, **copied})
        predictions = {**spec.predictions, **copied}
        return spec._replace(predictions=predictions, export_outputs=outputs or None)

    return _like(estimator, model_fn)


def _dense(key: str, feature: Any, defaults: dict[str, Any]) -> Any:
    if isinstance(feature, tf.SparseTensor) != (key in defaults):
        raise ValueError(
            f"sparse_default_values must list exactly the sparse features, but {key!r} is "
            f"{feature!r} and the keys are {list(defaults)}."
        )
    if key in defaults:
        return tf.sparse.to_dense(feature, defaults[key])
    return tf.convert_to_tensor(feature)


def _like(estimator: Estimator, model_fn: Callable[..., EstimatorSpec]) -> Estimator:
    start = estimator._warm_start_settings
    return Estimator(model_fn, estimator.model_dir, estimator.config, warm_start_from=start)


def call_logit_fn(
    logit_fn: Callable[..., Any], features: Any, mode: str, params: Any, config: Any
) -> Any:
    """Calls `logit_fn` with the arguments that it names, for a tensor or a dict of tensors.

    Args:
        logit_fn: Takes `features`, and any of `mode`, `params` and `config`, by name.

    Returns:
        What `logit_fn` returned.

    Raises:
        ValueError: That is neither a tensor nor a dict of them.
    """
    offered = {"mode": mode, "params": params, "config": config}
    named = {name: offered[name] for name in fn_args(logit_fn) if name in offered}
    logits = logit_fn(features=features, **named)
    by_name = logits if isinstance(logits, dict) else {"logits": logits}
    if not all(isinstance(k, str) and isinstance(v, tf.Tensor) for k, v in by_name.items()):
        raise ValueError(
            f"logit_fn should return a Tensor or a dict from strings to Tensors, given: {logits}."
        )
    return logits


def clip_gradients_by_norm(optimizer: Any, clip_norm: Any) -> Any:
    """Returns `optimizer`, a `tf.compat.v1` one, clipping its gradients to a global norm."""
    return _Clipping(optimizer, clip_norm)


class _Clipping(tf.compat.v1.train.Optimizer):
    def __init__(self, optimizer: Any, clip_norm: Any) -> None:
        super().__init__(use_locking=False, name=f"ClipByNorm{optimizer.get_name()}")
        self._optimizer = optimizer
        self._clip_norm = clip_norm
        for member in ("compute_gradients", "get_slot", "get_slot_names", "variables"):
            setattr(self, member, getattr(optimizer, member))

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: Any = None
    ) -> Any:
        pairs = list(grads_and_vars)
        clipped, _ = tf.clip_by_global_norm([gradient for gradient, _ in pairs], self._clip_norm)
        pairs = [(gradient, variable) for gradient, (_, variable) in zip(clipped, pairs)]
        return self._optimizer.apply_gradients(pairs, global_step, name)
