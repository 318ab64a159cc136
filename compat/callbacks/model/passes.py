"""The passes over data that one call of `fit`, `evaluate` or `predict` makes, and their events."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from compat.callbacks.callback import Logs, fire
from compat.callbacks.data import Batches
from compat.callbacks.model.steps import Outcome, Steps
from compat.callbacks.network.inputs import Inputs


class Stoppable(Protocol):
    """Where callbacks ask for `fit` to end."""

    stop_training: bool


class Passes:
    """Adapters find it in `model._passes`, and use these attributes.

    Args:
        steps: Returns the model's present steps, which a callback may replace by calling `prepare`.
        take_step: Takes a phase, inputs, labels, the names wanted, and whether to update.

    Attributes:
        first_epoch: May be set in `on_train_begin`.
        evaluates_next: Whether an evaluation follows this epoch's `on_epoch_end`.
        inputs, labels: Those of the current batch.
        wanted: The names of the values to collect in `outcome`, from the coming step on.
        outcome: That of the latest step.
        halted: The phase whose pass is to end after the current step.
        cancelled: Whether the step that has been announced is not to be taken.
    """

    def __init__(
        self,
        callbacks: list[Any],
        num_iters: int | None,
        *,
        control: Stoppable,
        layout: Inputs,
        steps: Callable[[], Steps],
        take_step: Callable[[str, list[Any], list[Any], frozenset[str], bool], Outcome],
    ) -> None:
        self.first_epoch = 0
        self.evaluates_next = False
        self.inputs: list[Any] = []
        self.labels: list[Any] = []
        self.wanted: dict[str, frozenset[str]] = dict.fromkeys(
            ("train", "eval", "predict"), frozenset()
        )
        self.outcome = Outcome()
        self.halted: str | None = None
        self.cancelled = False
        self._control, self._layout = control, layout
        self._steps, self._take_step = steps, take_step
        self._callbacks = callbacks
        self._iters_left = num_iters

    def fit(
        self, train: Batches, held_out: Batches | None, epochs: int, eval_freq: int, group: int
    ) -> None:
        callbacks = self._callbacks
        logs: Logs = {}
        fire(callbacks, "on_train_begin", None)
        for epoch in range(self.first_epoch, epochs):
            fire(callbacks, "on_epoch_begin", epoch, None)
            try:
                logs = self._pass("train", train, group=group)
            finally:
                self._steps().drop_pending()
            self.evaluates_next = held_out is not None and epoch % eval_freq == 0
            fire(callbacks, "on_epoch_end", epoch, logs)
            if held_out is not None and self.evaluates_next:
                logs = self.evaluate(held_out, held_out.steps)
            if self._control.stop_training:
                break
        fire(callbacks, "on_train_end", logs)

    def evaluate(self, batches: Batches, steps: int | None) -> Logs:
        names = self._steps().log_names
        fire(self._callbacks, "on_eval_begin", {"steps": steps, "metrics": names})
        logs = self._pass("eval", batches)
        fire(self._callbacks, "on_eval_end", logs)
        return logs

    def predict(self, batches: Batches) -> list[list[Any]]:
        """Each batch's list of outputs."""
        outputs: list[list[Any]] = []
        fire(self._callbacks, "on_predict_begin", {"steps": batches.steps})
        logs = self._pass("predict", batches, collect=outputs.append)
        fire(self._callbacks, "on_predict_end", logs)
        return outputs

    def _pass(
        self,
        phase: str,
        batches: Batches,
        *,
        group: int = 1,
        collect: Callable[[list[Any]], None] | None = None,
    ) -> Logs:
        steps = self._steps()
        reset = (lambda: None) if phase == "predict" else steps.metrics.reset
        logs: Logs = {}
        steps.look_at_weights()
        reset()
        try:
            for index, (fields, update) in enumerate(_in_groups(batches, group)):
                self.inputs, self.labels = self._layout.split(
                    fields, steps.call.arity, labelled=phase != "predict"
                )
                previous = logs if phase == "predict" else None
                fire(self._callbacks, f"on_{phase}_batch_begin", index, previous)
                if self.cancelled:
                    self.cancelled = False
                    break
                outcome = self._take_step(
                    phase, self.inputs, self.labels, self.wanted[phase], update
                )
                self.outcome, logs = outcome, logs_of(outcome, index)
                if collect is not None:
                    collect(output_arrays(outcome))
                fire(self._callbacks, f"on_{phase}_batch_end", index, logs)
                if self._spends_last_iter() or self.halted == phase:
                    break
        finally:
            reset()
        return logs

    def _spends_last_iter(self) -> bool:
        """As in Paddle, evaluation batches count too, and once spent the limit is gone."""
        if self._iters_left is None:
            return False
        self._iters_left -= 1
        if self._iters_left:
            return False
        self._iters_left, self._control.stop_training = None, True
        return True


def logs_of(outcome: Outcome, index: int) -> Logs:
    losses = {"loss": [float(loss) for loss in outcome.losses]} if outcome.losses else {}
    return {**losses, **outcome.metrics, "step": index, "batch_size": outcome.size}


def output_arrays(outcome: Outcome) -> list[np.ndarray]:
    outputs = outcome.outputs
    flat = list(outputs.values()) if isinstance(outputs, dict) else tf.nest.flatten(outputs)
    return [each.numpy() if hasattr(each, "numpy") else np.asarray(each) for each in flat]


def _in_groups(batches: Iterable[Any], size: int) -> Iterator[tuple[Any, bool]]:
    """Pairs each batch with whether it ends a group of `size`, or is the last of all."""
    if size == 1:
        return zip(batches, itertools.repeat(True))
    pairs = itertools.pairwise(itertools.chain(batches, [None]))
    return ((batch, after is None or n % size == 0) for n, (batch, after) in enumerate(pairs, 1))
