"""The neutral events that pass between a loop of one style and callbacks of another."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from compat._types import Nest
from compat.callbacks.model.steps import Outcome

# Inputs, labels and sample weights.
Batch = tuple[Nest, Nest | None, Nest | None]


class InputEnded(Exception):
    """A hook has said, before a step, that there is no more input."""


def _nothing() -> None:
    pass


@dataclass
class Run:
    """One call of a loop, as guests see it.

    Attributes:
        phase: `train`, `eval` or `predict`. Evaluations may be nested in training.
        stop: Ends the call after the current step.
        stopping: Whether anyone has asked for training to end.
        network: The Keras layer or `tf.Module`, if it is known.
        steps: Per epoch, if known.
        rising: For metrics by name, whether higher is better.
        has_epochs: False if the one epoch lasts as long as the loop does.
        build: Makes the network's weights. Only from `begin_batch`.
        start_at: Makes the loop begin with this epoch. Only from `begin`.
        batch: Gives the step's batch, if it is known. Only from `end_batch`.
        before_reading: Brings `network` into line with the weights that it copies. What is
            changed in it then goes back at the end of the event.
        back_end: That of Keras, if the steps are Keras's.
    """

    phase: str
    stop: Callable[[], None]
    stopping: Callable[[], bool]
    network: Any = None
    optimizer: Any = None
    epochs: int | None = None
    steps: int | None = None
    batch_size: int | None = None
    verbose: Any = 0
    metric_names: list[str] = field(default_factory=list)
    rising: dict[str, bool] = field(default_factory=dict)
    has_epochs: bool = True
    build: Callable[[], None] = _nothing
    start_at: Callable[[int], None] = lambda epoch: None
    before_reading: Callable[[], None] = _nothing
    batch: Callable[[], Batch | None] = lambda: None
    back_end: str = "tensorflow"


class Guest:
    """Callbacks of one style. `open` comes first and `release` last, even after an exception.

    Between them: `begin`, then for each epoch `begin_epoch`, the batches, `end_pass`, perhaps a
    nested evaluation, and `end_epoch`; then `end`. Evaluation and prediction have no epochs.
    """

    reads_sizes = True  # whether a host should take the trouble to fill in `Outcome.size`

    def __init__(self, members: list[Any]) -> None:
        self.members = members

    def per_step_members(self, *, may_sleep: bool) -> list[Any]:
        """Those that cannot do without an event for each step.

        `may_sleep` says that the loop will take steps singly whenever there is no `room`.
        """
        return []

    def room(self) -> float:
        """How many steps, from the one that has been announced, may pass as one."""
        return math.inf

    def open(self, run: Run) -> None:
        self.run = run

    def begin(self, phase: str, steps: int | None) -> None:
        pass

    def begin_epoch(self, epoch: int) -> None:
        pass

    def begin_batch(self, phase: str, index: int) -> Collection[str]:
        """Returns the names that it wants in the step's `Outcome.values`."""
        return ()

    def end_batch(self, phase: str, index: int, outcome: Outcome) -> None:
        pass

    def abandon_batch(self) -> None:
        """The step that was announced found no input."""

    def end_pass(self, epoch: int) -> None:
        pass

    def end_epoch(self, epoch: int) -> None:
        pass

    def end(self, phase: str) -> None:
        pass

    def release(self) -> None:
        """May be called at any time, and more than once."""
