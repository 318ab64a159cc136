"""The private API behind sessions: the eager context, direct execution and graph details."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.step_stats_pb2 import StepStats
from tensorflow.python import pywrap_tfe
from tensorflow.python.client import device_lib, session
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function.atomic_function import AtomicFunction
from tensorflow.python.framework import config, errors_impl, kernels, op_def_registry, ops, stack
from tensorflow.python.training.experimental import mixed_precision_global_state
from tensorflow.python.util import _pywrap_util_port

__all__ = ["FunctionDef", "StepStats"]

# Captured now, because `compat run` later points TensorFlow's name for it at our class.
RemoteSession = session.Session
SessionInterface = session.SessionInterface
DeviceAttributes = session._DeviceAttributes
# Rows of (type, fetch function, feed function, partial-run function); the last matches anything.
COMPOSITE_TYPES = session._REGISTERED_EXPANSIONS

InaccessibleTensorError = errors_impl.InaccessibleTensorError

EagerTensor = ops.EagerTensor
# The result may share memory with the tensor, and so with a live variable.
view_as_numpy = ops.EagerTensor._numpy_internal
number_of_elements = ops.EagerTensor._num_elements

execute = pywrap_tfe.TFE_Py_ExecuteCancelable
new_canceller = pywrap_tfe.TFE_NewCancellationManager
cancel = pywrap_tfe.TFE_CancellationManagerStartCancel

eager_mode = context.eager_mode
op_def = op_def_registry.get
kernels_of = kernels.get_registered_kernels_for_op
uses_onednn = _pywrap_util_port.IsMklEnabled


def context_handle() -> Any:
    """Starts the eager context if need be, and returns what `execute` takes first."""
    current = context.context()
    current.ensure_initialized()
    return current._handle


def context_started() -> bool:
    return context.context()._context_handle is not None


def process_config() -> Any:
    """A `ConfigProto` with what `tf.config` has been told."""
    return context.context().config


def add_logical_cpus(count: int) -> None:
    context.context().set_logical_cpu_devices(count)


def device_attributes() -> list[Any]:
    return device_lib.list_local_devices(context.context().config)


def add_function(definition: FunctionDef) -> None:
    context.context().add_function_def(definition)


def remove_function(name: str) -> None:
    context.context().remove_function(name)


def has_function(name: str) -> bool:
    return context.context().has_function(name)


def function_names() -> set[str]:
    return set(context.context().list_function_names())


def graph_function(graph: tf.Graph, name: str) -> tuple[FunctionDef | None, bool]:
    """Returns a function of the graph's library, and whether the context has it by that name."""
    found = graph._get_function(name)
    if found is None:
        return None, False
    return found.cached_definition, isinstance(found, AtomicFunction)


def function_body(graph: tf.Graph, name: str) -> tf.Graph | None:
    """The graph from which a function of the library was traced, if it is still at hand."""
    return getattr(graph._get_function(name), "_cached_graph", None)


def graph_functions(graph: tf.Graph) -> list[FunctionDef]:
    return [function.cached_definition for function in graph._functions.values()]


def start_collecting_graphs() -> None:
    context.enable_graph_collection()


def stop_collecting_graphs() -> Any:
    """Returns a `RunMetadata` with the graphs of the functions run since collection began."""
    try:
        return context.export_run_metadata()
    finally:
        context.disable_graph_collection()


def default_session(value: Any) -> AbstractContextManager[Any]:
    return stack.default_session(value)


@contextmanager
def unnested_defaults() -> Iterator[None]:
    """Lets this thread's default sessions and graphs be left in any order."""
    stacks = (stack._default_session_stack, ops._default_graph_stack)
    for defaults in stacks:
        defaults.enforce_nesting = False
    try:
        yield
    finally:
        for defaults in stacks:
            defaults.enforce_nesting = True


def unfinalize(graph: tf.Graph) -> None:
    graph._unsafe_unfinalize()


def serialized_node(op: tf.Operation) -> bytes:
    return op._node_def


def set_error_message(error: tf.errors.OpError, message: str) -> None:
    error._message = message


def read_profile(serialized: bytes) -> Any:
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    return XSpace.FromString(serialized)


def stands_for_graph_element(cls: type) -> bool:
    """Whether `Graph.as_graph_element` converts its instances, whatever else they are."""
    return hasattr(cls, "_as_graph_element")


def in_control_flow(op: tf.Operation) -> bool:
    return op._control_flow_context is not None


def mixed_precision_rewrite_requested() -> bool:
    """Whether the program has called `enable_mixed_precision_graph_rewrite`."""
    return mixed_precision_global_state.is_mixed_precision_graph_rewrite_enabled()


def host_device() -> str:
    """The full name of the first CPU. A multi-worker strategy renames the process's task."""
    return f"{context.context().host_address_space()}/device:CPU:0"


def remove_call_wrapper(inputs: int, outputs: int, device: str) -> None:
    """Frees the kernels of eager `StatefulPartitionedCall`s with these numbers of tensors."""
    remove_function(
        f"__wrapped__StatefulPartitionedCall_Tin_{inputs}_Tout_{outputs}_device_{device}"
    )


def _find_thread_limiter() -> Any:
    """The switch by which `tf.data` limits the kernels of one thread. It has no Python binding."""
    folder = Path(tf.sysconfig.get_lib())
    for library in sorted(folder.glob("libtensorflow_framework*")):
        with suppress(OSError, AttributeError):
            limiter = ctypes.PyDLL(str(library))._ZN10tensorflow26SetPerThreadMaxParallelismEi
            limiter.restype = None
            return limiter
    return None


limit_kernel_threads = _find_thread_limiter()
ANY_NUMBER_OF_THREADS = 1_000_000


def may_limit_kernel_threads() -> bool:
    """False if the program wants repeatable bits: a sum's rounding depends on how it is split."""
    chosen = tf.config.threading.get_intra_op_parallelism_threads()
    return (
        limit_kernel_threads is not None and not chosen and not config.is_op_determinism_enabled()
    )


def options_without_prefetch(*, tuned: bool) -> bytes:
    options = tf.data.Options()
    if not tuned:
        options.autotune.enabled = False
    options.experimental_optimization.inject_prefetch = False
    return options._to_proto().SerializeToString()


def gradient_function(graph: tf.Graph, name: str) -> str | None:
    """The name of what `Defun(grad_func=...)` gave a function of the graph as its gradient."""
    return getattr(graph._get_function(name), "grad_func_name", None)
