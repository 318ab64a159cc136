"""`model_to_estimator`: trains a compiled Keras 2 model as an Estimator."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from compat import runtime, train
from compat.estimator import export
from compat.estimator.config.arguments import Path
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.config.warm_start import WarmStartSettings
from compat.estimator.estimator import Estimator
from compat.runtime.internals import canned as internals
from compat.runtime.logs import logger
from compat.train import checkpoints

__all__ = ["model_to_estimator", "model_to_estimator_v2"]

_WEIGHTS = "keras_model.ckpt"


def model_to_estimator_v2(
    keras_model: Any = None,
    keras_model_path: Path | None = None,
    custom_objects: dict[str, Any] | None = None,
    model_dir: Path | None = None,
    config: RunConfig | None = None,
    checkpoint_format: str | None = "checkpoint",
    metric_names_map: dict[str, str] | None = None,
    export_outputs: dict[str, Any] | None = None,
) -> Estimator:
    """Returns an Estimator that trains a copy of a compiled model, from its present weights.

    The copy starts from all weights, moving averages and frozen layers included, which are kept in
    `model_dir/keras`. A subclassed model starts afresh, and needs `get_config` and
    `checkpoint_format="saver"`. For a Keras 3 model, write a `model_fn`.

    Features and labels are tensors, or dicts by input and output name. Features of the form
    `{"features": ..., "sample_weights": ...}` carry weights, for all outputs or some.

    Args:
        keras_model, keras_model_path: A Keras 2 model, or the file of one. Give exactly one.
        custom_objects: The model's own classes and functions, by name.
        model_dir, config: As for `Estimator`.
        checkpoint_format: `"checkpoint"` for the keys of `tf.train.Checkpoint`, or `"saver"` for
            variable names.
        metric_names_map: A new name for every metric.
        export_outputs: Maps output names to `ExportOutput` classes.

    Raises:
        ValueError: Not exactly one model is given, or `checkpoint_format` is another.
    """
    import tf_keras

    if (keras_model is None) == (not keras_model_path):
        raise ValueError("Pass exactly one of keras_model and keras_model_path.")
    if checkpoint_format not in (None, "checkpoint", "saver"):
        raise ValueError(
            f"checkpoint_format must be 'checkpoint' or 'saver', given: {checkpoint_format!r}."
        )
    if keras_model_path:
        keras_model = tf_keras.models.load_model(os.fsdecode(keras_model_path), custom_objects)
    by_object = checkpoint_format != "saver"
    converted = _Converted(keras_model, custom_objects, by_object, metric_names_map, export_outputs)
    estimator = Estimator(converted.model_fn, model_dir, config)
    if not internals.keras_is_graph_network(keras_model):
        if keras_model.built:
            logger.warning("A subclassed Keras model becomes an Estimator with fresh weights.")
    elif estimator.config.is_chief:
        estimator._warm_start_settings = converted.save_weights(estimator.config)
    return estimator


def model_to_estimator(
    keras_model: Any = None,
    keras_model_path: Path | None = None,
    custom_objects: dict[str, Any] | None = None,
    model_dir: Path | None = None,
    config: RunConfig | None = None,
    checkpoint_format: str | None = "saver",
    metric_names_map: dict[str, str] | None = None,
    export_outputs: dict[str, Any] | None = None,
) -> Estimator:
    """The 1.15 form, whose `checkpoint_format` is by default `"saver"`: keyed by variable name.

    The arguments, result and errors are those of `compat.estimator.model_to_estimator`.
    """
    source = keras_model, keras_model_path, custom_objects
    return model_to_estimator_v2(
        *source, model_dir, config, checkpoint_format, metric_names_map, export_outputs
    )


class _Converted:
    def __init__(
        self,
        model: Any,
        custom_objects: dict[str, Any] | None,
        by_object: bool,
        metric_names: dict[str, str] | None,
        export_outputs: dict[str, Any] | None,
    ) -> None:
        _check_model(model, custom_objects, by_object)
        internals.keras_reset_classes(model)
        self._compiled_with = internals.keras_compile_arguments(model)
        self._model = model
        self._custom_objects = custom_objects
        self._by_object = by_object
        self._metric_names = metric_names
        self._export_outputs = export_outputs or {}
        self._optimizer_config = None
        # Read now, as the optimizer's variables cannot be read from inside another graph.
        with contextlib.suppress(NotImplementedError):
            self._optimizer_config = tf.nest.map_structure(
                lambda optimizer: optimizer.get_config(), model.optimizer
            )

    def save_weights(self, config: RunConfig) -> WarmStartSettings:
        """Keeps the model's weights under `model_dir`, unless an earlier conversion did."""
        folder = os.path.join(config.model_dir, "keras")
        path = checkpoints.latest_checkpoint(folder)
        fresh = path is None and internals.keras_weights_are_set(self._model)
        values = self._model.get_weights() if fresh else []
        with tf.Graph().as_default() as graph:
            graph.seed = config.tf_random_seed
            step = tf.compat.v1.train.create_global_step()
            clone = self._clone(ModeKeys.PREDICT, None, None)
            weights = clone.weights
            if path is None:
                saver = self._saver(clone) or tf.compat.v1.train.Saver([step, *weights])
                # A variable's initialiser assigns whatever is fed to its second input.
                feeds = {w.initializer.inputs[1]: value for w, value in zip(weights, values)}
                with (
                    runtime.Session(config=config.session_config) as session,
                    checkpoints.CheckpointStore(folder) as store,
                ):
                    session.run(tf.compat.v1.global_variables_initializer(), feeds)
                    write = functools.partial(
                        saver.save, session, write_meta_graph=False, write_state=False
                    )
                    store.save(_WEIGHTS, write)
        internals.keras_reset_classes(self._model)
        # By name, since a single pattern would skip moving averages and frozen layers.
        return WarmStartSettings(
            path or os.path.join(folder, _WEIGHTS), [re.escape(weight.name) for weight in weights]
        )

    def model_fn(self, features: Any, labels: Any, mode: str) -> EstimatorSpec:
        weights = None
        if isinstance(features, dict) and features.keys() == {"features", "sample_weights"}:
            features, weights = features["features"], features["sample_weights"]
        clone = self._clone(mode, self._inputs(features), self._targets(labels))
        names = clone.output_names
        if tf.distribute.has_strategy():
            names = [re.sub(r"_\d$", "", name) for name in names]  # Each replica numbers its own.
        predictions = dict(zip(names, clone.outputs))
        chosen = _in_order(predictions, list(self._export_outputs), "The model's outputs")
        outputs = {
            tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: export.PredictOutput(predictions)
        }
        outputs |= {
            key: kind(out) for (key, kind), out in zip(self._export_outputs.items(), chosen)
        }
        loss = step = metrics = None
        if mode != ModeKeys.PREDICT:
            if weights is not None:
                internals.keras_set_sample_weights(clone, _per_output(weights, clone.output_names))
            loss, metrics = clone.total_loss, self._metrics(clone)
        if mode == ModeKeys.TRAIN:
            step = internals.keras_step(clone)
        scaffold = train.Scaffold(saver=self._saver(clone))
        if not tf.distribute.has_strategy():  # Other replicas may still be building.
            internals.keras_reset_classes(self._model)
        return EstimatorSpec(mode, predictions, loss, step, metrics, outputs, scaffold=scaffold)

    def _clone(self, mode: str, inputs: Any, targets: Any) -> Any:
        compiled = mode != ModeKeys.PREDICT
        return internals.keras_clone(
            self._model,
            inputs,
            targets,
            mode == ModeKeys.TRAIN,
            self._compiled_with,
            custom_objects=self._custom_objects,
            compile_clone=compiled,
            optimizer_iterations=tf.compat.v1.train.get_global_step() if compiled else None,
            optimizer_config=self._optimizer_config,
        )

    def _saver(self, clone: Any) -> Any:
        step = tf.compat.v1.train.get_global_step()
        return internals.object_saver(clone, step) if self._by_object else None

    def _inputs(self, features: Any) -> Any:
        declared = self._model.inputs
        if isinstance(features, dict) and (declared is None or isinstance(declared, dict)):
            names = list(declared or features)
            return dict(zip(names, _in_order(features, names, "features")))
        return _in_order(features, self._names("input", features), "features")

    def _targets(self, labels: Any) -> Any:
        return (
            None if labels is None else _in_order(labels, self._names("output", labels), "labels")
        )

    def _names(self, side: str, given: Any) -> list[str]:
        if internals.keras_is_graph_network(self._model):
            return getattr(self._model, f"{side}_names")
        return [f"{side}_{i + 1}" for i in range(len(given) if isinstance(given, dict) else 0)]

    def _metrics(self, clone: Any) -> dict[str, Any]:
        metrics = {metric.name: metric for metric in internals.keras_metrics(clone)}
        if not (metrics and self._metric_names):
            return metrics
        if metrics.keys() != self._metric_names.keys():
            raise ValueError(
                f"metric_names_map must have exactly the keys {sorted(metrics)}, given: "
                f"{sorted(self._metric_names)}."
            )
        return {self._metric_names[name]: metric for name, metric in metrics.items()}


