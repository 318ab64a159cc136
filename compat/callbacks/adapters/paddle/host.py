"""The Paddle-style callback that carries a guest under `Model`."""

from __future__ import annotations

import functools
from typing import cast

from compat.callbacks.adapters.guest import Batch, Guest, InputEnded, Run
from compat.callbacks.callback import Callback, Logs
from compat.callbacks.data import as_tensors
from compat.callbacks.model.model import Model


class ModelHost(Callback):
    def __init__(self, guest: Guest) -> None:
        super().__init__()
        self._guest = guest
        self._adapted = guest.members

    def set_model(self, model: object) -> None:
        if not isinstance(model, Model) or model._passes is None:
            raise TypeError(
                "What as_paddle_callback returns runs under compat.callbacks.Model's fit, evaluate "
                f"and predict, but it was given {model!r}."
            )
        self.model, self._passes, self._phase = model, model._passes, ""
        model._at_exit(self._guest.release)

    def _begin(self, phase: str, logs: Logs | None = None) -> None:
        steps = (logs or self.params)["steps"]
        if not self._phase:
            self._phase = phase
            self._guest.open(self._describe(phase, steps))
        self._guest.begin(phase, steps)

    def _describe(self, phase: str, steps: int | None) -> Run:
        model, passes = self.model, self._passes

        def stop() -> None:
            passes.halted = phase
            model.stop_training |= phase == "train"

        def build() -> None:
            model._build([as_tensors(each, model._steps.float_dtype) for each in passes.inputs])

        def batch() -> Batch:
            parts = [passes.inputs, passes.labels, []]
            if model._steps.has_sample_weights(passes.labels):
                parts[1:] = passes.labels[:1], passes.labels[1:]
            tensors = [[as_tensors(v, model._steps.float_dtype) for v in part] for part in parts]
            inputs, labels, weights = (p[0] if len(p) == 1 else tuple(p) or None for p in tensors)
            return cast(Batch, (inputs, labels, weights))

        return Run(
            phase,
            stop,
            lambda: phase == "train" and model.stop_training,
            model.network,
            model.optimizer,
            epochs=self.params["epochs"],
            steps=steps,
            batch_size=self.params["batch_size"],
            verbose=self.params["verbose"],
            metric_names=self.params["metrics"],
            rising=model._rising,
            build=build,
            batch=batch,
            start_at=functools.partial(setattr, passes, "first_epoch"),
        )

    def _begin_batch(self, phase: str, step: int, logs: Logs | None = None) -> None:
        try:
            self._passes.wanted[phase] |= frozenset(self._guest.begin_batch(phase, step))
        except InputEnded:
            self._passes.cancelled = True

    def _end_batch(self, phase: str, step: int, logs: Logs | None = None) -> None:
        self._guest.end_batch(phase, step, self._passes.outcome)

    def _end(self, phase: str, logs: Logs | None = None) -> None:
        self._guest.abandon_batch()
        self._guest.end(phase)
        if phase != self._phase:
            self._guest.end_epoch(self._epoch)

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._epoch = epoch
        self._guest.begin_epoch(epoch)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self._guest.abandon_batch()
        self._guest.end_pass(epoch)
        if not self._passes.evaluates_next:
            self._guest.end_epoch(epoch)


for _phase in ("train", "eval", "predict"):
    for _event, _method in [
        ("begin", ModelHost._begin),
        ("batch_begin", ModelHost._begin_batch),
        ("batch_end", ModelHost._end_batch),
        ("end", ModelHost._end),
    ]:
        setattr(ModelHost, f"on_{_phase}_{_event}", functools.partialmethod(_method, _phase))
