"""Runs one plan again and again, with no hook involved, until an alarm is due."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.engine import Engine
from compat.runtime.lowering.builder import state_behind
from compat.runtime.lowering.pruning import needed_ops
from compat.runtime.plans import Plan
from compat.train.loop.schedule import Schedule
from compat.train.loop.stepper import Burst

# How far the host may run ahead of an accelerator before it reads the steps' results.
MAX_UNREAD = 32


def run(
    engine: Engine,
    plan: Plan,
    schedule: Schedule,
    limit: float,
    paused: Callable[[], bool],
    witness: Callable[[list[tf.Tensor]], None] | None = None,
) -> Burst:
    """Runs at least once. The plan's last fetches are the schedule's guards and then its counter.

    The burst's `values` are all of the plan's outputs, unread. Reading one from an accelerator
    waits for it, so there they are read only when the global step could have reached the alarm.
    `witness` is given the outputs of each run before the one that has those `values`.
    """
    counts = schedule.counter is not None
    watch = plan.reader_of_last(len(schedule.guards) + counts)
    wake_step, wake_time, lowered = schedule.step - 1, schedule.time, plan.lowered
    stride = math.inf
    if engine.on_accelerator and schedule.may_overrun:
        stride = _largest_stride(plan, schedule.counter) if counts else 1
    burst, unread, allowed, over = Burst(0, []), [], 1.0, False
    while not over:
        try:
            unread.append(engine.execute(lowered, []))
            burst.runs += 1
            over = burst.runs >= limit or time.time() >= wake_time or paused()
        except Exception as error:
            burst.error, over = error, True
        if over or len(unread) >= allowed:
            for index, outputs in enumerate(unread):
                if witness and burst.runs - len(unread) + index:
                    witness(burst.values)
                burst.values, seen = outputs, watch(outputs)
                if any(value != value for value in seen):
                    burst.overrun = len(unread) - 1 - index
                    return burst
            if unread:
                room = wake_step - int(seen[-1]) if counts else MAX_UNREAD
                over, allowed, unread = over or room <= 0, min(MAX_UNREAD, room / stride), []
    return burst


def _largest_stride(plan: Plan, counter: tf.Variable) -> float:
    """How far one run can move the global step. Infinite unless it only ever adds a constant."""
    state = state_behind(counter.graph.as_graph_element(counter))
    running = set(needed_ops(plan.request.elements(), ()))
    stride = 0.0
    for op in running.intersection(state.consumers()):
        amount = tf.get_static_value(op.inputs[1]) if op.type in op_traits.INCREMENTS else None
        if amount is not None:
            stride += abs(float(amount))
        elif op.type in op_traits.FLOW_ENTRIES or not (
            op_traits.is_pure(op.type) or op.type in op_traits.RESOURCE_READS
        ):
            return math.inf
    return max(stride, 1.0)
