"""`RunConfig`: where an Estimator saves, how often, and its place in a cluster."""

from __future__ import annotations

import copy
import numbers
import os
from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

from compat.estimator.config import cluster
from compat.estimator.config.arguments import Path, path_text
from compat.runtime.internals.estimator import fn_args
from compat.runtime.logs import logger

_Config = TypeVar("_Config", bound="RunConfig")

_UNSET: Any = object()
_DEFAULT_SAVE_SECS = 600

_Rule = tuple[Callable[[Any], Any], str]
_ANYTHING: _Rule = (lambda value: True, "")
_FLAG: _Rule = (lambda value: value in (True, False), "True or False")
_NOT_NEGATIVE: _Rule = (lambda value: isinstance(value, numbers.Real) and not value < 0, ">= 0")
_POSITIVE: _Rule = (lambda value: isinstance(value, numbers.Real) and not value <= 0, "> 0")

# Every setting that `replace` accepts, and what a value other than None must be.
_RULES: dict[str, _Rule] = {
    "model_dir": (
        lambda value: isinstance(value, str | bytes | os.PathLike) and value,
        "a non-empty path",
    ),
    "tf_random_seed": (lambda value: isinstance(value, numbers.Integral), "an integer"),
    "save_summary_steps": _NOT_NEGATIVE,
    "save_checkpoints_steps": _NOT_NEGATIVE,
    "save_checkpoints_secs": _NOT_NEGATIVE,
    "session_config": (lambda value: isinstance(value, tf.compat.v1.ConfigProto), "a ConfigProto"),
    "keep_checkpoint_max": _NOT_NEGATIVE,
    "keep_checkpoint_every_n_hours": _POSITIVE,
    "log_step_count_steps": _POSITIVE,
    "train_distribute": _ANYTHING,
    "device_fn": (
        lambda value: callable(value) and tuple(fn_args(value)) == ("op",),
        'a callable with the one argument "op"',
    ),
    "protocol": (lambda value: value in ("grpc", "grpc+verbs"), '"grpc" or "grpc+verbs"'),
    "eval_distribute": _ANYTHING,
    "experimental_distribute": _ANYTHING,
    "experimental_max_worker_delay_secs": _NOT_NEGATIVE,
    "session_creation_timeout_secs": _POSITIVE,
    "checkpoint_save_graph_def": _ANYTHING,
    "run_eagerly": _FLAG,
    "jit_compile": _FLAG,
    "mixed_precision": _FLAG,
    "resume_input": _FLAG,
    "progress_bar": _FLAG,
}


def read_only(name: str, doc: str) -> Any:
    """Returns a property over the attribute `_name`, which some libraries set directly."""
    return property(lambda self: getattr(self, "_" + name), doc=doc)


def default_session_config() -> tf.compat.v1.ConfigProto:
    """Returns the `ConfigProto` of an Estimator whose `RunConfig` gives none."""
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    rewrites = config.graph_options.rewrite_options
    rewrites.meta_optimizer_iterations = rewrites.ONE
    return config


