"""Training: the hooks that a `RunConfig` calls for, and the session that runs them."""

from __future__ import annotations

import os
from typing import Any

import tensorflow as tf

from compat import train
from compat.estimator.building import graphs
from compat.estimator.building.distribution import strategies
from compat.estimator.building.distribution.lockstep import LockstepHook
from compat.estimator.config.cluster import TaskType
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.hooks import progress
from compat.estimator.hooks.input_state import CheckpointInputPipelineHook
from compat.runtime import switches
from compat.runtime.logs import logger
from compat.train.hooks.checkpoint_saver import lend_listeners, overlap_saves
from compat.train.loop.schedule import GlobalStepHook
from compat.train.scaffold import Scaffold

_KEYS = tf.compat.v1.GraphKeys
_SAVERS = (train.CheckpointSaverHook, tf.compat.v1.train.CheckpointSaverHook)
_BLIND_TO_CHECKPOINTS = (
    graphs.DatasetInitializerHook,
    train.LoggingTensorHook,
    train.NanTensorHook,
    train.StepCounterHook,
    train.StopAtStepHook,
    train.SummarySaverHook,
)


class SavingHook(GlobalStepHook):
    """A hook that saves through `saver`, the checkpoint hook that `run` gives it."""

    saver: Any = None


def run(
    config: RunConfig,
    spec: EstimatorSpec,
    hooks: list[Any],
    global_step: tf.Variable,
    listeners: list[Any],
) -> Any:
    """Trains the default graph until a hook or the input stops it, and returns the last loss."""
    _record_loss(spec.loss)
    _add_saver(config, spec.scaffold)
    hooks = [*hooks, *_loss_hooks(config, spec.loss, global_step), *spec.training_hooks]
    chief_hooks = _chief_hooks(config, spec, hooks, listeners)
    if not config.is_chief:
        hooks = [hook for hook in hooks if not _saves_into(hook, config.model_dir)]
    # Such a worker has variables of its own to initialise, and then takes the chief's values.
    follows = strategies.in_lockstep(config) and not config.is_chief

    summary_steps, rate_steps = config.save_summary_steps, config.log_step_count_steps
    if {TaskType.MASTER, TaskType.WORKER} <= set(config.cluster_spec.jobs):
        # A master pauses to evaluate, which would leave gaps: the first worker reports instead.
        summary_steps, rate_steps = 0, None
        if (config.task_type, config.task_id) == (TaskType.WORKER, 0):
            hooks += _reporting_hooks(config, spec.scaffold)

    bar = progress.Bar(config, "train", global_step, spec.loss, lambda: _last_step(hooks))
    with (
        bar,
        train.MonitoredTrainingSession(
            master="" if strategies.trains_alone(config) else config.master,
            is_chief=config.is_chief or follows,
            checkpoint_dir=None if follows else config.model_dir,
            scaffold=spec.scaffold,
            hooks=[*hooks, *bar.hooks],
            chief_only_hooks=[] if follows else chief_hooks,
            save_checkpoint_secs=0,
            save_summaries_steps=summary_steps or 0,
            config=strategies.session_config(config, graphs.session_config(config)),
            log_step_count_steps=rate_steps,
            max_wait_secs=config.session_creation_timeout_secs,
            save_graph_def=config.checkpoint_save_graph_def,
        ) as session,
    ):
        last = session.run_until_stop([spec.train_op, spec.loss])
        if last is not None:
            bar.show_loss(last[1])
    if last is None:
        logger.warning(
            "Training with estimator made no steps. Perhaps input is empty or misspecified."
        )
        return None
    return last[1]


def _saves_into(hook: Any, directory: str) -> bool:
    if not isinstance(hook, _SAVERS):
        return False
    return os.path.normpath(hook._checkpoint_dir) == os.path.normpath(directory)


