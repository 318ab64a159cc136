"""The Keras 1 arguments that Keras 2.0 to 2.3 still accepted."""

import functools
import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
_Result = TypeVar("_Result")

# Each applies to the layers that have the parameter on the right and lack the one on the left.
_RENAMED = """
    W_constraint:kernel_constraint W_constraint:embeddings_constraint
    W_regularizer:kernel_regularizer W_regularizer:embeddings_regularizer
    U_regularizer:recurrent_regularizer b_constraint:bias_constraint b_regularizer:bias_regularizer
    atrous_rate:dilation_rate beta_init:beta_initializer gamma_init:gamma_initializer
    bias:use_bias border_mode:padding consume_less:implementation dim_ordering:data_format
    dropout_U:recurrent_dropout dropout_W:dropout filter_length:kernel_size
    init:alpha_initializer init:depthwise_initializer init:embeddings_initializer
    init:kernel_initializer init:pointwise_initializer inner_activation:recurrent_activation
    inner_init:recurrent_initializer length:size nb_filter:filters output_dim:units p:rate
    pool_length:pool_size sigma:stddev stride:strides subsample:strides subsample_length:strides
"""
_VALUES: dict[str, dict[str, object]] = {
    "dim_ordering": {"tf": "channels_last", "th": "channels_first", "default": None},
    "consume_less": {"cpu": 1, "mem": 1, "gpu": 2},
}
_KERNEL_SIDES = {2: ("nb_row", "nb_col"), 3: ("kernel_dim1", "kernel_dim2", "kernel_dim3")}


def _rename(owner: str, kwargs: dict[str, Any], old: str, names: list[str]) -> None:
    value = kwargs.pop(old)
    if isinstance(value, str):
        value = _VALUES.get(old, {}).get(value, value)
    for new in names:
        if new in kwargs:
            raise TypeError(f"{owner} got both {new} and its old name {old}. Pass only {new}.")
        kwargs[new] = value


def accepting(**renamed: str) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """Returns a decorator that lets a function take each keyword in place of its value."""

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        @functools.wraps(function)
        def translating(*args: Any, **kwargs: Any) -> _Result:
            for old in renamed.keys() & kwargs.keys():
                _rename(function.__qualname__, kwargs, old, [renamed[old]])
            return function(*args, **kwargs)

        return translating

    return decorate


def of_layer(name: str, parameters: Mapping[str, object], given: Arguments) -> Arguments:
    """Returns today's arguments for the layer class `name`, which has `parameters`."""
    args, kwargs = given[0], dict(given[1])
    if "recurrent_dropout" in parameters:  # They take it among their further keywords.
        parameters = {**parameters, "implementation": None}
    pairs = [pair.split(":") for pair in _RENAMED.split()]
    for old in [key for key in kwargs if key not in parameters]:
        if names := [new for was, new in pairs if was == old and new in parameters]:
            _rename(name, kwargs, old, names)
    if "filters" in parameters and ("2D" in name or "3D" in name):
        args = _join_kernel_sides(name, args, kwargs, given[1])
    if "input_dim" in kwargs and ("return_sequences" in parameters or name == "Conv1D"):
        kwargs["input_shape"] = (kwargs.pop("input_length", None), kwargs.pop("input_dim"))
    if "forget_bias_init" in kwargs and kwargs.pop("forget_bias_init") != "one":
        warnings.warn(f"{name} ignores forget_bias_init. Use unit_forget_bias.", stacklevel=3)
    if name == "Embedding" and kwargs.pop("dropout", None):
        warnings.warn("Embedding ignores dropout. Add a SpatialDropout1D.", stacklevel=3)
    if name == "BatchNormalization" and kwargs.pop("mode", 0) != 0:
        raise TypeError("Keras 2 dropped BatchNormalization's modes 1 and 2. Leave mode out.")
    if name == "ZeroPadding2D":
        args = tuple(map(_padding_pairs, args))
        kwargs = {key: _padding_pairs(value) for key, value in kwargs.items()}
    return args, kwargs


def _join_kernel_sides(
    name: str, args: tuple[Any, ...], kwargs: dict[str, Any], written: Mapping[str, object]
) -> tuple[Any, ...]:
    """Reads `Conv2D(4, 3, 3)` as a kernel of 3 by 3, and not as a stride of 3."""
    keys = _KERNEL_SIDES[2 if "2D" in name else 3]
    if "Transpose" in name:  # Keras 1 had to be told the output's shape.
        kwargs.pop("output_shape", None)
        if len(args) == 4 and isinstance(args[3], tuple):
            args = args[:3]
    sides = [*args[1:], *(kwargs[key] for key in keys if key in kwargs)]
    is_keras_2 = written.keys() & {"padding", "strides", "data_format"} and len(args) > len(keys)
    if is_keras_2 or len(sides) != len(keys) or any(hasattr(x, "__len__") for x in sides):
        return args
    for key in keys:
        kwargs.pop(key, None)
    kwargs["kernel_size"] = tuple(sides)
    return args[:1]


def _padding_pairs(value: object) -> object:
    if not isinstance(value, dict):
        return value
    top, bottom, left, right = (
        value.get(f"{side}_pad", 0) for side in ("top", "bottom", "left", "right")
    )
    return (top, bottom), (left, right)


def legacy_get_updates_support(get_updates: Callable[..., _Result]) -> Callable[..., _Result]:
    """Lets an optimizer's `get_updates(loss, params)` take `(params, constraints, loss)`."""

    @functools.wraps(get_updates)
    def reordering(self: object, *args: Any, **kwargs: Any) -> _Result:
        if args and isinstance(args[0], list | tuple):
            return get_updates(self, params=args[0], loss=args[2] if args[2:] else kwargs["loss"])
        kwargs.pop("constraints", None)  # Each weight carries its own.
        return get_updates(self, *args, **kwargs)

    return reordering


def legacy_layer_support(init: Callable[..., None]) -> Callable[..., None]:
    """Lets the `__init__` of a program's own layer take Keras 1's names for its parameters."""
    parameters = inspect.signature(init).parameters

    @functools.wraps(init)
    def translating(self: object, *args: Any, **kwargs: Any) -> None:
        args, kwargs = of_layer(init.__qualname__.split(".")[0], parameters, (args, kwargs))
        init(self, *args, **kwargs)

    return translating
