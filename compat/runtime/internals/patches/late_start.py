"""Keeps the eager runtime from starting while a program only builds graphs.

TensorFlow registers each function as it is traced, as for `Dataset.map`, and starts the runtime's
threads to do so. A process forked after that has no such threads, and waits for them for ever; nor
can a `ConfigProto` choose threads, devices or `gpu_options` any more. So functions wait here until
the start.
"""

from __future__ import annotations

import threading
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.python import pywrap_tfe
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.eager import context
from tensorflow.python.framework import c_api_util

_lock = threading.RLock()
_waiting: dict[str, bytes] = {}


def install() -> None:
    """Acts on the context once there is one. Making it here would fix its mode and its config."""
    today = context._set_context_locked

    def set_context(new: context.Context) -> None:
        _delay(new)
        today(new)

    context._set_context_locked = set_context
    _delay(context.context_safe())


def _delay(current: context.Context | None) -> None:
    if current is not None and type(current) is context.Context and not current._initialized:
        current.__class__ = _NotStarted


class _Started(context.Context):
    @property
    def function_scope_id(self) -> int:
        """Functions' users are counted under this, so it must not change with the start."""
        return id(self)


class _NotStarted(_Started):
    """The class changes at the start. A thread that waited for the lock may find that it has."""

    def ensure_initialized(self) -> None:
        with _lock:
            context.Context.ensure_initialized(self)
            while _waiting:
                serialized = _waiting.popitem()[1]
                pywrap_tfe.TFE_ContextAddFunctionDef(self._handle, serialized, len(serialized))
            self.__class__ = _Started

    def add_c_function(self, c_func: Any) -> None:
        eager = context.default_execution_mode == context.EAGER_MODE
        if eager and tf.compat.v1.executing_eagerly_outside_functions():  # it is about to start
            return context.Context.add_c_function(self, c_func)
        with c_api_util.tf_buffer() as buffer:
            pywrap_tf_session.TF_FunctionToFunctionDef(c_func, buffer)
            definition = FunctionDef.FromString(pywrap_tf_session.TF_GetBuffer(buffer))
        self.add_function_def(definition)

    def add_function_def(self, fdef: FunctionDef) -> None:
        with _lock:
            if self._initialized:
                context.Context.add_function_def(self, fdef)
            else:
                _waiting[fdef.signature.name] = fdef.SerializeToString()

    def has_function(self, name: str | bytes) -> bool:
        with _lock:
            if self._initialized:
                return context.Context.has_function(self, name)
            return tf.compat.as_str(name) in _waiting

    def remove_function(self, name: str | bytes) -> None:
        with _lock:
            if _waiting.pop(tf.compat.as_str(name), None) is None and self._initialized:
                context.Context.remove_function(self, name)

    def get_function_def(self, name: str | bytes) -> FunctionDef:
        if (serialized := _waiting.get(tf.compat.as_str(name))) is not None:
            return FunctionDef.FromString(serialized)
        self.ensure_initialized()
        return context.Context.get_function_def(self, name)

    def get_c_function(self, name: str | bytes) -> c_api_util.ScopedTFFunction:
        if (serialized := _waiting.get(tf.compat.as_str(name))) is not None:
            function = pywrap_tf_session.TF_FunctionImportFunctionDef(serialized)
            return c_api_util.ScopedTFFunction(function, name)
        return context.Context.get_c_function(self, name)

    def is_custom_device(self, device_name: str) -> bool:
        """A sharded `Saver` asks. Registering such a device would have started the runtime."""
        return self._initialized and context.Context.is_custom_device(self, device_name)

    def get_graph_debug_info(self, name: str | bytes) -> Any:
        self.ensure_initialized()
        return context.Context.get_graph_debug_info(self, name)
