"""The old graph, set for inference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from compat.migrate.porting.graph import Graph
from compat.migrate.porting.reading.pruning import Part
from compat.runtime import Session
from compat.runtime.internals import graph_edits


class OldGraph:
    """Runs on the CPU, where neither side trades precision for speed."""

    def __init__(self, part: Part, graph: Graph) -> None:
        self._part, self._inputs = part, [each.name for each in graph.inputs]
        self._feeds = {f"{name}:0": value for name, value in part.weights.items()} | graph.settings
        self._bypassed = graph.bypassed
        for name in graph.bypassed:
            dropped = part.graph.get_tensor_by_name(name)
            for op in dropped.consumers():
                for index in [i for i, each in enumerate(op.inputs) if each is dropped]:
                    graph_edits.set_input(op, index, self._tensor(name))

    def _tensor(self, name: str) -> tf.Tensor:
        while name in self._bypassed:
            name = self._bypassed[name]
        return self._part.graph.get_tensor_by_name(name)

    def run(self, inputs: Sequence[np.ndarray], names: Sequence[str] = ()) -> list[np.ndarray]:
        """The values of these tensors, or by default of the outputs."""
        fetches = [self._tensor(n) for n in names or [each.name for each in self._part.outputs]]
        config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
        # Optimising would take longer than the few runs that there are.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with Session(graph=self._part.graph, config=config) as session:
            values = session.run(fetches, self._feeds | dict(zip(self._inputs, inputs)))
        return [np.asarray(value) for value in values]