class RunConfig:
    """The settings of an Estimator's runs. Immutable: `replace` returns a changed copy.

    Checkpoints are written every 600 seconds unless `save_checkpoints_steps` or
    `save_checkpoints_secs` says otherwise; `None` for either, alone, turns them off. The cluster
    properties come from the `TF_CONFIG` environment variable as it is at construction. A bad
    value, there or here, raises `ValueError`.

    Args:
        model_dir: The folder for checkpoints and summaries, unless the Estimator names one.
        tf_random_seed: The seed of every graph that is built.
        save_summary_steps: Steps between training summaries.
        session_config: The `ConfigProto` of every session.
        keep_checkpoint_max: How many checkpoints to keep; 0 or None keeps all.
        keep_checkpoint_every_n_hours: Of those that would be deleted, one this often is kept.
        log_step_count_steps: Steps between logs of the loss and of the rate of steps.
        train_distribute, eval_distribute: The `tf.distribute` strategy for each.
        device_fn: Maps each `op` of the training graph to a device.
        protocol: That of the cluster's servers, "grpc" or "grpc+verbs".
        experimental_distribute: A `DistributeConfig`, which holds both strategies.
        experimental_max_worker_delay_secs: The longest that a worker delays its start.
        session_creation_timeout_secs: How long a worker waits for the chief.
        checkpoint_save_graph_def: Whether `graph.pbtxt` and `.meta` files are written.
        run_eagerly: Runs the model op by op, for debugging.
        jit_compile: Compiles the model with XLA.
        mixed_precision: Computes in 16 bits where that is safe.
        resume_input: Saves the input's position with each checkpoint, and reads on from there.
        progress_bar: Whether `train` and `evaluate` draw one on stderr. None draws it only if that
            is a terminal or a notebook.

    Examples:
        >>> from compat.estimator import RunConfig
        >>> config = RunConfig(save_checkpoints_steps=500, resume_input=True)
        >>> config.replace(keep_checkpoint_max=2).save_checkpoints_steps
        500
    """

    _experimental_distribute: Any
    # For subclasses that never call this constructor.
    _run_eagerly = _jit_compile = _mixed_precision = _resume_input = False
    _progress_bar = None

    def __init__(
        self,
        model_dir: Path | None = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _UNSET,
        save_checkpoints_secs: float | None = _UNSET,
        session_config: tf.compat.v1.ConfigProto | None = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: Any = None,
        device_fn: Callable[..., Any] | None = None,
        protocol: str | None = None,
        eval_distribute: Any = None,
        experimental_distribute: Any = None,
        experimental_max_worker_delay_secs: float | None = None,
        session_creation_timeout_secs: float = 7200,
        checkpoint_save_graph_def: bool = True,
        *,
        run_eagerly: bool = False,
        jit_compile: bool = False,
        mixed_precision: bool = False,
        resume_input: bool = False,
        progress_bar: bool | None = None,
    ) -> None:
        if save_checkpoints_secs is _UNSET:
            save_checkpoints_secs = _DEFAULT_SAVE_SECS if save_checkpoints_steps is _UNSET else None
        if save_checkpoints_steps is _UNSET:
            save_checkpoints_steps = None

        tf_config = cluster.read_tf_config()
        if tf_config:
            logger.info("TF_CONFIG environment variable: %s", tf_config)
        train_distribute = _chosen_strategy(
            "train_distribute", train_distribute, experimental_distribute
        )
        role = cluster.role_from(tf_config, needs_chief=train_distribute is None)
        if session_config is None and (filters := cluster.device_filters(role)):
            session_config = default_session_config()
            session_config.device_filters.extend(filters)

        self._set(
            model_dir=_agreed_model_dir(model_dir, tf_config.get("model_dir")),
            tf_random_seed=tf_random_seed,
            save_summary_steps=save_summary_steps,
            save_checkpoints_steps=save_checkpoints_steps,
            save_checkpoints_secs=save_checkpoints_secs,
            session_config=session_config,
            keep_checkpoint_max=keep_checkpoint_max,
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
            log_step_count_steps=log_step_count_steps,
            train_distribute=train_distribute,
            device_fn=device_fn,
            protocol=protocol,
            eval_distribute=eval_distribute,
            experimental_distribute=experimental_distribute,
            experimental_max_worker_delay_secs=experimental_max_worker_delay_secs,
            session_creation_timeout_secs=session_creation_timeout_secs,
            checkpoint_save_graph_def=checkpoint_save_graph_def,
            run_eagerly=run_eagerly,
            jit_compile=jit_compile,
            mixed_precision=mixed_precision,
            resume_input=resume_input,
            progress_bar=progress_bar,
        )
        self._service = tf_config.get("service")
        for name, value in vars(role).items():
            setattr(self, "_" + name, value)

    def replace(self: _Config, **kwargs: Any) -> _Config:
        """Returns a copy with the given constructor arguments changed.

        Giving one of `save_checkpoints_steps` and `save_checkpoints_secs` clears the other.

        Raises:
            ValueError: A name is not that of such an argument, or a value is bad.
        """
        unknown = sorted(set(kwargs) - set(_RULES))
        if unknown:
            raise ValueError(
                f"Replacing {', '.join(unknown)} is not supported. Allowed properties are "
                f"{list(_RULES)}; the cluster's come from TF_CONFIG."
            )
        if kwargs.get("save_checkpoints_steps") is not None:
            kwargs.setdefault("save_checkpoints_secs", None)
        if kwargs.get("save_checkpoints_secs") is not None:
            kwargs.setdefault("save_checkpoints_steps", None)
        kwargs.setdefault("session_config", copy.deepcopy(self.session_config))
        changed = copy.copy(self)
        changed._set(**kwargs)
        return changed

    def _set(self, **settings: Any) -> None:
        for name in ("train_distribute", "eval_distribute"):
            strategy = _chosen_strategy(
                name, settings.get(name), settings.get("experimental_distribute")
            )
            if strategy is not None:
                settings[name] = strategy
        for name, value in settings.items():
            accepts, expected = _RULES[name]
            if value is not None and not accepts(value):
                raise ValueError(f"{name} should be {expected}, given: {value!r}.")
            setattr(self, "_" + name, path_text(value) if name == "model_dir" else value)
        if self.save_checkpoints_steps is not None and self.save_checkpoints_secs is not None:
            raise ValueError(
                "save_checkpoints_steps and save_checkpoints_secs cannot be both set, given: "
                f"{self.save_checkpoints_steps} and {self.save_checkpoints_secs}. Pass only one."
            )
        if self.run_eagerly and self.jit_compile:
            raise ValueError("run_eagerly and jit_compile exclude each other. Pass only one.")

    model_dir = read_only("model_dir", "The folder for checkpoints and summaries.")
    tf_random_seed = read_only("tf_random_seed", "The seed of every graph that is built.")
    save_summary_steps = read_only("save_summary_steps", "Steps between training summaries.")
    save_checkpoints_steps = read_only("save_checkpoints_steps", "Steps between checkpoints.")
    save_checkpoints_secs = read_only("save_checkpoints_secs", "Seconds between checkpoints.")
    session_config = read_only("session_config", "The `ConfigProto` of every session.")
    keep_checkpoint_max = read_only("keep_checkpoint_max", "Checkpoints kept; 0 or None for all.")
    keep_checkpoint_every_n_hours = read_only(
        "keep_checkpoint_every_n_hours", "Hours between checkpoints that are kept for good."
    )
    log_step_count_steps = read_only("log_step_count_steps", "Steps between loss and rate logs.")
    train_distribute = read_only("train_distribute", "The strategy for training.")
    eval_distribute = read_only("eval_distribute", "The strategy for evaluation.")
    device_fn = read_only("device_fn", "Chooses a device for each op of the training graph.")
    protocol = read_only("protocol", "The protocol of the cluster's servers.")
    experimental_max_worker_delay_secs = read_only(
        "experimental_max_worker_delay_secs", "The longest that a worker delays its start."
    )
    session_creation_timeout_secs = read_only(
        "session_creation_timeout_secs", "How long a worker waits for the chief."
    )
    checkpoint_save_graph_def = read_only(
        "checkpoint_save_graph_def", "Whether `graph.pbtxt` and `.meta` files are written."
    )
    run_eagerly = read_only("run_eagerly", "Whether the model runs op by op, for debugging.")
    jit_compile = read_only("jit_compile", "Whether XLA compiles the model.")
    mixed_precision = read_only("mixed_precision", "Whether safe ops compute in 16 bits.")
    resume_input = read_only("resume_input", "Whether training input goes on where it stopped.")
    progress_bar = read_only("progress_bar", "Whether to draw one; None for only where watched.")

    cluster_spec = read_only("cluster_spec", "The training cluster; empty outside one.")
    task_type = read_only("task_type", "This process's job.")
    task_id = read_only("task_id", "This process's index within its job.")
    global_id_in_cluster = read_only(
        "global_id_in_cluster", "An index over all tasks: chief first, parameter servers last."
    )
    is_chief = read_only("is_chief", "Whether this process initialises and saves the model.")
    master = read_only("master", "The session target for training and prediction.")
    evaluation_master = read_only("evaluation_master", "The session target for evaluation.")
    num_ps_replicas = read_only("num_ps_replicas", "The number of parameter servers.")
    num_worker_replicas = read_only("num_worker_replicas", "Workers, the chief included.")
    service = read_only("service", 'The "service" entry of `TF_CONFIG`.')


