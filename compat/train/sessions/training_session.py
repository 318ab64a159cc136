"""`MonitoredTrainingSession`: a monitored session with the usual hooks of a training job."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from compat.runtime.internals import distribution
from compat.train.hooks.checkpoint_saver import CheckpointSaverHook
from compat.train.hooks.step_counter import StepCounterHook
from compat.train.hooks.summary_saver import SummarySaverHook
from compat.train.scaffold import Scaffold
from compat.train.sessions.creators import ChiefSessionCreator, WorkerSessionCreator
from compat.train.sessions.monitored import MonitoredSession, checked_hooks

USE_DEFAULT: Any = object()


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: str | os.PathLike[str] | None = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[Any] | None = None,
    chief_only_hooks: Iterable[Any] | None = None,
    save_checkpoint_secs: float | None = USE_DEFAULT,
    save_summaries_steps: int | None = USE_DEFAULT,
    save_summaries_secs: float | None = USE_DEFAULT,
    config: tf.compat.v1.ConfigProto | None = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = USE_DEFAULT,
    summary_dir: str | os.PathLike[str] | None = None,
    save_graph_def: bool = True,
    *,
    checkpoint: tf.train.Checkpoint | None = None,
) -> MonitoredSession:
    """Opens a `MonitoredSession` for training.

    A chief restores from `checkpoint_dir` or initialises the model. It saves a checkpoint every 600
    seconds and summaries every 100 steps unless given other intervals; None turns either off. Any
    other worker waits up to `max_wait_secs` for the chief, and writes nothing. Under TensorFlow's
    distribute coordinator, the task's role and target take the place of `is_chief` and `master`.

    Hooks run in this order: `chief_only_hooks`, the step counter, the summary saver, the checkpoint
    saver, `hooks`.

    Opened in eager mode, it runs native steps: `session.run(step_fn)`. `checkpoint` then says
    what to save and restore, as in `tf.train.Checkpoint(model=model, optimizer=optimizer)`.

    Args:
        master, config: The session's target and `ConfigProto`.
        scaffold: Says how to initialise, summarise and save the model.
        save_checkpoint_secs, save_checkpoint_steps: The interval of checkpoints. Give one.
        save_summaries_secs, save_summaries_steps: The interval of summaries. Give one.
        stop_grace_period_secs: How long closing waits for the coordinator's threads.
        log_step_count_steps: Steps between logs of the rate of steps.
        summary_dir: Where summaries go, if not to `checkpoint_dir`.
        save_graph_def: Whether `graph.pbtxt` and `.meta` files are written.

    Returns:
        The open session, for a `with` block.

    Raises:
        TypeError: `checkpoint` is no `tf.train.Checkpoint`, or the scaffold has a saver too.

    Examples:
        >>> import tensorflow as tf
        >>> from compat import train
        >>> with tf.Graph().as_default():
        ...     step = tf.compat.v1.train.get_or_create_global_step().assign_add(1)
        ...     hooks = [train.StopAtStepHook(last_step=3)]
        ...     with train.MonitoredTrainingSession(hooks=hooks) as session:
        ...         while not session.should_stop():
        ...             print(session.run(step))
        1
        2
        3
    """
    scaffold = scaffold or Scaffold()
    if checkpoint is not None:
        if not isinstance(checkpoint, tf.train.Checkpoint) or scaffold.saver is not None:
            raise TypeError(
                "checkpoint must be a tf.train.Checkpoint, such as tf.train.Checkpoint(model=m), "
                f"and the scaffold must have no saver; got {checkpoint!r}."
            )
        scaffold = Scaffold(saver=checkpoint, copy_from_scaffold=scaffold)
    summary_dir = summary_dir or checkpoint_dir
    if (task := distribution.coordinated_task()) is not None:
        creator = task.session_creator(scaffold, config, checkpoint_dir, None, max_wait_secs)
        chief_only_hooks = chief_only_hooks if task.is_chief else None
        summary_dir = summary_dir if task.should_save_summary else None
        checkpoint_dir = checkpoint_dir if task.should_checkpoint else None
    elif is_chief:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    else:
        waiter = WorkerSessionCreator(scaffold, master, config, max_wait_secs)
        return MonitoredSession(waiter, hooks, stop_grace_period_secs)

    own_hooks = checked_hooks(chief_only_hooks)
    if summary_dir and log_step_count_steps and log_step_count_steps > 0:
        own_hooks.append(StepCounterHook(log_step_count_steps, output_dir=summary_dir))
    interval = _interval(save_summaries_secs, save_summaries_steps, default={"save_steps": 100})
    if summary_dir and interval:
        own_hooks.append(SummarySaverHook(output_dir=summary_dir, scaffold=scaffold, **interval))
    interval = _interval(save_checkpoint_secs, save_checkpoint_steps, default={"save_secs": 600})
    if checkpoint_dir and interval:
        own_hooks.append(
            CheckpointSaverHook(
                checkpoint_dir, scaffold=scaffold, save_graph_def=save_graph_def, **interval
            )
        )
    return MonitoredSession(creator, own_hooks + checked_hooks(hooks), stop_grace_period_secs)


def _interval(secs: Any, steps: Any, default: dict[str, Any]) -> dict[str, Any]:
    """A hook's interval arguments, or nothing if it is switched off."""
    given = {"save_secs": secs, "save_steps": steps}
    given = {key: value for key, value in given.items() if value is not USE_DEFAULT}
    if not given:
        return default
    return given if any(value and value > 0 for value in given.values()) else {}
