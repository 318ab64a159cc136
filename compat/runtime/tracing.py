"""Fills in `RunMetadata` and writes the placement log."""

from __future__ import annotations

import contextlib
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.logs import warn_once
from compat.runtime.state.functions import HOST

if TYPE_CHECKING:
    from compat.runtime.internals.gpus import XEvent, XPlane

_FULL_HOST = f"/job:localhost/replica:0/task:0{HOST}"
_PLUMBING = (
    "_Arg",
    "_Retval",
    "_DeviceArg",
    "_DeviceRetval",
    "_Send",
    "_Recv",
    "_HostSend",
    "_HostRecv",
)


@contextlib.contextmanager
def observe(
    options: tf.compat.v1.RunOptions,
    metadata: tf.compat.v1.RunMetadata | None,
    *,
    log_placement: bool,
    costs: bool = False,
    known: list[Any] | None = None,
    device_of: Callable[[str], str | None] | None = None,
) -> Iterator[None]:
    """Records what `options` asks for about the functions that run in the block.

    The runtime shows a function's graphs at its first call alone. `known` keeps them for later.
    With `costs`, the metadata's cost graph gets the time that each op took. The profiler
    does not say where an op ran, so `device_of` tells that from a node's name.
    """
    if options.debug_options.debug_tensor_watch_opts:
        raise NotImplementedError(
            "RunOptions.debug_options (tfdbg) is not supported. To see a failing op's inputs, "
            "use RunConfig(run_eagerly=True)."
        )
    wants_graphs = metadata is not None and options.output_partition_graphs
    with contextlib.ExitStack() as stack:
        if metadata is not None and (costs or options.trace_level):
            times = metadata.step_stats if options.trace_level else execution.StepStats()
            if costs:
                stack.callback(_add_costs, metadata.cost_graph, times)
            stack.enter_context(_profile(times, device_of))
        if not (wants_graphs or log_placement):
            yield
            return
        execution.start_collecting_graphs()
        try:
            yield
        finally:
            collected = execution.stop_collecting_graphs()
        known = [] if known is None else known
        if not known:
            known.extend(collected.function_graphs)
        if wants_graphs and not known:
            warn_once(
                "RunOptions.output_partition_graphs gave nothing for a step that has already run "
                "without it. Ask for the graphs at the step's first run."
            )
        for graphs in known:
            if metadata is not None and wants_graphs:
                metadata.partition_graphs.extend(graphs.partition_graphs)
            for node in graphs.pre_optimization_graph.node if log_placement else ():
                if "compat_" not in node.name:
                    print(f"{node.name}: ({node.op}): {node.device}", file=sys.stderr)


@dataclass
class _Level:
    """An integer with no truth value. Newer profilers read an `int` as a bool, and ignore it."""

    value: int

    def __index__(self) -> int:
        return self.value


@contextlib.contextmanager
def _profile(
    step_stats: execution.StepStats, device_of: Callable[[str], str | None] | None
) -> Iterator[None]:
    # Launching a GPU kernel counts as a cheap op, and only level 3 records those.
    level = _Level(3 if tf.config.list_logical_devices("GPU") else 2)
    options = tf.profiler.experimental.ProfilerOptions(host_tracer_level=level)
    with tempfile.TemporaryDirectory() as folder:
        try:
            tf.profiler.experimental.start(folder, options)
        except (tf.errors.AlreadyExistsError, tf.errors.UnavailableError):
            warn_once("RunOptions.trace_level records nothing while another profiler is running.")
            folder = ""
        try:
            yield
        finally:
            if folder:
                tf.profiler.experimental.stop()
        step_stats.Clear()
        for path in Path(folder).rglob("*.xplane.pb") if folder else ():
            for plane in execution.read_profile(path.read_bytes()).planes:
                _add_plane(step_stats, plane, device_of)
        if folder and not step_stats.dev_stats:  # no kernel ran, as when a constant is fetched
            step_stats.dev_stats.add(device=_FULL_HOST)


def _add_costs(cost_graph: Any, step_stats: execution.StepStats) -> None:
    micros: Counter[tuple[str, str]] = Counter()
    for device in step_stats.dev_stats:
        for node in device.node_stats:
            micros[device.device, node.node_name] += node.op_end_rel_micros
    for index, ((device, name), cost) in enumerate(micros.items()):
        cost_graph.node.add(id=index, name=name, device=device, compute_cost=cost)


def _add_plane(
    step_stats: execution.StepStats,
    plane: XPlane,
    device_of: Callable[[str], str | None] | None,
) -> None:
    """The host's plane has each op's call. A GPU's has the CUDA kernels that those launched."""
    devices = {device.device: device for device in step_stats.dev_stats}
    for thread, line in enumerate(plane.lines):
        for event in line.events:
            name, _, op_type = _op_of(plane, event).rpartition(":")
            if not name or execution.op_def(op_type) is None or op_type in _PLUMBING:
                continue
            device = f"{plane.name}/stream:all"
            if plane.name.startswith("/host"):
                device = (device_of and device_of(name)) or _FULL_HOST
            if device not in devices:
                devices[device] = step_stats.dev_stats.add(device=device)
            duration = max(1, event.duration_ps // 10**6)
            devices[device].node_stats.add(
                node_name=name,
                all_start_micros=line.timestamp_ns // 1000 + event.offset_ps // 10**6,
                op_end_rel_micros=duration,
                all_end_rel_micros=duration,
                timeline_label=f"{name} = {op_type}()",
                thread_id=thread,
            )


def _op_of(plane: XPlane, event: XEvent) -> str:
    """Returns "node name:op type", which names an op's event and annotates a CUDA kernel's."""
    for stat in event.stats:
        if plane.stat_metadata[stat.metadata_id].name == "tf_op":
            return stat.str_value or plane.stat_metadata[stat.ref_value].name
    return plane.event_metadata[event.metadata_id].name
