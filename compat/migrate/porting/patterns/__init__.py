"""Finds layers in a graph, by its structure alone.

A pattern is a function from a node and its graph to the node that takes its place, or None. To add
one, write it in a file of its own and list it below.
"""

from compat.migrate.porting.graph import Graph, Rule
from compat.migrate.porting.patterns import (
    activations,
    convolution,
    dense,
    dropout,
    embedding,
    fusing,
    idioms,
    normalization,
    pooling,
    prelu,
    resizing,
    rows,
    switches,
)
from compat.migrate.porting.patterns.recurrent import loops, results, unrolled
from compat.migrate.porting.simplifying import idle, shapes

# Each goes over the whole graph in its turn, so it may build on those before it.
_FIRST: tuple[Rule, ...] = (
    dropout.dropout,
    dropout.switched,
    dropout.unswitched,
    dropout.noise,
    normalization.switched,
    normalization.fused,
    normalization.spelt_out,
    switches.other_branches,
    switches.defaults,
    loops.loop,
    unrolled.shortcuts,
)
_ONCE_ROLLED_UP: tuple[Rule, ...] = (
    unrolled.restacked,
    shapes.learn,
    idle.forward,
    results.last_step,
    results.once,
    results.trimmed,
    results.bidirectional,
    prelu.prelu,
    activations.activation,
    idioms.clip,
    idioms.softmax,
    idioms.product,
    idioms.one_step,
    embedding.partitioned,
    embedding.bag,
    embedding.lookup,
    dense.dense,
    embedding.by_product,
    shapes.learn,
    dense.over_leading_axes,
    rows.sink,
    rows.past_unit_axes,
    idle.join_reshapes,
    dense.flatten,
    convolution.convolution,
    convolution.dilated,
    convolution.transposed,
    convolution.separable,
    convolution.one_dimensional,
    pooling.pooling,
    pooling.one_dimensional,
    pooling.whole_image,
    resizing.resize,
    resizing.zero_padding,
    fusing.before_cropping,
    fusing.before_reshaping,
    fusing.bias,
    convolution.one_dimensional,  # The separable one added its bias before it squeezed.
    idioms.unit_axes,
    rows.reshape,
    fusing.activation,
)


def recognise(graph: Graph) -> None:
    for pattern in _FIRST:
        graph.rewrite(pattern)
    unrolled.roll_up(graph)
    for pattern in _ONCE_ROLLED_UP:
        graph.rewrite(pattern)
