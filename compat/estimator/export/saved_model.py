"""Writes an Estimator's graphs and weights as a SavedModel."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import Saver, SessionLike
from compat.estimator.building import graphs
from compat.estimator.building.recipe import Recipe
from compat.estimator.config.mode_keys import ModeKeys
from compat.runtime import Session
from compat.runtime.internals import estimator as internals
from compat.runtime.logs import logger
from compat.train import checkpoints
from compat.train.checkpoints import staging

# The first graph supplies the variables, and the training graph has the most.
_MODES = (ModeKeys.TRAIN, ModeKeys.EVAL, ModeKeys.PREDICT)
_STAGING_PREFIX = "temp-"
_DAY_SECS = 24 * 60 * 60


def export(
    recipe: Recipe,
    base: str,
    receiver_fns: dict[str, Callable[..., Any]],
    checkpoint: str,
    *,
    assets_extra: dict[str, Any],
    as_text: bool,
    strip_default_attrs: bool,
) -> bytes:
    """Exports one graph per mode into a new folder under `base`, and returns the folder."""
    modes = [mode for mode in _MODES if receiver_fns.get(mode)]
    if not modes or not receiver_fns.keys() <= set(_MODES):
        raise ValueError(
            f"An export needs an input receiver function for one or more of the modes "
            f"{list(_MODES)}, given: {receiver_fns}."
        )
    version = str(_next_version(base))
    target = os.path.join(base, version)
    with staging.staged_folder(target, os.path.join(base, _STAGING_PREFIX + version)) as folder:
        builder = tf.compat.v1.saved_model.Builder(folder)
        for mode in modes:
            with graphs.fresh_graph(recipe, fed=True):
                spec, graph = _build(recipe, mode, receiver_fns[mode])
                internals.add_train_op(builder, spec.train_op)
                graph["strip_default_attrs"] = strip_default_attrs
                with (
                    internals.no_deprecation_warnings(),
                    Session(config=recipe.config.session_config) as session,
                ):
                    _restore(graph["saver"], session, checkpoint, mode)
                    if mode == modes[0]:
                        builder.add_meta_graph_and_variables(session, **graph)
                    else:
                        builder.add_meta_graph(**graph)
        builder.save(as_text)
        for name, source in assets_extra.items():
            copy = os.path.join(folder, "assets.extra", os.fsdecode(name))
            tf.io.gfile.makedirs(os.path.dirname(copy))
            tf.io.gfile.copy(source, copy)
    return os.fsencode(target)


def versions(base: str, prefix: str = "") -> list[int]:
    """Returns the numbers of the export folders under `base`, oldest first."""
    if not tf.io.gfile.isdir(base):
        return []
    names = [name.rstrip("/") for name in tf.io.gfile.listdir(base) if name.startswith(prefix)]
    return sorted(int(name[len(prefix) :]) for name in names if name[len(prefix) :].isdecimal())


def _next_version(base: str) -> int:
    """Returns the time in seconds, or the next number up when exports come faster than that."""
    now = int(time.time())
    taken = versions(base) + versions(base, _STAGING_PREFIX)
    return max([now] + [version + 1 for version in taken if version < now + _DAY_SECS])


def _build(
    recipe: Recipe, mode: str, receiver_fn: Callable[..., Any]
) -> tuple[Any, dict[str, Any]]:
    """Builds the model in the default graph; returns its spec and the builder's arguments."""
    receiver = receiver_fn()
    if not hasattr(receiver, "receiver_tensors"):
        raise TypeError(
            f"The input receiver function must return a ServingInputReceiver, given: {receiver!r}."
        )
    labels = getattr(receiver, "labels", None)
    spec = recipe.model(receiver.features, labels, mode)
    main_op = spec.scaffold.local_init_op
    return spec, {
        "tags": internals.EXPORT_TAG_MAP[mode],
        "signature_def_map": _signatures(spec, receiver, mode),
        "assets_collection": tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.ASSET_FILEPATHS),
        "main_op": train.Scaffold.default_local_init_op() if main_op is None else main_op,
        "saver": spec.scaffold.saver or tf.compat.v1.train.Saver(sharded=True),
    }


@internals.no_deprecation_warnings()
def _signatures(spec: Any, receiver: Any, mode: str) -> dict[str, Any]:
    outputs = internals.export_outputs_for_mode(
        mode, spec.export_outputs, spec.predictions, spec.loss, spec.eval_metric_ops
    )
    signatures = internals.build_all_signature_defs(
        receiver.receiver_tensors,
        outputs,
        getattr(receiver, "receiver_tensors_alternatives", None),
        serving_only=mode == ModeKeys.PREDICT,
    )
    default = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if default not in signatures and isinstance(outputs.get(default), internals.PredictOutput):
        # TensorFlow 2 drops a signature that needs a placeholder besides its inputs. TensorFlow
        # 1.15 kept it, and its clients feed the placeholder by name.
        logger.warning(
            "The default signature depends on a placeholder that the input receiver does not "
            "list. Clients must feed it by name, and tf.saved_model.load cannot open the export."
        )
        signatures[default] = outputs[default].as_signature_def(receiver.receiver_tensors)
    return signatures


def _restore(saver: Saver, session: SessionLike, checkpoint: str, mode: str) -> None:
    try:
        checkpoints.restore(saver, session, checkpoint)
    except tf.errors.NotFoundError as error:
        raise ValueError(
            f"Could not load all requested variables from checkpoint {checkpoint}: in mode "
            f"{mode!r}, model_fn creates variables that training did not save. {error.message}"
        ) from error
