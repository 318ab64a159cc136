"""Changed functions and lost members of SciPy and scikit-learn, which import neither."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

Function = Callable[..., Any]

A = property(lambda matrix: matrix.toarray())
H = property(lambda matrix: matrix.conjugate().transpose())


def itemfreq(a: npt.ArrayLike) -> npt.NDArray[Any]:
    return np.column_stack(np.unique(a, return_counts=True))


def mode(
    today: Function, /, a: npt.ArrayLike, axis: int | None = 0, *args: Any, **kwargs: Any
) -> Any:
    """The axis stayed, with length one."""
    if len(args) < 2:
        kwargs.setdefault("keepdims", True)
    return today(np.ravel(a) if axis is None else a, axis or 0, *args, **kwargs)


def compute_class_weight(
    today: Function,
    /,
    class_weight: object,
    classes: npt.ArrayLike,
    y: npt.ArrayLike,
    **kwargs: Any,
) -> npt.NDArray[Any]:
    return today(class_weight, classes=np.asarray(classes), y=y, **kwargs)


def get_feature_names(self: Any) -> list[str]:
    return self.get_feature_names_out().tolist()


def counting_iterations(today: Function, /, *args: Any, **kwargs: Any) -> None:
    if "n_iter" in kwargs and "max_iter" in inspect.signature(today).parameters:
        kwargs["max_iter"] = kwargs.pop("n_iter")
    today(*args, **kwargs)
