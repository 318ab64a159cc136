"""A hook that writes summaries."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from compat._types import Fetches
from compat.runtime.internals import execution
from compat.train.hooks import summaries
from compat.train.hooks.sampling import SamplingHook
from compat.train.hooks.timer import SecondOrStepTimer
from compat.train.loop.protocol import SessionRunArgs, SessionRunContext, SessionRunValues
from compat.train.loop.schedule import Alarm
from compat.train.scaffold import Scaffold

_SessionLog = tf.compat.v1.SessionLog


class SummarySaverHook(SamplingHook):
    """Writes `summary_op`, or the scaffold's, on the first run and then at an interval.

    With native steps, `summary_op` lists names, variables or callables. Each gives a serialized
    summary, a number, an array for a histogram, or a dictionary of numbers and arrays by tag.

    Args:
        save_steps, save_secs: The interval. Give exactly one.
        output_dir, summary_writer: Where summaries go. The writer wins.
        scaffold, summary_op: What to write. Give exactly one.

    Raises:
        ValueError: Either pair that needs exactly one has both or neither.
    """

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: str | os.PathLike[str] | None = None,
        summary_writer: tf.compat.v1.summary.FileWriter | None = None,
        scaffold: Scaffold | None = None,
        summary_op: Fetches | None = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Exactly one of scaffold or summary_op must be provided.")
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._output_dir = output_dir
        self._summary_writer = summary_writer
        self._scaffold = scaffold
        self._summary_op = summary_op

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        first = self._next_step is None
        self._request_summary = first or self._timer.should_trigger_for_step(self._next_step)
        fetches = {"global_step": self._global_step_tensor}
        if self._request_summary and self._get_summary_op() is not None:
            fetches["summary"] = self._get_summary_op()
        return SessionRunArgs(fetches)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if not self._request_summary:
            self._pass_over(run_context, run_values.results["global_step"])
            return
        first = self._next_step is None
        self._wake(run_context)
        step, writer = self._next_step - 1, self._summary_writer
        self._timer.update_last_triggered_step(step)
        if writer is None:
            return
        if first:
            if self._output_dir and getattr(run_context.session, "runs_a_graph", True):
                summaries.add_graph_once(writer, run_context.session.graph)
            # Tells TensorBoard to drop the later steps of a run that was restarted.
            writer.add_session_log(_SessionLog(status=_SessionLog.START), step)
        for op, value in zip(self._get_summary_op() or (), run_values.results.get("summary", ())):
            writer.add_summary(_as_summary(op, value), step)

    def _alarm(self) -> Alarm | None:
        if self._next_step is not None and self._get_summary_op() is None:
            return Alarm()
        return super()._alarm()

    def _get_summary_op(self) -> list[Any] | None:
        op = self._summary_op if self._scaffold is None else self._scaffold.summary_op
        if op is None:
            return None
        return list(op) if isinstance(op, (list, tuple)) else [op]


def _as_summary(op: Any, value: Any) -> Any:
    if isinstance(value, (bytes, tf.compat.v1.Summary)):
        return value
    name = op if isinstance(op, str) else getattr(op, "path", None) or getattr(op, "name", None)
    tagged = (
        value if isinstance(value, Mapping) else {name or getattr(op, "__name__", "value"): value}
    )
    summary = tf.compat.v1.Summary()
    for tag, item in tagged.items():
        tag = str(tag).removesuffix(":0")
        if np.ndim(item) == 0:
            summary.value.add(tag=tag, simple_value=float(item))
        else:
            with execution.eager_mode():
                summary.MergeFromString(tf.raw_ops.HistogramSummary(tag=tag, values=item).numpy())
    return summary