def _agreed_model_dir(given: Path | None, from_environment: Any) -> Any:
    if from_environment is None:
        return given
    if not from_environment or not isinstance(from_environment, str):
        raise ValueError(
            f"model_dir in TF_CONFIG should be a non-empty path, given: {from_environment!r}."
        )
    if given is not None and path_text(given) != from_environment:
        raise ValueError(
            f"RunConfig was given model_dir={given!r}, but TF_CONFIG says {from_environment!r}. "
            "Make them equal, or set only one."
        )
    return from_environment


def _chosen_strategy(name: str, given: Any, bundle: Any) -> Any:
    """The strategy for the setting `name`, given directly or in `experimental_distribute`."""
    if bundle is not None:
        if not hasattr(bundle, name):
            raise ValueError(
                "experimental_distribute should be a DistributeConfig, with train_distribute and "
                f"eval_distribute, given: {bundle!r}."
            )
        if getattr(bundle, "remote_cluster", None):
            raise NotImplementedError(
                "DistributeConfig(remote_cluster=...) is not supported. Run the program on every "
                "task, and describe the cluster in TF_CONFIG."
            )
        bundled = getattr(bundle, name)
        if given is not None and bundled is not None and given is not bundled:
            raise ValueError(f"Set either {name} or experimental_distribute.{name}, but not both.")
        given = bundled if given is None else given
    if isinstance(given, tf.distribute.experimental.ParameterServerStrategy):
        raise ValueError(
            f"{name} cannot be TensorFlow 2's ParameterServerStrategy, which needs a coordinator. "
            "Use tf.compat.v1.distribute.experimental.ParameterServerStrategy."
        )
    return given
