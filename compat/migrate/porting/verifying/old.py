"""The old graph, set for inference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from compat.migrate.porting.graph import Graph
from compat.migrate.porting.reading.pruning import Part
from compat.runtime.internals import graph_edits

# The ops that a CPU runs only with channels last, and which of their inputs is the image.
_IMAGE_INPUT = {
    **dict.fromkeys(("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D"), 0),
    **dict.fromkeys(("Conv2D", "Conv3D", "DepthwiseConv2dNative"), 0),
    **dict.fromkeys(("Conv2DBackpropInput", "Conv3DBackpropInputV2"), 2),
}


class OldGraph:
    """Runs in TensorFlow's own session on the CPU, which trades no precision for speed."""

    def __init__(self, part: Part, graph: Graph) -> None:
        self._part, self._inputs = part, [each.name for each in graph.inputs]
        self._feeds = {f"{name}:0": value for name, value in part.weights.items()} | graph.settings
        self._moved: dict[str, str] = {}
        for dropped, x in graph.bypassed.items():
            self._reroute(part.graph.get_tensor_by_name(dropped), self._tensor(x))
        with part.graph.as_default():
            for op in part.graph.get_operations():
                if op.type in _IMAGE_INPUT and op.get_attr("data_format").startswith(b"NC"):
                    self._reroute(op.outputs[0], _channels_last(op))

    def _reroute(self, tensor: tf.Tensor, other: tf.Tensor) -> None:
        self._moved[tensor.name] = other.name
        for op in tensor.consumers():
            for index in [i for i, each in enumerate(op.inputs) if each is tensor]:
                graph_edits.set_input(op, index, other)

    def _tensor(self, name: str) -> tf.Tensor:
        while name in self._moved:
            name = self._moved[name]
        return self._part.graph.get_tensor_by_name(name)

    def run(self, inputs: Sequence[np.ndarray], names: Sequence[str] = ()) -> list[np.ndarray]:
        """The values of these tensors, or by default of the outputs."""
        fetches = [self._tensor(n) for n in names or [each.name for each in self._part.outputs]]
        config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
        # Optimising would take longer than the few runs that there are.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with tf.compat.v1.Session(graph=self._part.graph, config=config) as session:
            values = session.run(fetches, self._feeds | dict(zip(self._inputs, inputs)))
        return [np.asarray(value) for value in values]


def _channels_last(op: tf.Operation) -> tf.Tensor:
    rank = len(op.get_attr("data_format"))
    order = [0, *range(2, rank), 1]
    inputs, attrs = list(op.inputs), dict(op.node_def.attr)
    image = _IMAGE_INPUT[op.type]
    inputs[image] = tf.transpose(inputs[image], order)
    inputs[0] = tf.gather(inputs[0], order) if image else inputs[0]
    attrs["data_format"].s = b"NHWC" if rank == 4 else b"NDHWC"
    attrs.pop("_output_shapes", None)
    for key in {"dilations", "ksize", "strides"} & attrs.keys():
        attrs[key].list.i[:] = [attrs[key].list.i[axis] for axis in order]
    twin = op.graph.create_op(op.type, inputs, attrs=attrs)
    return tf.transpose(twin.outputs[0], np.argsort(order))
