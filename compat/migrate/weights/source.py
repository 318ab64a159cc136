"""The variables that weights are read from, and their scopes."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from compat._types import PathLike
from compat.migrate.weights.formats import OBJECT_SUFFIX, open_weights

_AVERAGE = "/ExponentialMovingAverage"
_TRAINING_STATE = re.compile(
    r"(.*/)?(global_step|beta[12]_power|save_counter|current_loss_scale|good_steps)(_\d+)?"
    r"|(training(_\d+)?|optimizer|OptimizeLoss)/.*"
    r"|.*/\.OPTIMIZER_SLOT/.*"
)


class Unfit(Exception):
    """The checkpoint cannot give a weight its value. The text says why."""


def join(*parts: str) -> str:
    return "/".join(filter(None, parts))


class Source:
    """A checkpoint's numeric variables. A partitioned one appears whole, under its plain name.

    Attributes:
        shapes: Each variable's shape, by name.
        scopes: For each scope, the names of the variables below it, relative to it. Training state
            is left out.
    """

    def __init__(self, checkpoint: PathLike, moving_averages: bool) -> None:
        self._stored = open_weights(checkpoint)
        self.prefix, self.shapes = self._stored.path, self._stored.shapes
        self._moving_averages = moving_averages
        if moving_averages and not any(name.endswith(_AVERAGE) for name in self.shapes):
            raise ValueError(
                f"moving_averages=True, but no variable in {self.prefix} ends in {_AVERAGE}. "
                "Leave the option out, or name the averages in the mapping."
            )
        self.scopes: dict[str, set[str]] = defaultdict(set)
        for name in self.shapes:
            if not self.is_training_state(name):
                parts = name.split("/")
                for cut in range(len(parts) + 1):
                    self.scopes[join(*parts[:cut])].add(join(*parts[cut:]))
        self.scopes = dict(self.scopes)

    def is_training_state(self, name: str) -> bool:
        """Slots and averages are named after their variable, as in `dense/kernel/Adam`."""
        parts = name.split("/")
        owners = (join(*parts[:cut]) for cut in range(1, len(parts)))
        return bool(_TRAINING_STATE.fullmatch(name)) or any(o in self.shapes for o in owners)

    def stored_name(self, name: str) -> str:
        """The variable that stands for `name`: its moving average, if those were asked for."""
        name = name.removesuffix(":0").removesuffix(OBJECT_SUFFIX)
        if name not in self.shapes:
            raise Unfit(f"the checkpoint has no variable {name!r}")
        averaged = self._moving_averages and name + _AVERAGE in self.shapes
        return name + _AVERAGE if averaged else name

    def read(self, name: str) -> np.ndarray:
        return self._stored.read(self.stored_name(name))

    def besides(self, used: set[str]) -> list[str]:
        """The other variables. One that has two names is listed once."""
        twins = self._stored.twins
        used = used | {twins[name] for name in used & twins.keys()}
        return [name for name in self.shapes if name not in used and name not in twins]
