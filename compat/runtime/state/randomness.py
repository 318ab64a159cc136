"""Seeded random ops that continue one stream across all of a session's functions.

A random kernel keeps its position to itself, so each function would replay the same numbers. The
common ops have twins that give the same bits and keep the position in a variable. The rest get a
different seed in each function after the first.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import tensorflow as tf

from compat.runtime.state import functions
from compat.runtime.state.session_state import SessionState

_TWINS = {
    "RandomUniform": "StatefulUniform",
    "RandomUniformInt": "StatefulUniformInt",
    "RandomStandardNormal": "StatefulStandardNormalV2",
    "TruncatedNormal": "StatefulTruncatedNormal",
}
_PHILOX = 1
_SEED_STRIDE = 0x9E3779B1


def is_seeded(node: Any) -> bool:
    attrs = node.attr
    if "seed2" not in attrs or "seed" not in attrs or "Queue" in node.op:
        return False  # a shuffling queue keeps its generator with the queue
    return bool(attrs["seed"].i or attrs["seed2"].i)


class RandomStreams:
    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._uses: Counter[str] = Counter()

    def continue_stream(self, definition: Any, node: Any, stream: str, device: str) -> None:
        """Rewrites a seeded node of `definition` to draw from the session's stream of that name."""
        seed, seed2 = node.attr["seed"].i, node.attr["seed2"].i
        uses = self._uses[stream]
        self._uses[stream] += 1
        if node.op not in _TWINS:
            node.attr["seed2"].i = (seed2 + uses * _SEED_STRIDE) % 2**63 if uses else seed2
            return

        # The added nodes wait for the shape, which puts them in its loop frame and cond branch.
        shape_type = tf.as_dtype(node.attr["T"].type)
        shape = functions.add_node(
            definition, f"{node.name}/compat_shape", "Identity", node.input[:1], T=shape_type
        )
        after = [f"^{shape.name}"]
        algorithm = functions.add_constant(
            definition, f"{node.name}/compat_algorithm", _PHILOX, tf.int64, after
        )
        position = functions.add_node(
            definition,
            f"{node.name}/compat_position",
            "VarHandleOp",
            dtype=tf.int64,
            shape=tf.TensorShape([3]),
            container="",
            shared_name=f"{stream}/compat_position",
        )
        self._state.adopt(position, device)
        if not uses:
            self._state.initialize_variable(position, [0, seed2, seed], tf.int64)
        position.input.extend(after)

        dtype = node.attr["Tout" if "Tout" in node.attr else "dtype"].type
        inputs = [f"{position.name}:resource:0", algorithm, f"{shape.name}:output:0"]
        inputs += node.input[1:]
        node.op, node.device = _TWINS[node.op], device
        node.ClearField("attr")
        node.attr["dtype"].type = dtype
        node.attr["shape_dtype"].type = shape_type.as_datatype_enum
        node.input[:] = inputs
