"""Helpers from Estimator's own files, which libraries built on it call."""

from collections.abc import Callable, Mapping
from typing import Any

from compat.estimator import estimator
from compat.estimator.building import graphs
from compat.estimator.config import arguments
from compat.train.checkpoints import latest_step

_load_global_step_from_checkpoint_dir = latest_step
_verify_model_fn_args = arguments.check_model_fn
parse_input_fn_result = graphs.split_input


def maybe_overwrite_model_dir_and_session_config(config: Any, model_dir: Any) -> Any:
    """Returns the config as an Estimator would complete it."""
    return estimator._completed(config, arguments.path_text(model_dir))


def parse_iterator_result(result: Any) -> tuple[Any, Any]:
    features, labels, _ = graphs.split_input(result)
    return features, labels


def export_all_saved_models(
    estimator: Any,
    export_dir_base: str,
    input_receiver_fn_map: Mapping[str, Callable[[], Any]],
    assets_extra: Any = None,
    as_text: bool = False,
    checkpoint_path: str | None = None,
) -> bytes:
    return estimator.experimental_export_all_saved_models(
        export_dir_base, input_receiver_fn_map, assets_extra, as_text, checkpoint_path
    )


def export_saved_model_for_mode(
    estimator: Any,
    export_dir_base: str,
    input_receiver_fn: Callable[[], Any],
    assets_extra: Any = None,
    as_text: bool = False,
    checkpoint_path: str | None = None,
    mode: str = "infer",
) -> bytes:
    receivers = {mode: input_receiver_fn}
    return export_all_saved_models(
        estimator, export_dir_base, receivers, assets_extra, as_text, checkpoint_path
    )
