"""What scikit-learn removed around 0.20."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy import optimize
from sklearn import impute, model_selection

Indices = npt.NDArray[np.intp]
Seed = int | np.random.RandomState | None


class _Splits:
    """The old splitters were given the data at once, and then iterated over."""

    def __init__(self, splitter: Any, labels: npt.ArrayLike) -> None:
        self._splitter, self._labels = splitter, np.asarray(labels)

    def __iter__(self) -> Iterator[tuple[Indices, Indices]]:
        return self._splitter.split(self._labels, self._labels)

    def __len__(self) -> int:
        return self._splitter.get_n_splits()


class KFold(_Splits):
    def __init__(
        self, n: int, n_folds: int = 3, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        seed = random_state if shuffle else None
        splitter = model_selection.KFold(n_folds, shuffle=shuffle, random_state=seed)
        super().__init__(splitter, np.zeros(n))


class StratifiedKFold(_Splits):
    def __init__(
        self, y: npt.ArrayLike, n_folds: int = 3, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        seed = random_state if shuffle else None
        splitter = model_selection.StratifiedKFold(n_folds, shuffle=shuffle, random_state=seed)
        super().__init__(splitter, y)


class ShuffleSplit(_Splits):
    def __init__(
        self,
        n: int,
        n_iter: int = 10,
        test_size: float | None = 0.1,
        train_size: float | None = None,
        random_state: Seed = None,
    ) -> None:
        splitter = model_selection.ShuffleSplit(
            n_iter, test_size=test_size, train_size=train_size, random_state=random_state
        )
        super().__init__(splitter, np.zeros(n))


class StratifiedShuffleSplit(_Splits):
    def __init__(
        self,
        y: npt.ArrayLike,
        n_iter: int = 10,
        test_size: float | None = 0.1,
        train_size: float | None = None,
        random_state: Seed = None,
    ) -> None:
        splitter = model_selection.StratifiedShuffleSplit(
            n_iter, test_size=test_size, train_size=train_size, random_state=random_state
        )
        super().__init__(splitter, y)


def Imputer(
    missing_values: float | str = "NaN",
    strategy: str = "mean",
    axis: int = 0,
    verbose: int = 0,
    copy: bool = True,
) -> impute.SimpleImputer:
    if axis != 0:
        raise ValueError(f"Imputer(axis={axis}) has no successor. Transpose the data instead.")
    missing = np.nan if missing_values == "NaN" else missing_values
    return impute.SimpleImputer(missing_values=missing, strategy=strategy, copy=copy)


def linear_assignment(X: npt.ArrayLike) -> Indices:
    return np.column_stack(optimize.linear_sum_assignment(np.atleast_2d(X)))
