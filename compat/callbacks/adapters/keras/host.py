"""The Keras callback that carries a guest under `fit`, `evaluate` and `predict`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from types import FrameType
from typing import Any

import keras
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.adapters.guest import Batch, Guest, InputEnded, Run
from compat.callbacks.adapters.keras import call
from compat.callbacks.adapters.keras.guest import KERAS_PHASE, STOP_FLAG
from compat.callbacks.callback import Logs
from compat.callbacks.model.steps import Outcome
from compat.callbacks.network.members import is_built
from compat.runtime.internals import callbacks as internals
from compat.runtime.internals.keras3 import loops

_KerasCallback: Any = keras.callbacks.Callback


class KerasHost(_KerasCallback):
    def __init__(self, guest: Guest) -> None:
        super().__init__()
        self._guest = guest
        self._adapted = guest.members
        self._phase = ""
        self._loops: dict[str, FrameType | None] = {}
        self._gate: call.Gate | None = None
        self._batch: Nest | None = None
        self._unwatch: Callable[[], None] | None = None

    def set_model(self, model: keras.Model) -> None:
        self.release()
        super().set_model(model)
        self._watch(call.find_call()[0])

    def _watch(self, callback_list: keras.callbacks.CallbackList | None) -> None:
        if callback_list is not None and self._unwatch is None:
            self._unwatch = call.watch_for_errors(callback_list, self.release)

    def release(self) -> None:
        self._drop_gate()
        unwatch, self._unwatch = self._unwatch, None
        self._phase, self._loops, self._batch = "", {}, None
        if unwatch is not None:
            unwatch()
        self._guest.release()

    def _drop_gate(self) -> None:
        if self._gate is not None:
            self._gate.leave()
            self._gate = None

    def _begin(self, phase: str, logs: Logs | None = None) -> None:
        nested = phase == "eval" and self._phase == "train"
        callback_list, loop = call.find_call()
        try:
            if nested:
                self._end_pass()
            else:
                self._drop_gate()
                self._watch(callback_list)
                self._open(phase, loop)
            self._loops[phase] = loop
            self._guest.begin(phase, None if nested else (self.params or {}).get("steps"))
        except BaseException:
            self.release()
            raise

    def _open(self, phase: str, loop: FrameType | None) -> None:
        model, params = self.model, self.params or {}
        back_end = keras.backend.backend()
        self._is_foreign = back_end != "tensorflow"
        self._fused = loop is not None and model.steps_per_execution != 1
        self._may_split = not self._is_foreign and phase != "predict"
        if self._fused and (watchers := self._guest.per_step_members(may_sleep=self._may_split)):
            raise ValueError(
                f"{type(watchers[0]).__name__} must see every step, but the model has "
                f"steps_per_execution={model.steps_per_execution}. Compile it with "
                "steps_per_execution=1."
            )
        self._phase, self._in_pass = phase, False
        self._built = is_built(model)
        self._wanted: dict[str, frozenset[str]] = dict.fromkeys(KERAS_PHASE, frozenset())
        self._run = Run(
            phase,
            functools.partial(setattr, model, STOP_FLAG[phase], True),
            lambda: phase == "train" and getattr(model, "stop_training", False),
            model,
            getattr(model, "optimizer", None),
            epochs=params.get("epochs"),
            steps=params.get("steps"),
            batch_size=None if loop is None else loops.batch_size_in(loop),
            verbose={"auto": 1}.get(params.get("verbose", 0), params.get("verbose", 0)),
            metric_names=[] if phase == "predict" else ["loss"],
            build=self._build,
            batch=self._whole_batch,
            back_end=back_end,
        )
        self._guest.open(self._run)

    def _whole_batch(self) -> Batch | None:
        return None if self._batch is None else call.parts_of(self._batch)

    def _build(self) -> None:
        if self._batch is not None and type(self.model).call is not keras.Model.call:
            inputs = keras.utils.unpack_x_y_sample_weight(self._batch)[0]
            if not isinstance(tf.nest.flatten(inputs)[0], tf.distribute.DistributedValues):
                self.model(inputs)

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._epoch, self._in_pass = epoch, True
        self._guest.begin_epoch(epoch)

    def _begin_batch(self, phase: str, batch: int, logs: Logs | None = None) -> None:
        loop, model = self._loops.get(phase), self.model  # with JAX, this syncs the variables
        self._expect(phase, batch)
        self._ended_singly = False
        # Keras announces a batch before it knows that there is one. Unless the count is known, the
        # guest hears of it only when it has arrived.
        sized = phase == self._phase != "predict" and self._run.steps is not None
        if self._fused and phase == "train":
            self._updates = self._count_updates()
        if loop is not None and (self._may_split or not self._fused):
            kind = call.ForeignGate if self._is_foreign else call.Gate
            self._gate = kind.of(model, KERAS_PHASE[phase], loop, sized)
            self._gate.hosts.append(self)
        if loop is None or self._is_foreign or (sized and self._built and not self._fused):
            try:
                wanted = self._announce()
            except InputEnded:
                raise StopIteration from None
            if isinstance(self._gate, call.ForeignGate):
                self._gate.step_for(wanted)  # JAX takes the variables away before the step

    def _expect(self, phase: str, index: int) -> None:
        self._current, self._announced, self._batch = (phase, index), False, None
        self._values: dict[str, Any] | None = None

    def _count_updates(self) -> int:
        optimizer = self.model.optimizer
        return 0 if optimizer is None else int(internals.schedule_clock(optimizer).numpy())

    def _updates_are_steps(self) -> bool:
        """Loss scaling skips updates, and a `train_step` of the user's own may do anything."""
        model = self.model
        own_step = getattr(model.train_step, "__func__", None) is keras.Model.train_step
        return (
            own_step
            and not hasattr(model.optimizer, "inner_optimizer")
            and bool(model.trainable_weights)
        )

    def may_fuse(self, steps: int) -> bool:
        phase, index = self._current
        if not self._built:
            return False
        self._announce()
        room = self._guest.room()
        # Keras does not say how many steps a group had.
        whole = phase == self._phase and index + steps <= (self._run.steps or 0)
        counted = whole or (self._updates_are_steps() if phase == "train" else room == math.inf)
        return counted and room >= steps

    def end_single(self, logs: Logs) -> bool:
        phase, index = self._current
        self._ended_singly = True
        self._report(phase, index, logs, 1)
        self._expect(phase, index + 1)
        return bool(getattr(self.model, STOP_FLAG[phase], False))

    def _announce(self) -> frozenset[str]:
        phase, index = self._current
        if not self._announced:
            self._announced = self._built = True
            # Names stay wanted, so that hooks that ask in turn need one more trace each at most.
            self._wanted[phase] = self._wanted[phase].union(self._guest.begin_batch(phase, index))
        return self._wanted[phase]

    def admit(self, batch: Nest | None) -> frozenset[str]:
        self._batch = batch
        return self._announce()

    def take(self, values: dict[str, Any]) -> None:
        self._values = values

    def _end_batch(self, phase: str, batch: int, logs: Logs | None = None) -> None:
        model, gate, self._gate = self.model, self._gate, None  # with JAX, this syncs them again
        if self._ended_singly:
            return
        steps = model.steps_per_execution if self._fused else 1
        if self._fused and phase == "train" and (gate is None or self._updates_are_steps()):
            steps = self._count_updates() - self._updates
        self._announce()
        self._report(phase, batch, logs, steps)

    def _report(self, phase: str, batch: int, logs: Logs | None, steps: int) -> None:
        metrics, values = dict(logs or {}), self._values or {}
        outcome = Outcome(values=values, steps=steps)
        if self._batch is not None and self._guest.reads_sizes:
            outcome.size = call.rows_in(self._batch)
        if phase == "predict":
            outputs = metrics.get("outputs")
            if self._is_foreign:
                outputs = keras.tree.map_structure(keras.ops.convert_to_numpy, outputs)
            outcome.outputs = values["outputs"] = outputs
        else:
            reported = metrics.pop("loss", None)
            if self._values is None and reported is not None:
                values["loss"] = reported  # the steps were not ours to look into
            outcome.metrics, outcome.losses = metrics, [values["loss"]] if "loss" in values else []
        self._guest.end_batch(phase, batch, outcome)
        self._batch = None

    def _end_pass(self) -> None:
        self._drop_gate()
        self._guest.abandon_batch()
        if self._in_pass:
            self._in_pass = False
            self._run.rising |= internals.directions_of_compiled_metrics(self.model)
            self._guest.end_pass(self._epoch)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self._end_pass()
        self._guest.end_epoch(epoch)

    def _end(self, phase: str, logs: Logs | None = None) -> None:
        self._drop_gate()
        self._guest.abandon_batch()
        self._guest.end(phase)
        if phase == self._phase:
            self.release()


for _phase, _keras_phase in KERAS_PHASE.items():
    for _event, _method in [
        ("begin", KerasHost._begin),
        ("batch_begin", KerasHost._begin_batch),
        ("batch_end", KerasHost._end_batch),
        ("end", KerasHost._end),
    ]:
        setattr(KerasHost, f"on_{_keras_phase}_{_event}", functools.partialmethod(_method, _phase))
