"""`pandas_input_fn`. It never imports pandas, which stays optional."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from compat._types import Features, InputFn, Labels
from compat.estimator.inputs.batches import DEFAULT_CAPACITY, Batching, checked

if TYPE_CHECKING:
    import pandas as pd


def pandas_input_fn(
    x: pd.DataFrame,
    y: pd.Series | pd.DataFrame | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int | None = DEFAULT_CAPACITY,
    num_threads: int = 1,
    target_column: str = "target",
) -> InputFn:
    """Returns an `input_fn` that gives batches of the DataFrame `x` as a dict by column.

    The data is copied now, so later changes to it have no effect. String, categorical and nullable
    columns become string or number tensors. A missing string raises `TypeError`, naming its column.

    Args:
        y: A Series or a DataFrame with the index of `x`.
        batch_size, num_epochs, shuffle, queue_capacity, num_threads: As for `numpy_input_fn`.
        target_column: What errors call the labels.

    Raises:
        ValueError: The indexes differ, or `x` has a column called `target_column` beside `y`.
    """
    batching = Batching(batch_size, num_epochs, shuffle, queue_capacity, num_threads)
    if not isinstance(target_column, str):
        raise TypeError(f"target_column must be a string, given: {target_column!r}.")
    if not hasattr(x, "columns"):
        raise TypeError(f"x must be a DataFrame, given: {type(x).__name__}. Try numpy_input_fn.")
    if y is not None:
        if not hasattr(y, "iloc"):
            raise TypeError(f"y must be a Series or a DataFrame, given: {type(y).__name__}.")
        if target_column in x:
            raise ValueError(
                f"Cannot use name {target_column} for target column: x has such a column. Drop it "
                "from x, or pass another target_column."
            )
        if not np.array_equal(x.index, y.index):
            raise ValueError(f"Index for x and y are mismatched: {x.index} and {y.index}.")
        y = y.copy()
    x = x.copy()

    def input_fn() -> Features | tuple[Features, Labels]:
        features = _columns(x)
        named = hasattr(y, "columns")
        labels = _columns(y) if named else {} if y is None else {None: checked(target_column, y)}
        tensors = iter(batching.tensors([*features.values(), *labels.values()]))
        features, labels = ({key: next(tensors) for key in part} for part in (features, labels))
        return features if y is None else (features, labels if named else labels[None])

    return input_fn


def _columns(frame: pd.DataFrame) -> dict[Any, Any]:
    if not frame.columns.is_unique or frame.columns.empty:
        raise ValueError(f"A DataFrame needs distinct columns, given: {list(frame.columns)}.")
    return {name: checked(name, column) for name, column in frame.items()}
