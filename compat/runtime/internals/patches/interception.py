"""Watches what one call of a `model_fn` does with Keras 3, gradient tapes and eager variables.

Neither library offers a hook for this, so a few of their methods are wrapped while such a call
lasts. On other threads the wrappers only pass through.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import random
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import auto_control_deps_utils, ops
from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable

from compat.runtime.internals.distribution import components

_ABSENT = object()
_GRAPH_PACKAGES = ("tensorflow", "tf_keras", "tf_slim", "compat", "collections", "inspect")
_VALUES = (int, float, str, bytes, np.ndarray, np.generic)
_Patch = tuple[Any, str, Any]


class Listener(Protocol):
    """`owner` is the Keras variable around a `tf.Variable`, or None."""

    seed: int | None
    takes_initial_values: bool

    def create(self, owner: Any, make: Callable[[], Any]) -> Any: ...
    def use(self, variable: Any, owner: Any) -> Any: ...
    def loaded(self, variable: Any, owner: Any) -> None: ...
    def set_trainable(self, variable: Any, trainable: bool) -> None: ...
    def compares_values(self, where: str) -> bool: ...
    def span(self, kind: str) -> contextlib.AbstractContextManager[Any]: ...


class _Current(threading.local):
    listener: Listener | None = None
    seeds: random.Random | None = None


_current = _Current()
_lock = threading.Lock()
_users = 0
_originals: list[_Patch] = []


def listener() -> Any:
    return _current.listener


@contextlib.contextmanager
def listening(new: Listener | None) -> Iterator[None]:
    """Changes the listener, within `intercept`."""
    before, _current.listener = _current.listener, new
    try:
        yield
    finally:
        _current.listener = before


@contextlib.contextmanager
def intercept(new: Listener) -> Iterator[None]:
    """Reports to `new`, while Keras names and seeds its objects as in a new process."""
    global _users
    with _lock:
        if not _users:
            for owner, name, value in [*_tensorflow_patches(), *_keras_patches()]:
                _originals.append((owner, name, vars(owner).get(name, _ABSENT)))
                setattr(owner, name, value)
        _users += 1
    try:
        with listening(new), _fresh_keras_state(new.seed):
            yield
    finally:
        with _lock:
            _users -= 1
            while _originals and not _users:
                owner, name, value = _originals.pop()
                delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    """Leaves the graph that is being built, with its scopes and its listener."""
    with listening(None), tf.Graph().as_default(), context.eager_mode():
        yield


def is_live(variable: Any) -> bool:
    return isinstance(getattr(components(variable)[0], "_handle", None), ops.EagerTensor)


def share_identity(variable: Any, live: Any) -> None:
    """Makes a Keras optimizer that has been built for `live` take `variable` for it."""
    for part in components(variable):
        part._unique_id = live._unique_id


def share_storage(one: tf.Variable, other: tf.Variable) -> bool:
    """Whether two eager variables are views of one. Reading `handle` would count as a use."""
    return one._handle is other._handle


def is_keras_variable(value: Any) -> bool:
    return isinstance(value, getattr(_keras("backend"), "Variable", ()))


def is_keras_object(value: Any) -> bool:
    """Whether it is a layer, model, optimizer, metric or loss of Keras 3."""
    return isinstance(value, getattr(_keras("saving.keras_saveable"), "KerasSaveable", ()))


def held_by(keras_variable: Any) -> Any:
    return vars(keras_variable).get("_value")


def name_is_new(name: str) -> bool:
    """Whether Keras has handed out this name since `intercept` began."""
    counts = _keras("backend.common.global_state").get_global_attribute("object_name_uids")
    stem, _, number = name.rpartition("_")
    return name in counts or (number.isdecimal() and int(number) < counts.get(stem, 0))


def resources_of(op: tf.Operation) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    """The handles that an op only reads, and those that it may write."""
    reads, writes = auto_control_deps_utils.get_read_write_resource_inputs(op)
    return list(reads), list(writes)


def run_after(op: tf.Operation, others: list[tf.Operation]) -> None:
    op._add_control_inputs(others)


def run_updates_in_branches(graph: tf.Graph, enabled: bool) -> None:
    """Makes later conds and loops keep their updates, in order, as they do in a `tf.function`."""
    graph._add_control_dependencies = enabled


def in_v1_control_flow(op: tf.Operation) -> bool:
    return op._control_flow_context is not None


def set_initial_value(variable: Any, value: tf.Tensor) -> None:
    variable._initial_value = value
    with ops.colocate_with(variable.op):
        assignment = tf.raw_ops.AssignVariableOp(resource=variable.handle, value=value)
    variable._initializer_op = assignment


def _keras(module: str) -> Any:
    return sys.modules.get(f"keras.src.{module}")


@contextlib.contextmanager
def _fresh_keras_state(seed: int | None) -> Iterator[None]:
    state = _keras("backend.common.global_state")
    fresh: dict[str, Any] = {
        "object_name_uids": collections.defaultdict(int),
        "global_seed_generator": None,
    }
    before = {key: state.get_global_attribute(key) for key in fresh} if state else {}
    seeds, _current.seeds = _current.seeds, None if seed is None else random.Random(int(seed))
    try:
        for key in before:
            state.set_global_attribute(key, fresh[key])
        yield
        late = None if state else _keras("backend.common.global_state")
        if late and late.get_global_attribute("object_name_uids"):
            raise RuntimeError(
                "model_fn imported Keras 3 itself, too late for its updates to be seen. Put "
                "`import keras` at the top of the file."
            )
    finally:
        _current.seeds = seeds
        for key, value in before.items():
            state.set_global_attribute(key, value)


class _Seeds:
    """Stands for the `random` module where Keras draws the seeds that it was not given."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_current.seeds or random, name)


