"""The private switches and modules through which `compat.v1` gives TensorFlow its old ways."""

import sys
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session, session
from tensorflow.python.eager import context
from tensorflow.python.feature_column import feature_column, feature_column_v2
from tensorflow.python.framework import test_util
from tensorflow.python.ops import confusion_matrix, lookup_ops, summary_ops_v2
from tensorflow.python.training import (
    basic_session_run_hooks,
    monitored_session,
    session_manager,
    session_run_hook,
)
from tensorflow.python.util import deprecation, nest, tf_inspect

from compat.runtime.internals.patches import graph_mode

__all__ = ["lookup_ops", "summary_ops_v2", "tf_inspect"]

feature_cache = feature_column._LazyBuilder
flatten_up_to = nest.flatten_up_to
remove_squeezable_dimensions = confusion_matrix.remove_squeezable_dimensions

_DEFINING_MODULES = (
    session,
    session_manager,
    session_run_hook,
    basic_session_run_hooks,
    monitored_session,
)


def use_v1_behaviour() -> None:
    """Switches to graphs, reference variables, v1 control flow, and v1 shapes and classes."""
    with deprecation.silence():
        # Loading a device plug-in has made the context already, in eager mode.
        graph_mode.switching_outermost_mode(tf.compat.v1.disable_v2_behavior)()
    graph_mode.use_v1_classes()


def use_resource_variables() -> None:
    with deprecation.silence():
        tf.compat.v1.enable_resource_variables()


def note_seed_used(graph: tf.Graph) -> None:
    """Tells a dataset function's graph that it is random, so that its order is kept."""
    if hasattr(graph, "_seed_used"):
        graph._seed_used = True


def sequence_values(column: Any, cache: Any, collections: Any, trainable: bool) -> Any:
    """Returns a sequence column's padded values and lengths, with variables made the v1 way."""
    if hasattr(column, "_get_sequence_dense_tensor"):
        return column._get_sequence_dense_tensor(cache, collections, trainable)
    stateless = feature_column_v2.FeatureTransformationCache(cache._features)
    return column.get_sequence_dense_tensor(stateless, None)


def registered_ops() -> Iterable[Any]:
    """Returns the `OpDef` of every op."""
    buffer = pywrap_tf_session.TF_GetAllOpList()
    try:
        return op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(buffer)).op
    finally:
        pywrap_tf_session.TF_DeleteBuffer(buffer)


def enable_eager_execution(
    config: Any = None, device_policy: int | None = None, execution_mode: int | None = None
) -> None:
    """Turns eager execution on. It must come before the program builds anything."""
    # Importing TensorFlow 2 creates a context, whose options can no longer be chosen.
    unused = not tf.executing_eagerly() and not context.context()._initialized
    previous = context.context()
    if unused and (config, device_policy, execution_mode) != (None, None, None):
        context._context = None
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
    changes = []
    for module in _DEFINING_MODULES:
        for name in ours.keys() & vars(module).keys():
            theirs = getattr(module, name)
            if theirs is not ours[name]:
                _keep_working(theirs, module)
                changes.append((theirs, ours[name]))
    rebind(changes)
    test_util.ErrorLoggingSession = ours["Session"]


def rebind(changes: Iterable[tuple[Any, Any]]) -> None:
    """For each `(old, new)`, swaps the two under any name in TensorFlow's loaded modules."""
    new_by_id = {id(old): new for old, new in changes}
    loaded = [module for name, module in list(sys.modules.items()) if name[:11] == "tensorflow."]
    for module in [tf, *filter(None, loaded)]:
        scope = vars(module)
        if not new_by_id.keys().isdisjoint(map(id, scope.values())):
            for name, value in list(scope.items()):
                if id(value) in new_by_id:
                    setattr(module, name, new_by_id[id(value)])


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
