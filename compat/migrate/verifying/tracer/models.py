"""Records what Keras models compute."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import tensorflow as tf

from .calls import around, program_is_calling
from .log import Log, named

_KINDS = {
    "evaluate": "metrics",
    "predict": "prediction",
    "predict_on_batch": "prediction",
    "test_on_batch": "metrics",
    "train_on_batch": "step",
}


def watch(log: Log) -> None:
    finder = sys.modules.get("compat._legacy.finder")
    if finder:  # There, Keras loads only if the program needs it.
        finder.after_import("tf_keras", lambda: _watch_package(log, sys.modules["tf_keras"]))
        return
    _watch_package(log, tf.keras)
    if tf.__version__.startswith("1."):
        with contextlib.suppress(ImportError):
            _watch_package(log, importlib.import_module("keras"))


def _watch_package(log: Log, keras: ModuleType) -> None:
    classes = [keras.Model]
    with contextlib.suppress(ImportError):  # Keras 2 has a second class, for graph mode.
        classes.append(importlib.import_module(f"{keras.Model.__module__}_v1").Model)
    for cls in classes:
        for name in ("fit", "fit_generator"):
            if name in vars(cls):
                _watch_fit(log, keras, cls, name)
        for name in _KINDS:
            if name in vars(cls):
                _watch_result(log, cls, name)


def _watch_fit(log: Log, keras: ModuleType, cls: type, name: str) -> None:
    def on_batch_end(_: int, logs: dict[str, Any]) -> None:
        if "loss" in logs:
            log.write("step", [("loss", float(logs["loss"]))], has_loss=True)

    @around(cls, name)
    def fit(
        plain: Callable[..., Any], model: tf.keras.Model, *args: Any, **kwargs: Any
    ) -> tf.keras.callbacks.History:
        if not program_is_calling():
            return plain(model, *args, **kwargs)
        log.write("would train")
        recorder = keras.callbacks.LambdaCallback(on_batch_end=on_batch_end)
        call = inspect.signature(plain).bind(model, *args, **kwargs)
        call.arguments["callbacks"] = [*(call.arguments.get("callbacks") or ()), recorder]
        history = plain(*call.args, **call.kwargs)
        epochs = history.history.items()
        log.write("metrics", named({key.replace("accuracy", "acc"): v for key, v in epochs}))
        names = [f"{index}: {weight.name}" for index, weight in enumerate(model.weights)]
        log.write("variables", zip(names, model.get_weights()))
        return history


def _watch_result(log: Log, cls: type, name: str) -> None:
    @around(cls, name)
    def method(plain: Callable[..., Any], *args: Any, **kwargs: Any) -> object:
        own = program_is_calling()
        result = plain(*args, **kwargs)
        if own:
            log.write(_KINDS[name], named(result), has_loss=True)
        return result
