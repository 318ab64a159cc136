"""`Estimator`: builds a graph for each call, and hands it to the module for that mode."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

import tensorflow as tf

from compat import train
from compat.estimator.building import graphs
from compat.estimator.building.distribution import replicas, strategies
from compat.estimator.building.metrics import metric_ops
from compat.estimator.building.recipe import Recipe
from compat.estimator.building.tf2 import calling
from compat.estimator.config import arguments, warm_start
from compat.estimator.config.arguments import Path, path_text
from compat.estimator.config.cluster import TaskType
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig, default_session_config
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.export import saved_model
from compat.estimator.hooks.input_state import CheckpointInputPipelineHook
from compat.estimator.running import evaluation, prediction, training
from compat.estimator.running.predictor import Predictor
from compat.runtime.internals.estimator import fn_args
from compat.runtime.logs import logger
from compat.train import checkpoints
from compat.train.checkpoints.reader import Reader

_Self = TypeVar("_Self", bound="Estimator")
_Function = Callable[..., Any]


class Estimator:
    """Trains, evaluates, runs and exports the model that `model_fn` describes.

    Every call runs its `input_fn` and `model_fn` anew in a graph of its own, so all state lives in
    the checkpoints under `model_dir`. An `input_fn` takes any of `mode`, `params` and `config`, by
    name, and returns a dataset or tensors: features, or a `(features, labels)` pair. Paths may be
    `str`, `bytes` or `pathlib.Path`.

    A subclass may add members, but may override no public one except `model_fn` and `predictor`.
    Published libraries call and override the underscored members, so those keep their names.
    Under `run` or `install` there are also the old steps of evaluation and prediction, such as
    `_evaluate_build_graph` and `_extract_keys`. Those may be called, but nothing here goes through
    them, and overriding one warns.

    Args:
        model_fn: Takes `features` and any of `labels`, `mode`, `params` and `config`, by name, and
            returns an `EstimatorSpec`. It builds a graph, or uses Keras 3 and `tf.GradientTape`.
        model_dir: The folder for checkpoints and summaries. By default that of `config`, or else a
            temporary one.
        config: A `RunConfig`.
        params: Anything, usually a dict. `model_fn` and `input_fn` get a copy.
        warm_start_from: A checkpoint, a model directory, a SavedModel or a `WarmStartSettings`. It
            gives the first weights, and is read only while `model_dir` has no checkpoint.

    Raises:
        ValueError: `model_fn` has other parameters, `config` names another `model_dir`, or a
            subclass overrides a public member.

    Examples:
        >>> import tempfile
        >>> import tensorflow as tf
        >>> from compat.estimator import Estimator, EstimatorSpec, ModeKeys
        >>> def input_fn():
        ...     return tf.data.Dataset.from_tensors(({"x": [1.0, 2.0]}, [2.0, 4.0]))
        >>> def model_fn(features, labels, mode):
        ...     y = tf.Variable(0.0, name="slope") * features["x"]
        ...     if mode == ModeKeys.PREDICT:
        ...         return EstimatorSpec(mode, predictions={"y": y})
        ...     loss = tf.reduce_mean(tf.square(y - labels))
        ...     optimizer = tf.compat.v1.train.GradientDescentOptimizer(0.1)
        ...     step = optimizer.minimize(loss, tf.compat.v1.train.get_global_step())
        ...     return EstimatorSpec(mode, loss=loss, train_op=step)
        >>> model = Estimator(model_fn, tempfile.mkdtemp())
        >>> model = model.train(lambda: input_fn().repeat(), steps=30)
        >>> int(model.evaluate(input_fn)["global_step"])
        30
        >>> [round(float(row["y"]), 3) for row in model.predict(input_fn)]
        [2.0, 4.0]
    """

    def __init__(
        self,
        model_fn: _Function,
        model_dir: Path | None = None,
        config: RunConfig | None = None,
        params: Any = None,
        warm_start_from: Any = None,
    ) -> None:
        # Through the class, since libraries replace it with a static method.
        type(self)._assert_members_are_not_overridden(self)
        arguments.check_model_fn(model_fn, params)
        self._warm_start_settings = warm_start.as_settings(warm_start_from)
        self._config = _completed(config, path_text(model_dir))
        self._model_dir = self._config.model_dir
        self._session_config = self._config.session_config
        self._train_distribution = self._config.train_distribute
        self._eval_distribution = self._config.eval_distribute
        self._device_fn = graphs.device_function(self._config)
        self._model_fn = model_fn
        self._params: Any = calling.copy_params(params or {})
        logger.info("Using config: %s", vars(self._config))

    @property
    def model_dir(self) -> str:
        """The folder for checkpoints and summaries."""
        return self._model_dir

    @property
    def config(self) -> RunConfig:
        """A copy of the config, with `model_dir` and `session_config` filled in."""
        return self._config.replace()

    @property
    def params(self) -> Any:
        """A deep copy of the `params` given at construction."""
        return calling.copy_params(self._params)

    @property
    def model_fn(self) -> _Function:
        """The model as a function of `(features, labels, mode, config)`, with `params` bound."""

        def public_model_fn(features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
            return self._call_model_fn(features, labels, mode, config)

        return public_model_fn

    def latest_checkpoint(self) -> str | None:
        """Returns the prefix of the newest checkpoint, or `None` before the first."""
        return checkpoints.latest_checkpoint(self.model_dir)

    def get_variable_names(self) -> list[str]:
        """Returns the sorted names in the newest checkpoint; without one, raises `ValueError`."""
        return sorted(Reader(self._require_checkpoint()).shapes)

    def get_variable_value(self, name: str) -> Any:
        """Returns a variable's value in the newest checkpoint, as NumPy.

        Args:
            name: One of `get_variable_names()`, with or without `:0`.

        Raises:
            ValueError: There is no checkpoint.
        """
        return Reader(self._require_checkpoint())[name.removesuffix(":0")]

    def eval_dir(self, name: str | None = None) -> str:
        """Returns the folder for the summaries of the evaluation called `name`."""
        return os.path.join(self._model_dir, f"eval_{name}" if name else "eval")

    def train(
        self: _Self,
        input_fn: _Function,
        hooks: Iterable[Any] | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[Any] | None = None,
    ) -> _Self:
        """Trains from the newest checkpoint, or else from first weights, and saves.

        It also stops when the input ends, or when a hook asks. Hooks run in this order: the
        checkpoint saver, the spec's `training_chief_hooks`, the step counter, the summary saver,
        the input's initialiser, `hooks`, the step limit, the NaN check, the log of the loss, the
        spec's `training_hooks`.

        Args:
            input_fn: Builds the batches. See the class.
            hooks: A list of `SessionRunHook`s. A `CheckpointSaverHook` replaces the default one.
            steps: How many more steps to take.
            max_steps: The global step at which to stop, in place of `steps`. If it has been
                reached, neither `input_fn` nor `model_fn` is called.
            saving_listeners: A list of `CheckpointSaverListener`s, told around each save.

        Returns:
            This Estimator.

        Raises:
            ValueError: Both `steps` and `max_steps` are given, either is not positive, or
                `TF_CONFIG` makes this process a task that does not train.
            NanLossDuringTrainingError: The loss became NaN.
        """
        if self._config.task_type in (TaskType.EVALUATOR, TaskType.PS):
            raise ValueError(
                f"TF_CONFIG makes this process a {self._config.task_type!r} task, which does not "
                "train. Call train_and_evaluate, which gives each task its own job."
            )
        if steps is not None and max_steps is not None:
            raise ValueError(
                f"Can not provide both steps and max_steps, given: {steps} and {max_steps}. "
                "steps counts from the last checkpoint, max_steps from the start."
            )
        arguments.check_positive("steps", steps)
        arguments.check_positive("max_steps", max_steps)
        if max_steps is not None and max_steps <= checkpoints.latest_step(self._model_dir):
            logger.info("Skipping training since max_steps has already saved.")
            return self
        hooks = arguments.hook_list(hooks) + self._convert_train_steps_to_hooks(steps, max_steps)
        loss = self._train_model(input_fn, hooks, arguments.listener_list(saving_listeners))
        logger.info("Loss for final step: %s.", loss)
        return self

    def evaluate(
        self,
        input_fn: _Function,
        steps: int | None = None,
        hooks: Iterable[Any] | None = None,
        checkpoint_path: Path | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        """Measures the model, and writes the results as summaries to `eval_dir(name)`.

        Without any checkpoint, the model is evaluated as warm-started, or else as initialised and
        with a warning.

        Args:
            input_fn: Builds the batches. See the class.
            steps: How many batches to read. None reads until the input ends.
            hooks: They run after the input's initialiser, and before the spec's `evaluation_hooks`
                and the reading of the metrics.
            checkpoint_path: The prefix of a checkpoint. By default, the newest.
            name: Keeps the summaries of several evaluations apart.

        Returns:
            The values of `eval_metric_ops` by key, with the mean `loss` and the `global_step`.

        Raises:
            ValueError: `steps` is not positive.
        """
        hooks = arguments.hook_list(hooks)
        arguments.check_positive("steps", steps)
        checkpoint = self._checkpoint_to(checkpoint_path, "evaluate")
        with replicas.build(self._graph_recipe(), input_fn, ModeKeys.EVAL) as built:
            scaffold, spec_hooks, input_hooks, update_op, values = built
            self._maybe_warm_start(checkpoint)
            hooks = [*input_hooks, *hooks, *spec_hooks]
            results = evaluation.run(
                self._config, checkpoint, scaffold, update_op, values, hooks, steps
            )
            evaluation.write_summaries(self.eval_dir(name), results, checkpoint)
        return results

    def predict(
        self,
        input_fn: _Function,
        predict_keys: Iterable[str] | None = None,
        hooks: Iterable[Any] | None = None,
        checkpoint_path: Path | None = None,
        yield_single_examples: bool = True,
    ) -> Generator[Any, None, None]:
        """Yields the predictions for each example, or for each batch, until the input ends.

        Nothing runs, and nothing is checked, before the first value is asked for. Between values
        the caller's own default graph and execution mode are in force. Without any checkpoint or
        warm start, it warns that the weights are untrained.

        Args:
            input_fn: Builds the batches. Any labels are left aside.
            predict_keys: Which entries of a dict of predictions to compute. By default, all.
            hooks: They run after the input's initialiser, and before the spec's `prediction_hooks`.
            checkpoint_path: The prefix of a checkpoint. By default, the newest.
            yield_single_examples: Whether to split each batch along its first axis.

        Yields:
            NumPy values, in a dict if the spec's `predictions` are.

        Raises:
            ValueError: `predict_keys` selects nothing, or the predictions of a batch that is to be
                split differ in length.
        """
        hooks = arguments.hook_list(hooks)
        checkpoint = self._checkpoint_to(checkpoint_path, "predict")
        with graphs.fresh_graph(self._graph_recipe()) as graph:
            features, input_hooks = self._get_features_from_input_fn(input_fn, ModeKeys.PREDICT)
            spec = self._call_model_fn(features, None, ModeKeys.PREDICT, self.config)
            self._maybe_warm_start(checkpoint)
        batches = prediction.batches(
            graph,
            self._config,
            checkpoint,
            spec.scaffold,
            prediction.select(spec.predictions, predict_keys),
            [*input_hooks, *hooks, *spec.prediction_hooks],
        )
        with contextlib.closing(batches):
            for batch in batches:
                yield from prediction.examples(batch) if yield_single_examples else (batch,)

    def predictor(
        self,
        serving_input_receiver_fn: _Function | None = None,
        *,
        predict_keys: Iterable[str] | None = None,
        checkpoint_path: Path | None = None,
    ) -> Predictor:
        """Returns a function from a batch of features to predictions, which keeps the model loaded.

        Args:
            serving_input_receiver_fn: With it, requests hold the receiver's tensors. Without it
                they hold the features, and each new dtype or shape past the batch axis builds a
                graph.
            predict_keys: As for `predict`.
            checkpoint_path: Stays on this checkpoint. By default, the first request after a new
                checkpoint loads that one.

        Returns:
            A `Predictor`, which takes an array or a dict of them. Threads may share it.

        Raises:
            ValueError: There is no checkpoint.
        """
        return Predictor(self, serving_input_receiver_fn, predict_keys, path_text(checkpoint_path))

    def export_saved_model(
        self,
        export_dir_base: Path,
        serving_input_receiver_fn: _Function,
        assets_extra: dict[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Path | None = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Writes a SavedModel into a new folder, which appears only once it is whole.

        It is written as `temp-NUMBER` and then renamed, and a failed export leaves nothing. The
        number is the time in seconds, or the next one up when exports come faster than that.

        Args:
            export_dir_base: The folder in which to make the numbered one.
            serving_input_receiver_fn: Returns an `export.ServingInputReceiver`.
            assets_extra: Maps paths under `assets.extra` to the files to copy there.
            as_text: Whether to write `saved_model.pbtxt` in place of `saved_model.pb`.
            checkpoint_path: The prefix of a checkpoint. By default the newest, or else the source
                of the warm start.
            experimental_mode: The mode in which `model_fn` builds the graph.

        Returns:
            The new folder's path, as bytes.

        Raises:
            ValueError: There is no checkpoint to export.
        """
        receivers = {experimental_mode: serving_input_receiver_fn}
        return self._export_all_saved_models(
            export_dir_base, receivers, assets_extra, as_text, checkpoint_path
        )

    def export_savedmodel(
        self,
        export_dir_base: Path,
        serving_input_receiver_fn: _Function,
        assets_extra: dict[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Path | None = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        """The older form of `export_saved_model`, with the same result and errors.

        Args:
            export_dir_base, serving_input_receiver_fn, assets_extra, as_text, checkpoint_path: As
                for `export_saved_model`.
            strip_default_attrs: Whether to leave out the ops' attributes that have their default
                value, as `export_saved_model` always does.
        """
        receivers = {ModeKeys.PREDICT: serving_input_receiver_fn}
        return self._export_all_saved_models(
            export_dir_base, receivers, assets_extra, as_text, checkpoint_path, strip_default_attrs
        )

    def experimental_export_all_saved_models(
        self,
        export_dir_base: Path,
        input_receiver_fn_map: dict[str, _Function],
        assets_extra: dict[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Path | None = None,
    ) -> bytes:
        """Like `export_saved_model`, with training and evaluation graphs beside the serving one.

        Args:
            input_receiver_fn_map: A receiver function for each of the `ModeKeys` to export.
            export_dir_base, assets_extra, as_text, checkpoint_path: As for `export_saved_model`.

        Returns:
            The new folder's path, as bytes.
        """
        return self._export_all_saved_models(
            export_dir_base, input_receiver_fn_map, assets_extra, as_text, checkpoint_path
        )

    def _assert_members_are_not_overridden(self) -> None:
        # Published models carry their own copy of TPUEstimator, which the ban has never covered.
        if any(base.__name__ == "TPUEstimator" for base in type(self).__mro__):
            return
        overridden = [
            name
            for name in vars(Estimator)
            if not name.startswith("_")
            and name not in ("model_fn", "predictor")
            and getattr(type(self), name) is not getattr(Estimator, name)
        ]
        if overridden:
            raise ValueError(
                f"Subclasses of Estimator cannot override members of Estimator, but "
                f"{type(self).__name__} overrides {overridden}. Use other names, or wrap an "
                "Estimator instead of deriving from it."
            )

    def _graph_recipe(self) -> Recipe:
        return Recipe(
            config=self._config,
            checkpoint=self._require_checkpoint,
            device_fn=self._device_fn,
            global_step=self._create_and_assert_global_step,
            source=self._call_input_fn,
            batch=self._get_features_and_labels_from_input_fn,
            model=lambda x, y, mode: self._call_model_fn(x, y, mode, self.config),
            evaluation=lambda input_fn: self._call_model_fn_eval(input_fn, self.config),
        )

    def _require_checkpoint(self) -> str:
        checkpoint = self.latest_checkpoint()
        if checkpoint is None:
            raise ValueError(
                f"Could not find trained model in model_dir: {self._model_dir}. Train it first."
            )
        return checkpoint

    def _checkpoint_to(self, given: Path | None, purpose: str) -> str | None:
        checkpoint = path_text(given) or self.latest_checkpoint()
        if checkpoint is None:
            logger.info(
                "Could not find trained model in model_dir: %s, running initialization to %s.",
                self._model_dir,
                purpose,
            )
            if self._warm_start_settings is None:
                logger.warning(
                    "There is no checkpoint in %s, so %s runs on untrained weights, unless "
                    "model_fn loads its own. Train first, correct model_dir, or pass "
                    "checkpoint_path.",
                    self._model_dir,
                    purpose,
                )
        return checkpoint

    def _maybe_warm_start(self, checkpoint_path: str | None) -> None:
        if not checkpoint_path:
            warm_start.apply(self._warm_start_settings)

    def _create_global_step(self, graph: tf.Graph) -> Any:
        return tf.compat.v1.train.create_global_step(graph)

    def _create_and_assert_global_step(self, graph: tf.Graph) -> Any:
        step = self._create_global_step(graph)
        tf.compat.v1.train.assert_global_step(step)
        return step

    def _call_input_fn(self, input_fn: _Function, mode: str, input_context: Any = None) -> Any:
        if not callable(input_fn):
            raise TypeError(
                f"input_fn must be a function, given: {input_fn!r}. Pass one that builds the "
                "dataset, such as `lambda: tf.data.Dataset.from_tensor_slices(...)`."
            )
        extra = {} if input_context is None else {"input_context": input_context}
        with tf.device("/cpu:0"):
            return arguments.call_by_name(
                input_fn, mode=mode, params=self._params_for(mode), config=self.config, **extra
            )

    def _params_for(self, mode: str) -> Any:
        """Returns the `params` that `input_fn` receives in `mode`."""
        return self.params

    def _model_fn_params(self, mode: str) -> Any:
        return self._params_for(mode)

    def _get_features_and_labels_from_input_fn(
        self, input_fn: _Function, mode: str
    ) -> tuple[Any, Any, list[Any]]:
        return graphs.split_input(self._call_input_fn(input_fn, mode))

    def _get_features_from_input_fn(self, input_fn: _Function, mode: str) -> tuple[Any, list[Any]]:
        features, _, hooks = self._get_features_and_labels_from_input_fn(input_fn, mode)
        prediction.warn_if_endless(tf.compat.v1.get_default_graph())
        return features, hooks

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        if labels is not None and "labels" not in fn_args(self._model_fn):
            raise ValueError(
                "model_fn does not take labels, but input_fn returns labels. Add a `labels` "
                "argument, or return only features."
            )
        logger.info("Calling model_fn.")

        def call(features: Any, labels: Any) -> EstimatorSpec:
            result = arguments.call_by_name(
                self._model_fn,
                features=features,
                labels=labels,
                mode=mode,
                params=self._model_fn_params(mode),
                config=config,
            )
            return self._as_estimator_spec(result)

        spec = calling.build(call, features, labels, self._config, self.latest_checkpoint)
        logger.info("Done calling model_fn.")
        return spec

    def _as_estimator_spec(self, result: Any) -> EstimatorSpec:
        if not isinstance(result, EstimatorSpec):
            raise ValueError(f"model_fn should return an EstimatorSpec, but it gave {result!r}.")
        return result

    def _call_model_fn_eval(self, input_fn: _Function, config: Any) -> tuple[Any, ...]:
        mode = ModeKeys.EVAL
        features, labels, input_hooks = self._get_features_and_labels_from_input_fn(input_fn, mode)
        spec = self._call_model_fn(features, labels, mode, config)
        return spec.scaffold, spec.evaluation_hooks, input_hooks, *metric_ops(spec)

    def _convert_train_steps_to_hooks(self, steps: int | None, max_steps: int | None) -> list[Any]:
        if steps is None and max_steps is None:
            return []
        return [train.StopAtStepHook(steps, max_steps)]

    def _train_model(
        self, input_fn: _Function, hooks: list[Any], saving_listeners: list[Any]
    ) -> Any:
        with replicas.build(self._graph_recipe(), input_fn, ModeKeys.TRAIN) as (spec, input_hooks):
            global_step = tf.compat.v1.train.get_global_step()
            return self._train_with_estimator_spec(
                spec, input_hooks, hooks, global_step, saving_listeners
            )

    def _train_with_estimator_spec(
        self,
        estimator_spec: EstimatorSpec,
        worker_hooks: list[Any],
        hooks: list[Any],
        global_step_tensor: Any,
        saving_listeners: list[Any],
    ) -> Any:
        follows = strategies.in_lockstep(self._config) and not self._config.is_chief
        if self._warm_start_settings is not None and not follows:
            self._maybe_warm_start(self.latest_checkpoint())
        resumed = any(isinstance(hook, CheckpointInputPipelineHook) for hook in hooks)
        if self._config.resume_input and not resumed:
            hooks = [CheckpointInputPipelineHook(self), *hooks]
        hooks = [*worker_hooks, *hooks]
        return training.run(
            self._config, estimator_spec, hooks, global_step_tensor, saving_listeners
        )

    def _export_all_saved_models(
        self,
        export_dir_base: Path,
        input_receiver_fn_map: dict[str, _Function],
        assets_extra: dict[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Path | None = None,
        strip_default_attrs: bool = True,
    ) -> bytes:
        checkpoint = path_text(checkpoint_path) or self.latest_checkpoint()
        if checkpoint is None and self._warm_start_settings is not None:
            checkpoint = warm_start.source_checkpoint(self._warm_start_settings)
        return saved_model.export(
            self._graph_recipe(),
            os.fsdecode(export_dir_base),
            input_receiver_fn_map,
            checkpoint or self._require_checkpoint(),
            assets_extra=assets_extra or {},
            as_text=as_text,
            strip_default_attrs=strip_default_attrs,
        )


def _completed(config: RunConfig | None, model_dir: str | None) -> RunConfig:
    """Returns a copy of `config` that has a `model_dir` and a `session_config`."""
    if config is None:
        config = RunConfig()
        logger.info("Using default config.")
    if not isinstance(config, RunConfig):
        raise ValueError(f"config must be an instance of RunConfig, given: {config!r}.")
    if model_dir is None:
        model_dir = config.model_dir
    elif config.model_dir not in (None, model_dir):
        raise ValueError(
            f"The Estimator was given model_dir={model_dir!r}, but its RunConfig says "
            f"{config.model_dir!r}. Make them equal, or set only one."
        )
    if not model_dir:
        model_dir = tempfile.mkdtemp()
        logger.warning("Using temporary folder as model directory: %s", model_dir)
    if config.session_config is None:
        return config.replace(model_dir=model_dir, session_config=default_session_config())
    return config.replace(model_dir=model_dir)
