"""Exporters: what to export after an evaluation, and how many exports to keep."""

from __future__ import annotations

import abc
import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat.estimator.export import saved_model
from compat.runtime.logs import logger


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
        """Returns the folder of the new export, or `None` when there is none."""


class _SavedModelExporter(Exporter):
    """Exports a serving graph every time it is asked."""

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
    """Exports once, after the last evaluation."""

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
    """Exports after every evaluation, keeping the newest `exports_to_keep` (`None` for all)."""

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
        if self._exports_to_keep is not None:
            _remove_old_exports(os.fsdecode(export_path), self._exports_to_keep)
        return exported


def _remove_old_exports(base: str, keep: int) -> None:
    # Only folders named by a ten-digit time are ours; "1" or "2024" is the user's own.
    ours = [version for version in saved_model.versions(base) if len(str(version)) == 10]
    for version in ours[:-keep]:
        path = os.path.join(base, str(version))
        try:
            tf.io.gfile.rmtree(path)
        except tf.errors.NotFoundError as error:
            logger.warning("Can not delete %s recursively: %s", path, error)
