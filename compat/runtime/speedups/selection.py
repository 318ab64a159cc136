"""Gives a session the speed-ups that are switched on."""

from __future__ import annotations

from collections.abc import Callable

import tensorflow as tf

from compat.runtime import configuration, switches
from compat.runtime.internals import execution
from compat.runtime.lowering.passes import Pass
from compat.runtime.speedups import registry
from compat.runtime.speedups.batch_sizes import BatchSizes
from compat.runtime.speedups.branches.dispatch import Branches
from compat.runtime.speedups.constants import LargeConstants
from compat.runtime.speedups.cpu import onednn, round_widths, transposed_weights
from compat.runtime.speedups.cpu.odd_convolutions import OddConvolutions
from compat.runtime.speedups.cpu.shared_weights import SharedWeights
from compat.runtime.speedups.cpu.sparse_adam import SparseAdam
from compat.runtime.speedups.cpu.sparse_updates import SparseUpdates
from compat.runtime.speedups.inline import Inline
from compat.runtime.speedups.pipelines import Prefetch, SpareThreads
from compat.runtime.speedups.quick_setup import QuickSetup
from compat.runtime.speedups.references import References
from compat.runtime.speedups.shared_feeds import SharedFeeds
from compat.runtime.state.placement import Placer
from compat.runtime.state.session_state import SessionState


def new_state() -> SessionState:
    """A new session's state."""
    if switches.is_on("registry"):
        return SessionState(registry.register, registry.empty_containers)
    return SessionState()


def passes(
    graph: tf.Graph,
    config: tf.compat.v1.ConfigProto,
    state: SessionState,
    placer: Placer,
    pause: Callable[[], None],
) -> list[Pass]:
    """A session's passes, in the order in which they act. `pause` is as for `References`."""
    xla = config.graph_options.optimizer_options.global_jit_level > 0
    whole = not configuration.runs_op_by_op(config)
    serial = whole and len(placer.devices) == 1 and not xla
    # Only a finalised graph is known in full, and so lets anything be proved about later runs.
    known = whole and graph.finalized
    rewrites = config.graph_options.rewrite_options
    plain_floats = not (
        rewrites.auto_mixed_precision_onednn_bfloat16 or rewrites.auto_mixed_precision
    )
    plain_cpu = all(":CPU:" in device for device in placer.devices) and plain_floats and not xla
    converts = serial or (known and xla)
    transposes = plain_cpu and transposed_weights.is_of_use()
    meets_onednn = plain_cpu and (execution.uses_onednn() or onednn.is_left_off())
    rows: list[tuple[switches.Name, bool, Callable[[], Pass]]] = [
        ("large_constants", True, lambda: LargeConstants(placer)),
        ("quick_setup", True, QuickSetup),
        ("references", converts, lambda: References(graph, state, pause, any_size=xla)),
        ("prefetch", True, lambda: Prefetch(graph, placer)),
        ("pipelines", True, SpareThreads),
        ("batch_sizes", known, lambda: BatchSizes(graph)),
        ("shared_feeds", True, SharedFeeds),
        ("sparse_updates", plain_cpu and known, SparseUpdates),
        ("sparse_adam", plain_cpu, SparseAdam),
        ("odd_convolutions", meets_onednn, OddConvolutions),
        ("onednn", plain_cpu and onednn.is_left_off(), onednn.OneDnn),
        ("shared_weights", plain_cpu, SharedWeights),
        ("transposed_weights", transposes, transposed_weights.TransposedWeights),
        ("round_widths", meets_onednn and round_widths.is_of_use(), round_widths.RoundWidths),
        ("branches", serial, lambda: Branches(state)),
        ("inline", True, lambda: Inline(state, possible=serial)),
    ]
    return [make() for name, applies, make in rows if switches.is_on(name) and applies]
