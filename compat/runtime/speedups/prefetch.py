"""Copies each input element to the device that will use it, while the step before it runs."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from compat.runtime.state.functions import HOST
from compat.runtime.state.pipelines import is_only_read
from compat.runtime.state.placement import Placer

_COPIED = (tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.int32, tf.int64, tf.uint8, tf.bool)


class Prefetcher:
    """Decides, once for each iterator of a finalised graph, whether it lives on another device."""

    def __init__(self, graph: tf.Graph, placer: Placer) -> None:
        self._placer = placer
        self._version = graph.version if graph.finalized and len(placer.devices) > 1 else None
        self._routes: dict[tf.Operation, Route | None] = {}

    def route(self, iterator: tf.Operation) -> Route | None:
        if iterator not in self._routes:
            known = iterator.graph.version == self._version
            device = self._destination(iterator) if known else None
            self._routes[iterator] = Route(iterator, device) if device else None
        return self._routes[iterator]

    def _destination(self, iterator: tf.Operation) -> str | None:
        host = self._placer.nearest(HOST)
        if iterator.type not in ("IteratorV2", "OneShotIterator") or not is_only_read(iterator):
            return None
        if self._placer.nearest(iterator.device or HOST) != host:
            return None
        if any(dtype not in _COPIED for dtype in iterator.get_attr("output_types")):
            return None
        graph_ops = iterator.graph.get_operations()
        if any(op.type.startswith("IteratorFromStringHandle") for op in graph_ops):
            return None  # it may be looked up by a fed handle, on the host
        reads = [op for op in iterator.outputs[0].consumers() if op.type == "IteratorGetNext"]
        dense = [part for read in reads for part in read.outputs if part.dtype.is_floating]
        devices = {self._placer.nearest(user.device) for part in dense for user in part.consumers()}
        return devices.pop() if len(devices) == 1 and host not in devices else None


class Route:
    """`start(dataset, iterator)` has an iterator on `device` read ahead from the host's dataset."""

    def __init__(self, iterator: tf.Operation, device: str) -> None:
        self.device = device
        parts = zip(iterator.get_attr("output_shapes"), iterator.get_attr("output_types"))
        spec = tuple(tf.TensorSpec(tf.TensorShape(shape), dtype) for shape, dtype in parts)

        def start(source: tf.Tensor, handle: tf.Tensor) -> None:
            with tf.device(HOST):
                dataset = tf.data.experimental.from_variant(source, spec)
                dataset = dataset.apply(tf.data.experimental.copy_to_device(device))
            with tf.device(device):
                ahead = tf.data.experimental.to_variant(dataset.prefetch(1))
                tf.raw_ops.MakeIterator(dataset=ahead, iterator=handle)

        with tf.Graph().as_default():  # away from the program's finalised graph and its scopes
            arguments = tf.TensorSpec([], tf.variant), tf.TensorSpec([], tf.resource)
            self.start = tf.function(start, autograph=False).get_concrete_function(*arguments)

    def move(self, node: Any) -> None:
        """Adapts the node of the iterator, or of an op that takes it."""
        node.attr.pop("_class", None)
        node.device = self.device
        if node.op == "MakeIterator":
            node.op, node.device = "StatefulPartitionedCall", ""
            node.attr["f"].func.name = self.start.name
            types = tf.variant.as_datatype_enum, tf.resource.as_datatype_enum
            node.attr["Tin"].list.type.extend(types)
            node.attr["Tout"].list.SetInParent()
