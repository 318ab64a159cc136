"""Keeps the best checkpoints of a run in a form that training can go on from."""

from __future__ import annotations

import json
import math
import os
from typing import Any

import tensorflow as tf

from compat.estimator.hooks import input_state
from compat.estimator.jobs.exporters import Exporter
from compat.train.checkpoints import CheckpointStore, files, state_file

_SCORES = "scores.json"


class BestCheckpoints(Exporter):
    """Copies the `keep` checkpoints with the best `metric` to `model_dir/export/<name>`.

    That folder is a model directory whose current checkpoint is the best one. Copy it to train on.
    It remembers the scores, so a restarted job goes on comparing with them.

    Args:
        name: Its folder under `model_dir/export`.
        metric: A key of the evaluation's results.
        mode: "min" or "max", for whichever is better.
        keep: How many checkpoints to keep.

    Raises:
        ValueError: `mode` is another, or `keep` is no positive integer. From `export`, the
            evaluation lacks `metric`.
    """

    def __init__(
        self,
        name: str = "best_checkpoints",
        *,
        metric: str = "loss",
        mode: str = "min",
        keep: int = 1,
    ) -> None:
        if mode not in ("min", "max"):
            raise ValueError(f'mode must be "min" or "max", given: {mode!r}.')
        if not isinstance(keep, int) or keep < 1:
            raise ValueError(f"keep must be a positive integer, given: {keep!r}.")
        self._name = name
        self._metric = metric
        self._sign = 1 if mode == "min" else -1
        self._keep = keep

    @property
    def name(self) -> str:
        return self._name

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: dict[str, Any] | None,
        is_the_final_export: bool,
    ) -> bytes | None:
        """Returns the prefix of the copy, or `None` for a checkpoint that is not among the best."""
        if not eval_result or self._metric not in eval_result:
            raise ValueError(
                f"BestCheckpoints ranks by {self._metric!r}, but the evaluation gave "
                f"{sorted(eval_result or ())}. Pass one of those as metric=."
            )
        score = float(eval_result[self._metric])
        if checkpoint_path is None or math.isnan(score):
            return None
        name = os.path.basename(checkpoint_path)
        with CheckpointStore(export_path) as store:
            folder = store.directory
            scores = {**self._scores(folder), name: score}
            best = sorted(scores, key=lambda kept: self._sign * scores[kept])[: self._keep]
            if name not in best:
                return None
            record = json.dumps({"metric": self._metric, "scores": scores}, indent=1)
            files.write_atomically(os.path.join(folder, _SCORES), record.encode())
            _copy_input_state(checkpoint_path, folder)
            copy = store.save(name, lambda prefix: _copy(checkpoint_path, prefix))
            if copy is not None:
                _keep_only(folder, best, list(scores))
            return (copy and os.fsencode(copy)) or None

    def _scores(self, folder: str) -> dict[str, float]:
        path = os.path.join(folder, _SCORES)
        if not tf.io.gfile.exists(path):
            return {}
        record = json.loads(files.read(path))
        if record["metric"] != self._metric:
            raise ValueError(
                f"The checkpoints in {folder} were ranked by {record['metric']!r}, not by "
                f"{self._metric!r}. Give this BestCheckpoints another name."
            )
        scores = record["scores"].items()
        return {name: score for name, score in scores if files.parts(os.path.join(folder, name))}


def _copy(source: str, target: str) -> None:
    for path in files.parts(source):
        tf.io.gfile.copy(path, target + path[len(source) :])


def _copy_input_state(checkpoint: str, folder: str) -> None:
    name = os.path.join(input_state.FOLDER, str(state_file.split_step(checkpoint)[1]))
    source = os.path.join(os.path.dirname(checkpoint), name)
    if tf.io.gfile.exists(source):
        tf.io.gfile.makedirs(os.path.join(folder, input_state.FOLDER))
        files.write_atomically(os.path.join(folder, name), files.read(source))


def _keep_only(folder: str, best: list[str], present: list[str]) -> None:
    listing = state_file.render([os.path.join(folder, name) for name in reversed(best)], folder)
    files.write_atomically(os.path.join(folder, state_file.NAME), listing)
    for name in set(present) - set(best):
        for path in reversed(files.parts(os.path.join(folder, name))):
            files.remove(path)
    input_state.prune(folder)
