"""TensorFlow 1's class of tensors, and what it kept in a graph and in the eager context."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import ops, tensor_util
from tensorflow.python.ops import resource_variable_ops, special_math_ops

einsum_by_matmul = special_math_ops._einsum_v1

_DECLARED_SHAPE = "_compat_declared_shape"


class _StandsForEveryTensor(type(ops.SymbolicTensor)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return cls.__subclasscheck__(type(value)) or cls.__subclasscheck__(value.__class__)

    def __subclasscheck__(cls, other: type) -> bool:
        return type.__subclasscheck__(tf.Tensor if cls is GraphTensor else cls, other)

    def __setattr__(cls, name: str, value: object) -> None:
        # Programs add methods and operators to `tf.Tensor`, and mean eager tensors too.
        if cls.__bases__ == (ops.SymbolicTensor,) and not name.startswith(("_abc", "__abs")):
            setattr(tf.Tensor, name, value)
            if name not in vars(ops.SymbolicTensor):
                return
        super().__setattr__(name, value)

    def __delattr__(cls, name: str) -> None:
        if name in vars(cls):
            super().__delattr__(name)
        if cls is GraphTensor and name in vars(tf.Tensor):
            delattr(tf.Tensor, name)


# Up to TensorFlow 2.12, `tf.Tensor` was both the exact type of a graph's tensors and the base of
# eager ones. No class of today's is both.
GraphTensor: Any = _StandsForEveryTensor(
    "Tensor", (ops.SymbolicTensor,), {"__slots__": (), "__module__": ops.__name__}
)
GRAPH_TENSOR_TYPES = frozenset({ops.SymbolicTensor, GraphTensor})
# What legacy code knows as `tf.Tensor`.
Tensor = tf.Tensor


def use_v1_classes() -> None:
    """Makes new graph tensors `GraphTensor`s, and resource variables count as `v1.Variable`s."""
    global Tensor
    allocate = ops.pywrap_tf_session.PyTensor.__new__

    def new(
        cls: type, op: tf.Operation, value_index: int, dtype: tf.DType, unique_id: int | None = None
    ) -> tf.Tensor:
        unique_id = ops.uid() if unique_id is None else unique_id
        return allocate(GraphTensor, op, value_index, tf.as_dtype(dtype), unique_id)

    ops.SymbolicTensor.__new__ = staticmethod(new)
    ops.Tensor = Tensor = GraphTensor
    tf.compat.v1.Variable.register(resource_variable_ops.BaseResourceVariable)


def switching_outermost_mode(today: Callable[..., None]) -> Callable[..., None]:
    """Has a switch of eager execution also decide where `init_scope` leads from a function.

    TensorFlow settles that when it creates its context, which is earlier than it was in 1.15.
    """

    @functools.wraps(today)
    def switch(*args: Any, **kwargs: Any) -> None:
        was = context.default_execution_mode
        today(*args, **kwargs)
        current = context.context_safe()
        if current is None or context.default_execution_mode == was:
            return
        entered = current.context_switches.stack
        if entered and entered[0].enter_context_fn is context.eager_mode:
            entered = entered[1:]
        eager = context.default_execution_mode == context.EAGER_MODE
        current._context_switches = context._ContextSwitchStack(eager)
        current.context_switches.stack += entered

    return switch


def regularizing_once(today: Callable[..., tf.Variable]) -> Callable[..., tf.Variable]:
    """Has `get_variable` collect a penalty as a tensor, not as a recipe that each use runs anew.

    Eager code keeps the recipe, without which the penalty would never change.
    """
    signature = inspect.signature(today)

    @functools.wraps(today)
    def get_variable(store: Any, *args: Any, **kwargs: Any) -> tf.Variable:
        given = signature.bind(store, *args, **kwargs).arguments if args else kwargs
        name, regularizer = given["name"], given.get("regularizer")
        if not regularizer or name in store._vars or ops.executing_eagerly_outside_functions():
            return today(store, *args, **kwargs)
        variable = today(**{**given, "self": store, "regularizer": None})
        with ops.colocate_with(variable), ops.name_scope(f"{name}/Regularizer/"), tf.init_scope():
            penalty = regularizer(variable)
        if penalty is not None:
            tf.compat.v1.add_to_collection(ops.GraphKeys.REGULARIZATION_LOSSES, penalty)
        return variable

    return get_variable


def first_size(sizes: tf.Tensor) -> int | None:
    """The first element of a vector of sizes, if the graph decides it."""
    known = tensor_util.constant_value_as_shape(sizes)
    if known.rank and known.as_list()[0] is not None:
        return known.as_list()[0]
    folded = tensor_util.try_evaluate_constant(sizes)
    return None if folded is None or folded[0] < 0 else int(folded[0])


@functools.cache
def gather_gradient_casts() -> bool:
    """Whether the gradient of `gather` still has a `Cast` of the shape, as in 1.15 and 2.17."""
    with tf.Graph().as_default() as graph:
        rows = tf.compat.v1.placeholder(tf.float32, [None])
        tf.gradients(tf.raw_ops.GatherV2(params=rows, indices=[0], axis=0), rows)
    return any(op.type == "Cast" for op in graph.get_operations())


def declare_shape(constant: tf.Tensor, sizes: list[int]) -> None:
    """Marks the constant dense shape of a sparse placeholder, which is fed along with the rest."""
    setattr(constant, _DECLARED_SHAPE, sizes)


def declared_shape(tensor: tf.Tensor) -> list[int] | None:
    return getattr(tensor, _DECLARED_SHAPE, None)


def sparing_declared_shapes(today: Callable[..., None]) -> Callable[..., None]:
    """Every `SparseTensor` reads the value of its dense shape, which would bar feeding it."""

    @functools.wraps(today)
    def prevent_feeding(graph: tf.Graph, tensor: tf.Tensor) -> None:
        if declared_shape(tensor) is None:
            today(graph, tensor)

    return prevent_feeding
