"""What callbacks, adapters and native steps need of the private parts of TensorFlow and Keras."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, SimpleNamespace
from typing import Any

import tensorflow as tf
from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.data.ops.iterator_ops import OwnedIterator
from tensorflow.python.distribute import distribute_lib
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function import eager_function_run
from tensorflow.python.eager.polymorphic_function.polymorphic_function import (
    Function,
    _frequent_tracing_detector_manager,
)
from tensorflow.python.ops import variable_scope
from tensorflow.python.ops.gen_dataset_ops import iterator_get_next
from tensorflow.python.profiler import trace as profiler

_KERAS_TRAINER = "keras.src.backend.tensorflow.trainer"


def with_autograph(function: Any) -> Any:
    """Turns AutoGraph on for one call inside a `tf.function` that has it off."""
    return autograph.tf_convert(function, ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED))


def compiled_step(function: Any) -> Any:
    """The `tf.function` that does all the work of `model.train_function` or its like, or None.

    That is `function` itself, or else the one that Keras's own Python function gives each batch to.
    """
    if type(function) is not Function:
        function = _enclosed(function, "one_step_on_data")
    if type(function) is not Function:  # Later versions wrap it once more.
        function = _enclosed(function, "step_func")
    return function if type(function) is Function else None


def _enclosed(function: Any, name: str) -> Any:
    if type(function) is not FunctionType or function.__globals__.get("__name__") != _KERAS_TRAINER:
        return None
    cell = dict(zip(function.__code__.co_freevars, function.__closure__ or ())).get(name)
    return None if cell is None else cell.cell_contents


def calls_are_plain() -> bool:
    """Whether calling a `tf.function` now would only run a trace that its arguments decide."""
    return tf.executing_eagerly() and not (
        eager_function_run.RUN_FUNCTIONS_EAGERLY
        or (profiler.enabled() if callable(profiler.enabled) else profiler.enabled)
        or tf.compat.v1.get_default_graph()._distribution_strategy_stack
    )


def dtype_and_shape(tensor: Any) -> tuple[int, tuple[int, ...]]:
    return tensor._datatype_enum(), tensor._shape_tuple()


def trace_and_inputs(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, list[Any]]:
    """The trace that this call has just run, and its flat inputs.

    The trace is None if more than the arguments decides it or goes into it: a default value, or
    the conversions of an `input_signature`.
    """
    if function._default_values.keys() - kwargs.keys() or function.input_signature:
        return None, []
    trace = function.get_concrete_function(*args, **kwargs)
    try:
        bound = trace.function_type.bind(*args, **kwargs)
    except TypeError:  # a keyword that TensorFlow has renamed
        return None, []
    return trace, trace.function_type.unpack_inputs(bound)


def call_trace(function: Any, trace: Any, tensors: list[Any]) -> Any:
    result = trace._call_flat(tensors, trace.captured_inputs)
    # Unless it hears of these calls too, TensorFlow warns that most calls retrace.
    _frequent_tracing_detector_manager.called_without_tracing(function._key_for_call_stats)
    return result


def next_batch(iterator: Any) -> Any:
    """`next(iterator)`, without its general repacking if a batch is a tuple of dense tensors."""
    spec = iterator.element_spec if type(iterator) is OwnedIterator else None
    flat = type(spec) is tuple and all(type(part) is tf.TensorSpec for part in spec)
    if not flat or not tf.executing_eagerly() or context.is_async():
        return next(iterator)
    types, shapes = iterator._flat_output_types, iterator._flat_output_shapes
    try:
        return tuple(iterator_get_next(iterator._iterator_resource, types, shapes))
    except tf.errors.OutOfRangeError:
        raise StopIteration from None


def rate_source(optimizer: Any) -> Any:
    """The variable, schedule or callable behind `learning_rate`, which gives only its value."""
    return getattr(_innermost(optimizer), "_learning_rate", None)


def unused_rates(objects: Iterable[object]) -> set[int]:
    """The ids of the rates that Keras's wrappers of optimizers have, and never read."""
    wrappers = (each for each in objects if "inner_optimizer" in getattr(each, "__dict__", ()))
    return {id(getattr(wrapper, "_learning_rate", None)) for wrapper in wrappers}


def schedule_clock(optimizer: Any) -> Any:
    """The variable whose value a Keras optimizer passes to its schedule.

    It counts batches, whereas `iterations` counts the updates of accumulated gradients.
    """
    inner = _innermost(optimizer)
    return inner._iterations if hasattr(inner, "_iterations") else inner.iterations


def _innermost(optimizer: Any) -> Any:
    return getattr(optimizer, "inner_optimizer", optimizer)


def rises_when_better(metric: Any) -> bool | None:
    return {"up": True, "down": False}.get(getattr(metric, "_direction", ""))


def as_compiled_metrics(rising: Mapping[str, bool]) -> list[Any]:
    """A `model.metrics` in which Keras's callbacks find the direction for `mode="auto"`."""
    from keras.src.trainers.compile_utils import MetricsList

    entries = [
        SimpleNamespace(name=n, _direction="up" if up else "down") for n, up in rising.items()
    ]
    return [MetricsList(entries)]


def functional_inputs(model: Any) -> list[Any]:
    """The symbolic inputs of a functional model, or none."""
    return list(getattr(model, "_inputs", None) or ())


def directions_of_compiled_metrics(model: Any) -> dict[str, bool]:
    metrics = [inner for outer in model.metrics for inner in getattr(outer, "metrics", ())]
    return {m.name: rises for m in metrics if (rises := rises_when_better(m)) is not None}


VARIABLE_STORE = variable_scope._VARSTORE_KEY


def variable_store(variables: Mapping[str, tf.Variable]) -> object:
    """What a graph keeps under `VARIABLE_STORE`, for `get_variable` and `init_from_checkpoint`."""
    store = variable_scope._VariableStore()
    store._vars.update(variables)
    return store


@contextlib.contextmanager
def outside_strategy() -> Iterator[None]:
    """Leaves a distribution strategy's scope, if one is open."""
    distribute_lib._push_per_thread_mode(distribute_lib._DefaultReplicaThreadMode())
    try:
        yield
    finally:
        distribute_lib._pop_per_thread_mode()


def strategy_of(optimizer: Any) -> tf.distribute.Strategy:
    """The strategy in whose scope a Keras optimizer was made. Other back ends note none."""
    return getattr(optimizer, "_distribution_strategy", None) or tf.distribute.get_strategy()


def join_strategy(optimizer: Any, strategy: tf.distribute.Strategy) -> None:
    """Has an optimizer without state yet act as if it had been made in that scope."""
    vars(optimizer)["_distribution_strategy"] = strategy


def scope_of(optimizer: Any) -> contextlib.AbstractContextManager[object]:
    """The scope in which that optimizer can make its variables."""
    strategy = strategy_of(optimizer)
    entered = strategy is tf.distribute.get_strategy() or tf.distribute.has_strategy()
    return contextlib.nullcontext() if entered else strategy.scope()


def directory_of(saver_hook: Any) -> str:
    """Where a `CheckpointSaverHook` saves, be it ours or TensorFlow's."""
    return saver_hook._checkpoint_dir


def own_attributes(module: object) -> dict[str, Any]:
    """Its attributes, without the books that TensorFlow's tracking keeps on it."""
    return {name: value for name, value in vars(module).items() if not name.startswith("_self_")}
