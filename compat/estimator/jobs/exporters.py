"""Exporters: what to export after an evaluation, and how many exports to keep."""

from __future__ import annotations

import abc
import functools
import math
import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat.estimator.export import saved_model
from compat.estimator.jobs import history
from compat.runtime.internals.estimator import fn_args
from compat.runtime.logs import logger

_DEFAULT_EVENTS = "eval/*.tfevents.*"


class Exporter(abc.ABC):
    """Decides, after each evaluation, whether and how to export the model."""

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """The folder under `model_dir/export` that this exporter writes to."""

    @abc.abstractmethod
    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: dict[str, Any] | None,
        is_the_final_export: bool,
    ) -> bytes | None:
        """Returns the folder of the new export, or `None` when there is none.

        Args:
            estimator: The one that was evaluated.
            export_path: The folder under which this exporter writes.
            checkpoint_path: The checkpoint that was evaluated.
            eval_result: Its metrics, by name.
            is_the_final_export: Whether training has reached `max_steps`.
        """


class _SavedModelExporter(Exporter):
    """Exports a serving graph every time it is asked.

    Args:
        name: Its folder under `model_dir/export`.
        serving_input_receiver_fn, assets_extra, as_text: As for `Estimator.export_saved_model`.
    """

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[..., Any],
        assets_extra: dict[str, Any] | None = None,
        as_text: bool = False,
    ) -> None:
        self._name = name
        self._serving_input_receiver_fn = serving_input_receiver_fn
        self._assets_extra = assets_extra
        self._as_text = as_text

    @property
    def name(self) -> str:
        return self._name

    @functools.cached_property
    def _saved_model_exporter(self) -> _SavedModelExporter:
        """An exporter of the same graph that has no conditions and deletes nothing."""
        return _SavedModelExporter(
            self._name, self._serving_input_receiver_fn, self._assets_extra, self._as_text
        )

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: dict[str, Any] | None,
        is_the_final_export: bool,
    ) -> bytes | None:
        return estimator.export_saved_model(
            export_path,
            self._serving_input_receiver_fn,
            assets_extra=self._assets_extra,
            as_text=self._as_text,
            checkpoint_path=checkpoint_path,
        )


class FinalExporter(_SavedModelExporter):
    """Exports once, after the evaluation at `max_steps`.

    Args:
        name, serving_input_receiver_fn, assets_extra, as_text: As for `LatestExporter`.
    """

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: dict[str, Any] | None,
        is_the_final_export: bool,
    ) -> bytes | None:
        if not is_the_final_export:
            return None
        logger.info("Performing the final export in the end of training.")
        return super().export(estimator, export_path, checkpoint_path, eval_result, True)


class LatestExporter(_SavedModelExporter):
    """Exports after every evaluation, and deletes old exports.

    Args:
        name: Its folder under `model_dir/export`.
        serving_input_receiver_fn, assets_extra, as_text: As for `Estimator.export_saved_model`.
        exports_to_keep: How many of the newest to keep. None keeps all.

    Raises:
        ValueError: `exports_to_keep` is not positive.
    """

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[..., Any],
        assets_extra: dict[str, Any] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError(
                f"exports_to_keep must be positive, or None to keep all, given: {exports_to_keep}."
            )
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text)
        self._exports_to_keep = exports_to_keep

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: dict[str, Any] | None,
        is_the_final_export: bool,
    ) -> bytes | None:
        exported = super().export(
            estimator, export_path, checkpoint_path, eval_result, is_the_final_export
        )
        self._garbage_collect_exports(export_path)
        return exported

    # Frameworks' own exporters call this and `_saved_model_exporter`, under these names.
    def _garbage_collect_exports(self, export_dir_base: str) -> None:
        if self._exports_to_keep is not None:
            _remove_old_exports(os.fsdecode(export_dir_base), self._exports_to_keep)


def _loss_smaller(best_eval_result: dict[str, Any], current_eval_result: dict[str, Any]) -> bool:
    for result in (best_eval_result, current_eval_result):
        if not result or "loss" not in result:
            raise ValueError(f"BestExporter compares losses, but the evaluation gave {result!r}.")
    best, current = best_eval_result["loss"], current_eval_result["loss"]
    return bool(current < best or (math.isnan(best) and not math.isnan(current)))


def _verify_compare_fn_args(compare_fn: Callable[..., bool] | None) -> None:
    wanted = {"best_eval_result", "current_eval_result"}
    if compare_fn is None or set(fn_args(compare_fn)) != wanted:
        raise ValueError(
            f"compare_fn must take exactly the arguments {sorted(wanted)}, given: {compare_fn}."
        )


class BestExporter(LatestExporter):
    """Exports the first model, and then each that is better than all before it.

    Args:
        name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep: As for
            `LatestExporter`.
        event_file_pattern: The files under `model_dir` with the earlier evaluations, with which a
            restarted job compares. None starts afresh.
        compare_fn: Takes `best_eval_result` and `current_eval_result`, and returns whether the
            current one is better. By default, whether its `loss` is smaller.

    Raises:
        ValueError: `compare_fn` has other parameters.
    """

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: Any = None,
        event_file_pattern: str | None = _DEFAULT_EVENTS,
        compare_fn: Callable[..., bool] = _loss_smaller,
        assets_extra: dict[str, Any] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        _verify_compare_fn_args(compare_fn)
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._event_file_pattern = event_file_pattern
        self._compare_fn = compare_fn
        self._model_dir: str | None = None
        self._best_eval_result: dict[str, Any] | None = None

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: dict[str, Any] | None,
        is_the_final_export: bool,
    ) -> bytes | None:
        if self._model_dir != estimator.model_dir:
            self._model_dir, self._best_eval_result = estimator.model_dir, None
            if self._event_file_pattern and saved_model.versions(os.fsdecode(export_path)):
                for result in self._earlier_results(estimator.model_dir, eval_result or {}):
                    if self._beats_best(result):
                        self._best_eval_result = result
        if not self._beats_best(eval_result):
            return None
        logger.info("Performing best model export.")
        exported = super().export(
            estimator, export_path, checkpoint_path, eval_result, is_the_final_export
        )
        self._best_eval_result = eval_result
        return exported

    def _beats_best(self, result: dict[str, Any] | None) -> bool:
        best = self._best_eval_result
        return best is None or self._compare_fn(best_eval_result=best, current_eval_result=result)

    def _earlier_results(self, model_dir: str, current: dict[str, Any]) -> list[dict[str, Any]]:
        step = current.get("global_step")
        past = history.read_events(history.matching(model_dir, str(self._event_file_pattern)))
        if self._event_file_pattern == _DEFAULT_EVENTS and step is not None:
            # A named evaluation has a folder of its own: the one that holds this very result.
            for named in map(history.read_eval_metrics, history.matching(model_dir, "eval_*")):
                if named.get(step, {}).get("loss", math.nan) == current.get("loss"):
                    past = named
        return [{**metrics, "global_step": at} for at, metrics in past.items() if at != step]


def _remove_old_exports(base: str, keep: int) -> None:
    # Only folders named by a ten-digit time are ours; "1" or "2024" is the user's own.
    ours = [version for version in saved_model.versions(base) if len(str(version)) == 10]
    for version in ours[:-keep]:
        path = os.path.join(base, str(version))
        try:
            tf.io.gfile.rmtree(path)
        except tf.errors.NotFoundError as error:
            logger.warning("Can not delete %s recursively: %s", path, error)
