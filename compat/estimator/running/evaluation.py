"""Evaluation: the session that updates the metrics, and their summaries."""

from __future__ import annotations

import logging
import numbers
import time
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from compat import train
from compat.estimator.building import graphs
from compat.estimator.config.run_config import RunConfig
from compat.estimator.hooks import progress
from compat.runtime.internals.estimator import eval_step
from compat.runtime.logs import logger
from compat.train.hooks import summaries
from compat.train.scaffold import Scaffold

_PROGRESS_LINES = 10


def run(
    config: RunConfig,
    checkpoint_path: str | None,
    scaffold: Scaffold,
    update_op: tf.Operation,
    values: dict[str, Any],
    hooks: list[Any],
    steps: int | None,
) -> dict[str, Any]:
    """Updates the metrics for `steps` batches or until the input ends, and returns `values`."""
    fetches = [update_op, tf.compat.v1.assign_add(eval_step(), 1, use_locking=True)]
    if scaffold.local_init_op is not None:  # The model's own knows nothing of our counters.
        local_init_op = tf.group(scaffold.local_init_op, train.Scaffold.default_local_init_op())
        scaffold = train.Scaffold(local_init_op=local_init_op, copy_from_scaffold=scaffold)
    final = train.FinalOpsHook(values)
    creator = train.ChiefSessionCreator(
        scaffold=scaffold,
        master=config.evaluation_master,
        config=graphs.session_config(config),
        checkpoint_filename_with_path=checkpoint_path,
    )
    logger.info("Starting evaluation at %s", time.strftime("%Y-%m-%dT%H:%M:%S"))
    started = time.monotonic()
    with progress.Bar(config, "evaluate", eval_step(), values["loss"], lambda: steps) as bar:
        with train.MonitoredSession(creator, [*hooks, final, *bar.hooks]) as session:
            if steps is None:
                session.run_until_stop(fetches)
            else:
                _run_counted(session, fetches, int(np.ceil(steps)))
        bar.show_loss(final.final_ops_values["loss"])
    logger.info("Inference Time : %0.5fs", time.monotonic() - started)
    logger.info("Finished evaluation at %s", time.strftime("%Y-%m-%d-%H:%M:%S"))
    return final.final_ops_values


def _run_counted(session: train.MonitoredSession, fetches: list[Any], steps: int) -> None:
    """Runs `steps` batches, in as many stretches as there are progress lines to log."""
    logged = logger.isEnabledFor(logging.INFO)
    stretch = max(1, steps // _PROGRESS_LINES) if logged else steps
    for done in range(0, steps, stretch):
        goal = min(done + stretch, steps)
        last = session.run_until_stop(fetches, max_runs=goal - done)
        if last is not None and last[1] == goal:
            logger.info("Evaluation [%d/%d]", goal, steps)
        if session.should_stop():
            return


def write_summaries(directory: str, results: dict[str, Any], checkpoint_path: str | None) -> None:
    """Logs the results, and writes them where TensorBoard and the exporters read them."""
    step = results["global_step"]
    shown = [f"{k} = {v!s}" for k, v in sorted(results.items()) if not isinstance(v, bytes)]
    logger.info("Saving dict for global step %d: %s", step, ", ".join(shown))
    summary = tf.compat.v1.Summary()
    for name, value in results.items():
        if name != "global_step" and value is not None:
            _add_value(summary, name, value)
    writer = summaries.writer_for(directory)
    writer.add_summary(summary, step)
    if checkpoint_path:
        logger.info(
            "Saving 'checkpoint_path' summary for global step %d: %s", step, checkpoint_path
        )
        source = tf.compat.v1.Summary()
        _add_tensor(source, "checkpoint_path", checkpoint_path)
        writer.add_summary(source, step)
    writer.flush()


def _add_value(summary: tf.compat.v1.Summary, name: str, value: Any) -> None:
    if isinstance(value, numbers.Real):
        summary.value.add(tag=name, simple_value=float(value))
    elif isinstance(value, np.ndarray):
        _add_tensor(summary, name, value)
    elif isinstance(value, bytes):
        try:
            parts = tf.compat.v1.Summary.FromString(value).value
        except DecodeError:
            logger.warning("Skipping summary for %s, cannot parse string to Summary.", name)
            return
        for index, part in enumerate(parts):
            part.tag = f"{name}/{index}"
        summary.value.extend(parts)
    else:
        logger.warning(
            "Skipping summary for %s, which is no number, array or serialized Summary.", name
        )


def _add_tensor(summary: tf.compat.v1.Summary, name: str, value: Any) -> None:
    summary.value.add(tag=name, node_name=name, tensor=tf.make_tensor_proto(value))
