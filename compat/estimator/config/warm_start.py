"""Starting a new model from the weights of another."""

from __future__ import annotations

import collections
import os
from typing import Any

import tensorflow as tf

from compat.estimator.config.arguments import Path
from compat.runtime.logs import logger
from compat.train.checkpoints import files, locating, restoring

VocabInfo = tf.compat.v1.train.VocabInfo

_Fields = collections.namedtuple(
    "_Fields",
    "ckpt_to_initialize_from vars_to_warm_start var_name_to_vocab_info var_name_to_prev_var_name",
)


class WarmStartSettings(_Fields):
    """Which variables take their first values from which checkpoint.

    They apply only while the Estimator has no checkpoint of its own.

    Args:
        ckpt_to_initialize_from: A checkpoint's prefix, a model directory or a SavedModel.
        vars_to_warm_start: One regular expression over the trainable variables, a list of them over
            all global variables, or None for only those in `var_name_to_vocab_info`.
        var_name_to_vocab_info: A `VocabInfo` for each variable whose vocabulary has changed.
        var_name_to_prev_var_name: The source's name for each variable that has been renamed.

    Raises:
        ValueError: `ckpt_to_initialize_from` is empty.
    """

    def __new__(
        cls,
        ckpt_to_initialize_from: Path,
        vars_to_warm_start: Any = ".*",
        var_name_to_vocab_info: dict[str, Any] | None = None,
        var_name_to_prev_var_name: dict[str, str] | None = None,
    ) -> WarmStartSettings:
        if not ckpt_to_initialize_from:
            raise ValueError(
                "ckpt_to_initialize_from must name a checkpoint or a model directory, given: "
                f"{ckpt_to_initialize_from!r}."
            )
        return super().__new__(
            cls,
            ckpt_to_initialize_from,
            vars_to_warm_start,
            var_name_to_vocab_info or {},
            var_name_to_prev_var_name or {},
        )


def as_settings(warm_start_from: Any) -> WarmStartSettings | None:
    """Reads an Estimator's `warm_start_from` argument."""
    if warm_start_from is None or isinstance(warm_start_from, WarmStartSettings):
        return warm_start_from
    if isinstance(warm_start_from, str | bytes | os.PathLike):
        return WarmStartSettings(warm_start_from)
    raise ValueError(
        f"warm_start_from must be a path or a WarmStartSettings, given: {warm_start_from!r}."
    )


def source_checkpoint(settings: WarmStartSettings) -> str:
    """Returns the checkpoint prefix that `settings` points at."""
    path = os.fsdecode(settings.ckpt_to_initialize_from)
    # TensorFlow reports a missing source as the original did, and reads a pattern of shards.
    return locating.locate(path) if files.exists(path) or files.parts(path) else path


def apply(settings: WarmStartSettings | None) -> None:
    """Points the initialisers of the default graph's variables at the source checkpoint."""
    if settings is not None:
        logger.info("Warm-starting with WarmStartSettings: %s", settings)
        restoring.warm_start(source_checkpoint(settings), *settings[1:])
