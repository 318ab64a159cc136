"""The private switches and modules through which `compat.v1` gives TensorFlow its old ways."""

import functools
import sys
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

import tensorflow as tf
from tensorflow.python.client import session
from tensorflow.python.eager import context
from tensorflow.python.framework import random_seed, test_util
from tensorflow.python.training import (
    basic_session_run_hooks,
    monitored_session,
    session_manager,
    session_run_hook,
    training,
)
from tensorflow.python.util import deprecation

_DEFINING_MODULES = (
    session,
    session_manager,
    session_run_hook,
    basic_session_run_hooks,
    monitored_session,
)


def use_v1_behaviour() -> None:
    """Switches to graphs, reference variables, v1 control flow, v1 shapes and v1 seeds."""
    with deprecation.silence():
        tf.compat.v1.disable_v2_behavior()
    get_seed = random_seed.get_seed

    @functools.wraps(get_seed)
    def get_seed_from_op_count(op_seed: int | None) -> tuple[int | None, int | None]:
        # TensorFlow 2 numbers a graph's random ops; 1.15 used the count of all its ops.
        if op_seed is None and not tf.executing_eagerly():
            graph = tf.compat.v1.get_default_graph()
            if graph.seed is not None:
                if hasattr(graph, "_seed_used"):
                    graph._seed_used = True
                op_seed = graph.version
        return get_seed(op_seed)

    _rebind({"get_seed": (get_seed, get_seed_from_op_count)}, [random_seed])


def enable_eager_execution(
    config: Any = None, device_policy: int | None = None, execution_mode: int | None = None
) -> None:
    """Turns eager execution on. It must come before the program builds anything."""
    # Importing TensorFlow 2 creates a context, whose options can no longer be chosen.
    unused = not tf.executing_eagerly() and not context.context()._initialized
    previous = context.context()
    if unused and (config, device_policy, execution_mode) != (None, None, None):
        context._set_context(None)
    try:
        tf.compat.v1.enable_eager_execution(config, device_policy, execution_mode)
    except (TypeError, ValueError):
        context._set_context(previous)
        raise


def replace_sessions_and_hooks(ours: Mapping[str, Any]) -> None:
    """Puts each of `ours` wherever TensorFlow keeps its own object of that name.

    TensorFlow's helpers, Keras and tf-slim look these names up when they are called, so they then
    build our sessions too.
    """
    changes = {}
    for module in _DEFINING_MODULES:
        for name in ours.keys() & vars(module).keys():
            theirs = getattr(module, name)
            if theirs is not ours[name]:
                _keep_working(theirs, module)
                changes[name] = (theirs, ours[name])
    _rebind(changes, [*_DEFINING_MODULES, training])
    test_util.ErrorLoggingSession = ours["Session"]


def _rebind(changes: Mapping[str, tuple[Any, Any]], modules: list[ModuleType]) -> None:
    """Swaps old for new in `modules` and in every loaded copy of the public API."""
    public = ("tensorflow._api.", "tensorflow.compat.")
    copies = [module for name, module in list(sys.modules.items()) if name.startswith(public)]
    for module in [*modules, *copies]:
        for name in changes.keys() & vars(module).keys():
            old, new = changes[name]
            if vars(module)[name] is old:
                setattr(module, name, new)


def _keep_working(theirs: Any, module: ModuleType) -> None:
    """Lets a class find itself in `super(Class, self)` after its module has given up the name.

    Remote sessions, and subclasses defined earlier, still use TensorFlow's classes.
    """
    if not isinstance(theirs, type):
        return
    for name, method in list(vars(theirs).items()):
        if not isinstance(method, FunctionType) or method.__globals__ is not vars(module):
            continue
        if theirs.__name__ in method.__code__.co_names:
            scope = dict(vars(module))
            copy = FunctionType(
                method.__code__, scope, name, method.__defaults__, method.__closure__
            )
            copy.__kwdefaults__ = method.__kwdefaults__
            setattr(theirs, name, copy)
