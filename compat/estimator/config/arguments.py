"""Checks on the functions, hooks and paths that users hand to an Estimator."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

from compat import train
from compat.runtime.internals.estimator import fn_args
from compat.runtime.logs import logger

Path = str | bytes | os.PathLike[str]

_MODEL_FN_ARGUMENTS = ("features", "labels", "mode", "params", "config")


def check_model_fn(model_fn: Callable[..., Any] | None, params: Any) -> None:
    """Raises `ValueError` unless an Estimator can call `model_fn` and hand it `params`."""
    if model_fn is None:
        raise ValueError("model_fn must be provided to Estimator, but it is None.")
    names = fn_args(model_fn)
    if "features" not in names:
        raise ValueError(
            f"model_fn ({model_fn}) must include features argument. Arguments are passed by "
            f"name, and its own are {list(names)}."
        )
    if params is not None and "params" not in names:
        raise ValueError(
            f"The Estimator was given params={params!r}, but model_fn ({model_fn}) does not "
            "include params argument. Add the argument, or pass no params."
        )
    unknown = [name for name in names if name not in (*_MODEL_FN_ARGUMENTS, "self")]
    if unknown:
        raise ValueError(
            f"model_fn ({model_fn}) has arguments that an Estimator cannot supply: {unknown}. "
            f"It may take {list(_MODEL_FN_ARGUMENTS)}; pass other values in params, or bind "
            "them with functools.partial."
        )
    if params is None and "params" in names:
        logger.warning(
            "Estimator's model_fn (%s) includes params argument, but params are not passed to "
            "Estimator.",
            model_fn,
        )


def call_by_name(function: Callable[..., Any], **offered: Any) -> Any:
    """Calls `function` with those of the `offered` arguments that its signature names."""
    names = fn_args(function)
    return function(**{name: value for name, value in offered.items() if name in names})


def hook_list(hooks: Iterable[Any] | None, argument: str = "hooks") -> list[Any]:
    """Returns the hooks in a new list, or raises `TypeError` at the first that is not one."""
    return _list_of(train.SessionRunHook, hooks, argument)


def listener_list(listeners: Iterable[Any] | None) -> list[Any]:
    """Returns the saving listeners in a new list, or raises `TypeError`."""
    return _list_of(train.CheckpointSaverListener, listeners, "saving_listeners")


def _list_of(kind: type, items: Iterable[Any] | None, argument: str) -> list[Any]:
    if isinstance(items, kind):
        raise TypeError(f"{argument} must be a list, but it is {items!r}. Wrap it in [].")
    listed = list(items or ())
    for item in listed:
        if not isinstance(item, kind):
            raise TypeError(
                f"Everything in {argument} must be a {kind.__name__} instance, given: {item!r}."
            )
    return listed


def check_positive(name: str, value: Any) -> None:
    """Raises `ValueError` for a step count that is neither `None` nor above zero."""
    if value is not None and value <= 0:
        raise ValueError(f"Must specify {name} > 0, given: {value}. Use None for no limit.")


def path_text(path: Path | None) -> str | None:
    """Returns a path as `str`, whether it came as bytes or as a `pathlib.Path`."""
    return None if path is None else os.fsdecode(path)