def _check_model(model: Any, custom_objects: dict[str, Any] | None, by_object: bool) -> None:
    import tf_keras

    if not isinstance(model, tf_keras.Model):
        raise ValueError(
            f"keras_model must be a Keras 2 model, given: {model!r}. Build it with tf_keras, or "
            "call a Keras 3 model inside a model_fn of your own."
        )
    if not getattr(model, "optimizer", None):
        raise ValueError("The given keras model has not been compiled yet. Call model.compile().")
    if isinstance(model.optimizer, tf_keras.optimizers.experimental.Optimizer):
        # As it always has, this changes the caller's model: Keras copies the optimizer from there.
        logger.warning("Converting the model's optimizer to tf.keras.optimizers.legacy.")
        model.optimizer = tf_keras.__internal__.optimizers.convert_to_legacy_optimizer(
            model.optimizer
        )
    if internals.keras_is_graph_network(model) or isinstance(model, tf_keras.Sequential):
        return
    if by_object:
        raise ValueError("A subclassed model needs checkpoint_format='saver'.")
    try:
        with tf_keras.utils.custom_object_scope(custom_objects or {}):
            type(model).from_config(model.get_config())
    except NotImplementedError as error:
        raise ValueError("A subclassed model must define get_config and from_config.") from error


def _in_order(values: Any, names: list[str], what: str) -> list[Any]:
    if isinstance(values, dict):
        if missing := [name for name in names if name not in values]:
            raise KeyError(f"{what} lack {missing}: they have {list(values)}. Match the names.")
        values = [values[name] for name in names]
    listed = values if isinstance(values, list | tuple) else [values]
    return [value if tf.is_tensor(value) else tf.convert_to_tensor(value) for value in listed]


def _per_output(weights: Any, names: list[str]) -> list[Any]:
    if isinstance(weights, Mapping) and weights and weights.keys() <= set(names):
        # Keras would drop all the weights if one output had none.
        ones = tf.ones(tf.shape(next(iter(weights.values())))[:1])
        return [weights.get(name, ones) for name in names]
    listed = list(weights) if isinstance(weights, list | tuple) else [weights]
    if isinstance(weights, Mapping) or len(listed) != len(names):
        raise ValueError(f"sample_weights must match the outputs {names}, given: {weights!r}.")
    return listed
