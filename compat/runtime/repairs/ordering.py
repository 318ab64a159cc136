"""Says what a new node must wait for, if it reads an input on another node's behalf.

A read of a reference variable shares the variable's memory, so an op sees every update that it
waits for, as in `with tf.control_dependencies([step]): tf.maximum(0.0, weights)`. A node that is
put before that op, and does not wait as well, copies the weights from before the step.
"""

from __future__ import annotations

import functools
from collections import defaultdict

from compat.runtime import op_traits
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.state.functions import NodeDef, controls_of, node_name


class Ordering:
    def __init__(self, definition: FunctionDef) -> None:
        self._definition = definition

    def awaited(self, node: NodeDef) -> list[str]:
        """Control inputs that put a reader after the same updates as the node."""
        producers = {node_name(source) for source in node.input if source[0] != "^"}
        # An edge from any other producer would order nothing, and would keep it from being fused.
        late = producers & self._after_updates if len(producers) > 1 else ()
        return sorted({*controls_of(node), *(f"^{name}" for name in late)})

    @functools.cached_property
    def _after_updates(self) -> set[str]:
        """The updates of reference variables, and the nodes that wait for one."""
        nodes = self._definition.node_def
        pending = [node.name for node in nodes if node.op in op_traits.REFERENCE_UPDATES]
        users = defaultdict(list)
        for node in nodes if pending else ():
            for source in node.input:
                users[node_name(source)].append(node.name)
        found = set()
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += users[name]
        return found