def _last_step(hooks: list[Any]) -> int | None:
    limits = (hook._last_step for hook in hooks if isinstance(hook, train.StopAtStepHook))
    return min(map(int, limits), default=None)


def _record_loss(loss: tf.Tensor) -> None:
    summaries = tf.compat.v1.get_collection(_KEYS.SUMMARIES)
    if all(summary.op.name != "loss" for summary in summaries):
        tf.compat.v1.summary.scalar("loss", loss)
    tf.compat.v1.add_to_collection(_KEYS.LOSSES, loss)


def _add_saver(config: RunConfig, scaffold: Scaffold) -> None:
    if scaffold.saver or tf.compat.v1.get_collection(_KEYS.SAVERS):
        return
    saver = tf.compat.v1.train.Saver(
        sharded=True,
        max_to_keep=config.keep_checkpoint_max,
        keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
        # Hooks may still add variables in `begin`.
        defer_build=True,
        save_relative_paths=True,
    )
    tf.compat.v1.add_to_collection(_KEYS.SAVERS, saver)


def _loss_hooks(config: RunConfig, loss: tf.Tensor, global_step: tf.Variable) -> list[Any]:
    hooks: list[Any] = [train.NanTensorHook(loss)]
    if config.log_step_count_steps is not None:
        tensors = {"loss": loss, "step": global_step}
        hooks.append(train.LoggingTensorHook(tensors, every_n_iter=config.log_step_count_steps))
    return hooks


def _chief_hooks(
    config: RunConfig, spec: EstimatorSpec, hooks: list[Any], listeners: list[Any]
) -> list[Any]:
    """Adds a checkpoint hook unless the user brought one, and attaches the listeners to it."""
    chief_hooks = list(spec.training_chief_hooks)
    saving: Any = next((hook for hook in hooks + chief_hooks if isinstance(hook, _SAVERS)), None)
    if saving is None and (config.save_checkpoints_secs or config.save_checkpoints_steps):
        saving = train.CheckpointSaverHook(
            config.model_dir,
            save_secs=config.save_checkpoints_secs,
            save_steps=config.save_checkpoints_steps,
            scaffold=spec.scaffold,
            save_graph_def=config.checkpoint_save_graph_def,
        )
        if not listeners and _unobserved(config, [*hooks, *chief_hooks]):
            overlap_saves(saving)
        chief_hooks.insert(0, saving)
    inputs = [hook.listener for hook in hooks if isinstance(hook, CheckpointInputPipelineHook)]
    borrowers = [hook for hook in hooks if isinstance(hook, SavingHook)]
    for hook in borrowers:
        hook.saver = saving
    pooling = [hook.listener for hook in hooks if saving and isinstance(hook, LockstepHook)]
    listeners = pooling + inputs + listeners
    if saving is not None:
        lend_listeners(saving, listeners)
    elif listeners or borrowers:
        raise ValueError(
            "saving_listeners, train_and_evaluate and resumed input need checkpoints, but "
            "saving is switched off. Set save_checkpoints_steps or save_checkpoints_secs in "
            "the RunConfig."
        )
    return chief_hooks


def _unobserved(config: RunConfig, hooks: list[Any]) -> bool:
    """Whether nothing that runs between steps could see a checkpoint come a little later."""
    return (
        switches.is_on("background_saves")
        and not config.cluster_spec
        and all(type(hook) in _BLIND_TO_CHECKPOINTS for hook in hooks)
    )


def _reporting_hooks(config: RunConfig, scaffold: Scaffold) -> list[Any]:
    hooks: list[Any] = []
    if config.save_summary_steps:
        hooks.append(
            train.SummarySaverHook(
                save_steps=config.save_summary_steps, output_dir=config.model_dir, scaffold=scaffold
            )
        )
    if config.log_step_count_steps:
        hooks.append(
            train.StepCounterHook(
                every_n_steps=config.log_step_count_steps, output_dir=config.model_dir
            )
        )
    return hooks
