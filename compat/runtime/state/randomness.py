"""Seeded random ops that continue one stream across all of a session's functions.

A random kernel keeps its position to itself, so each function would replay the same numbers. The
common ops have twins that give the same bits and keep the position in a variable. The rest get a
different seed in each function after the first.

On a GPU, every launch of a `Stateful*` twin resets a counter that all launches share, with a
blocking copy that can overtake an earlier launch and make it repeat its numbers. There,
`RngReadAndSkip` advances the position and a stateless twin draws from it.
"""

from __future__ import annotations

from collections import Counter

import tensorflow as tf

from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.state import functions
from compat.runtime.state.placement import is_gpu
from compat.runtime.state.session_state import SessionState

_TWINS = {
    "RandomUniform": ("StatefulUniform", "StatelessRandomUniformV2"),
    "RandomUniformInt": ("StatefulUniformInt", "StatelessRandomUniformIntV2"),
    "RandomStandardNormal": ("StatefulStandardNormalV2", "StatelessRandomNormalV2"),
    "TruncatedNormal": ("StatefulTruncatedNormal", "StatelessTruncatedNormalV2"),
}
_PHILOX = 1
_SEED_STRIDE = 0x9E3779B1


def is_seeded(node: tf.compat.v1.NodeDef) -> bool:
    attrs = node.attr
    if "seed2" not in attrs or "seed" not in attrs or "Queue" in node.op:
        return False  # a shuffling queue keeps its generator with the queue
    if node.op in ("FractionalMaxPool", "FractionalAvgPool"):
        return False  # these start from their seeds at every run
    return bool(attrs["seed"].i or attrs["seed2"].i)


class RandomStreams:
    """The positions of one session's seeded ops, which it keeps in `state`."""

    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._uses: Counter[str] = Counter()

    def continue_stream(
        self, definition: FunctionDef, node: tf.compat.v1.NodeDef, stream: str, device: str
    ) -> None:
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
        handle, sizes = f"{position.name}:resource:0", f"{shape.name}:output:0"
        stateful, stateless = _TWINS[node.op]
        node.ClearField("attr")
        node.attr["dtype"].type = dtype
        node.device = shape.device = position.device
        if is_gpu(node.device):
            source = _advance(definition, node, handle, shape, seed)
            node.op = stateless
            node.attr["Tshape"].type = shape_type.as_datatype_enum
            node.input[:] = [sizes, *source, *node.input[1:]]
        else:
            name = f"{node.name}/compat_algorithm"
            algorithm = functions.add_constant(definition, name, _PHILOX, tf.int64, after)
            node.op = stateful
            node.attr["shape_dtype"].type = shape_type.as_datatype_enum
            node.input[:] = [handle, algorithm, sizes, *node.input[1:]]


def _advance(
    definition: FunctionDef,
    node: tf.compat.v1.NodeDef,
    handle: str,
    shape: tf.compat.v1.NodeDef,
    seed: int,
) -> list[str]:
    """Moves the position past one draw, and returns that draw's key, counter and algorithm."""
    after = [f"^{shape.name}", *functions.controls_of(node)]

    def constant(name: str, value: int | list[int], dtype: tf.DType) -> str:
        name = f"{node.name}/compat_{name}"
        output = functions.add_constant(definition, name, value, dtype, after)
        definition.node_def[-1].device = node.device
        return output

    def add(name: str, op: str, output: str, *inputs: str, **attrs: tf.DType | bool) -> str:
        added = functions.add_node(definition, f"{node.name}/compat_{name}", op, inputs, **attrs)
        added.device = node.device
        return f"{added.name}:{output}:0"

    # The count is taken in the host's memory, by kernels of the GPU that launch nothing. A detour
    # through the CPU device would let a loop's iterations draw out of turn. The first cast hides
    # the shape from Grappler, which would make the count a constant in the GPU's memory.
    keep = {"_grappler_do_not_remove": True}
    sizes, size_type = f"{shape.name}:output:0", tf.as_dtype(shape.attr["T"].type)
    sizes = add("sizes", "_HostCast", "y", sizes, SrcT=size_type, DstT=tf.int32, **keep)
    blank = add("blank", "Empty", "output", sizes, dtype=tf.float16)
    size = add("size", "Size", "output", blank, T=tf.float16, out_type=tf.int64)
    count = add("count", "_HostCast", "y", size, SrcT=tf.int64, DstT=tf.uint64)
    algorithm = constant("algorithm", _PHILOX, tf.int32)
    old = add("skip", "RngReadAndSkip", "value", handle, algorithm, count)
    # The key follows the counter's two words, and the kernels read no further than those.
    counter = add("counter", "Bitcast", "output", old, T=tf.int64, type=tf.uint64)
    return [constant("key", [seed % 2**64], tf.uint64), counter, algorithm]