def _spanning(owner: type, name: str, kind: str) -> _Patch:
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        with _current.listener.span(kind) if _current.listener else contextlib.nullcontext():
            return original(*args, **kwargs)

    return owner, name, method


def _unwrapped(value: Any) -> Any:
    if _current.listener is None:
        return value
    if type(value) in (list, tuple, zip):
        return (tuple if type(value) is tuple else list)(map(_unwrapped, value))
    return value.value if is_keras_variable(value) else value


def _unwrapping(owner: type, name: str) -> _Patch:
    """Lets a method that knows only TensorFlow's variables take those of Keras 3."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return original(*_unwrapped(args), **{k: _unwrapped(v) for k, v in kwargs.items()})

    return owner, name, method


def _comparing(owner: type, name: str, elementwise: Callable[..., Any]) -> _Patch:
    """In a graph, `==` compares identities. Keras 3 and TF2 code mean the values."""
    original = getattr(owner, name)

    def method(self: Any, other: Any) -> Any:
        result = original(self, other)
        if _current.listener is None or not isinstance(result, bool) or self is other:
            return result
        caller = sys._getframe(1)
        package = caller.f_globals.get("__name__", "").partition(".")[0]
        if package in _GRAPH_PACKAGES or not (tf.is_tensor(other) or isinstance(other, _VALUES)):
            return result
        where = f"{caller.f_code.co_filename}:{caller.f_lineno}"
        if package == "keras" or (
            tf.Tensor._USE_EQUALITY and _current.listener.compares_values(where)
        ):
            return elementwise(self, other)
        return result

    return owner, name, method


def _tensorflow_patches() -> list[_Patch]:
    own_handle = BaseResourceVariable.handle.fget
    own_conversion = ops._EagerTensorBase.__tf_tensor__

    def handle(self: Any) -> Any:
        if _current.listener and is_live(self):
            self = _current.listener.use(self, None)
        return own_handle(self)

    def convert(self: Any, dtype: Any = None, name: Any = None) -> Any:
        if not _current.listener or tf.executing_eagerly() or tf.inside_function():
            return own_conversion(self, dtype, name)
        if self.dtype in (tf.resource, tf.variant):
            raise RuntimeError(
                "model_fn uses a lookup table, dataset or other resource that was made outside "
                "it, and which no graph or export can hold. Create it, or the layer that owns it "
                "(such as StringLookup or TextVectorization), inside model_fn."
            )
        return tf.convert_to_tensor(tf.constant(self.numpy(), self.dtype, name=name), dtype)

    return [
        (BaseResourceVariable, "handle", property(handle)),
        (ops._EagerTensorBase, "__tf_tensor__", convert),
        *(_comparing(kind, "__eq__", tf.equal) for kind in (tf.Tensor, tf.Variable)),
        *(_comparing(kind, "__ne__", tf.not_equal) for kind in (tf.Tensor, tf.Variable)),
        _spanning(tf.GradientTape, "gradient", "gradient"),
    ]


def _keras_patches() -> list[_Patch]:
    backend = _keras("backend")
    if backend is None or backend.backend() != "tensorflow":
        return []
    variable = backend.Variable
    own_initialize, own_trainable = variable._initialize, variable.trainable
    optimizer = _keras("optimizers.base_optimizer").BaseOptimizer
    v1_optimizer = tf.compat.v1.train.Optimizer
    own_apply = optimizer.apply_gradients
    own_assign = _spanning(variable, "assign", "assign")[2]

    def get_value(self: Any) -> Any:
        value = held_by(self)
        return (
            _current.listener.use(value, self) if _current.listener and value is not None else value
        )

    def set_value(self: Any, value: Any) -> None:
        vars(self)["_value"] = value

    def initialize(self: Any, value: Any) -> None:
        def make() -> Any:
            known = tf.get_static_value(value) if tf.is_symbolic_tensor(value) else value
            # Live, since its layer may outlast this graph, unless it needs one of its tensors.
            with contextlib.suppress(TypeError, ValueError), eagerly():
                own_initialize(self, known)
                return held_by(self)
            own_initialize(self, value)
            return held_by(self)

        if _current.listener is None:
            own_initialize(self, value)
        else:
            set_value(self, _current.listener.create(self, make))

    def assign(self: Any, value: Any) -> Any:
        loads_weights = not tf.is_tensor(value) and hasattr(value, "shape") and np.ndim(value)
        if _current.listener is None or not loads_weights or not is_live(held_by(self)):
            return own_assign(self, value)
        if _current.listener.takes_initial_values:
            with eagerly():
                own_assign(self, value)
            _current.listener.loaded(held_by(self), self)
        return value

    def apply_gradients(self: Any, grads_and_vars: Any) -> Any:
        # Unlike the Keras variable that it returns, TensorFlow's is fit for `tf.group`.
        return _unwrapped(own_apply(self, grads_and_vars))

    def get_strategy(self: Any) -> Any:
        # An optimizer keeps the strategy under which it was made, perhaps outside `model_fn`.
        own = vars(self).get("_distribution_strategy")
        return tf.distribute.get_strategy() if _current.listener else own

    def set_strategy(self: Any, strategy: Any) -> None:
        vars(self)["_distribution_strategy"] = strategy

    def set_trainable(self: Any, value: bool) -> None:
        own_trainable.fset(self, value)
        if _current.listener and held_by(self) is not None:
            _current.listener.set_trainable(held_by(self), bool(value))

    return [
        (variable, "_value", property(get_value, set_value)),
        (variable, "_initialize", initialize),
        (variable, "assign", assign),
        (variable, "trainable", property(own_trainable.fget, set_trainable)),
        (_keras("random.seed_generator"), "python_random", _Seeds()),
        _spanning(_keras("metrics.metric").Metric, "add_variable", "metric"),
        (optimizer, "apply_gradients", apply_gradients),
        (optimizer, "_distribution_strategy", property(get_strategy, set_strategy)),
        _spanning(optimizer, "apply", "optimizer"),
        _unwrapping(v1_optimizer, "compute_gradients"),
        _unwrapping(v1_optimizer, "apply_gradients"),
        _spanning(
            _keras("optimizers.loss_scale_optimizer").LossScaleOptimizer, "apply", "optimizer"
        ),
    ]
