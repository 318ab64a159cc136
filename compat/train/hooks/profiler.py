"""A hook that writes timelines."""

from __future__ import annotations

import os
from typing import Any

import tensorflow as tf

from compat.runtime.internals import training
from compat.runtime.logs import logger
from compat.train.hooks.sampling import SamplingHook
from compat.train.hooks.timer import SecondOrStepTimer
from compat.train.loop.protocol import SessionRunArgs, SessionRunContext, SessionRunValues

_RunOptions = tf.compat.v1.RunOptions


class ProfilerHook(SamplingHook):
    """Traces a run at an interval, never the first, into a Chrome trace `timeline-STEP.json`.

    Args:
        save_steps, save_secs: The interval. Give exactly one.
        output_dir: Where the traces go.
        show_dataflow: Whether to draw arrows from each tensor's producer to its users.
        show_memory: Whether to show allocations.
    """

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: str | os.PathLike[str] = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._output_dir = os.fspath(output_dir) or os.curdir
        folder = self._output_dir.replace("{", "{{").replace("}", "}}")
        self._output_file = os.path.join(folder, "timeline-{}.json")
        self._show_dataflow = show_dataflow
        self._show_memory = show_memory

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        first = self._next_step is None
        self._request_summary = not first and self._timer.should_trigger_for_step(self._next_step)
        options = _RunOptions(trace_level=_RunOptions.FULL_TRACE) if self._request_summary else None
        return SessionRunArgs({"global_step": self._global_step_tensor}, options=options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        first = self._next_step is None
        if first:
            self._wake(run_context)
            self._timer.update_last_triggered_step(self._next_step - 2)
        elif self._request_summary:
            self._wake(run_context)
            self._write(self._next_step - 1, run_values.run_metadata)
        else:
            self._pass_over(run_context, run_values.results["global_step"])

    def _write(self, step: int, metadata: tf.compat.v1.RunMetadata) -> None:
        self._timer.update_last_triggered_step(step)
        self._file_writer.add_run_metadata(metadata, f"step_{step}")
        self._save(step, self._output_file.format(step), metadata.step_stats)

    # Subclasses use `_file_writer`, `_output_file` and `_save`, under these names.
    @property
    def _file_writer(self) -> tf.compat.v1.summary.FileWriter:
        return self._summary_writer

    @_file_writer.setter
    def _file_writer(self, writer: tf.compat.v1.summary.FileWriter) -> None:
        self._summary_writer = writer

    def _save(self, step: int, save_path: str, step_stats: Any) -> None:
        logger.info("Saving timeline for %d into '%s'.", step, save_path)
        timeline = training.Timeline(step_stats)
        with tf.io.gfile.GFile(save_path, "w") as file:
            file.write(
                timeline.generate_chrome_trace_format(self._show_dataflow, self._show_memory)
            )
