"""Finds layers in a graph, by its structure alone.

A pattern is a function from a node and its graph to the node that takes its place, or None. To add
one, write it in a file of its own and list it in `_PATTERNS`.
"""

from compat.migrate.porting.graph import Graph, Rule
from compat.migrate.porting.patterns import (
    activations,
    convolution,
    dense,
    dropout,
    embedding,
    fusing,
    normalization,
    pooling,
    recurrent,
    resizing,
    switches,
)

# Each goes over the whole graph in its turn, so it may build on those before it.
_PATTERNS: tuple[Rule, ...] = (
    dropout.dropout,
    dropout.switched,
    dropout.unswitched,
    normalization.switched,
    normalization.fused,
    normalization.spelt_out,
    switches.other_branches,
    switches.defaults,
    recurrent.loop,
    recurrent.bidirectional,
    activations.activation,
    embedding.bag,
    embedding.lookup,
    dense.dense,
    dense.over_leading_axes,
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
    fusing.bias,
    fusing.activation,
)


def recognise(graph: Graph) -> None:
    for pattern in _PATTERNS:
        graph.rewrite(pattern)
