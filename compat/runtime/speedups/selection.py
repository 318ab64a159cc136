"""Gives a session the speed-ups that are switched on."""

from __future__ import annotations

from collections.abc import Callable

import tensorflow as tf

from compat.runtime import configuration, switches
from compat.runtime.lowering.passes import Pass
from compat.runtime.speedups import registry
from compat.runtime.speedups.batch_sizes import BatchSizes
from compat.runtime.speedups.constants import LargeConstants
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
    graph: tf.Graph, config: tf.compat.v1.ConfigProto, state: SessionState, placer: Placer
) -> list[Pass]:
    """A session's passes, in the order in which they act."""
    xla = config.graph_options.optimizer_options.global_jit_level > 0
    whole = not configuration.runs_op_by_op(config)
    serial = whole and len(placer.devices) == 1 and not xla
    # Only a finalised graph is known in full, and so lets anything be proved about later runs.
    known = whole and graph.finalized
    rows: list[tuple[switches.Name, bool, Callable[[], Pass]]] = [
        ("large_constants", True, lambda: LargeConstants(placer)),
        ("quick_setup", True, QuickSetup),
        ("references", known and (serial or xla), lambda: References(graph, state, any_size=xla)),
        ("prefetch", True, lambda: Prefetch(graph, placer)),
        ("pipelines", True, SpareThreads),
        ("batch_sizes", known, lambda: BatchSizes(graph)),
        ("shared_feeds", True, SharedFeeds),
        ("inline", True, lambda: Inline(state, possible=serial)),
    ]
    return [make() for name, applies, make in rows if switches.is_on(name) and applies]
