"""Treats a Keras layer and a `tf.Module` alike: their weights, their layers and their call."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from compat._types import Nest
from compat.runtime.internals import callbacks as internals

Network: TypeAlias = keras.Layer | tf.Module
Weight: TypeAlias = keras.Variable | tf.Variable

_VARIABLES = (keras.Variable, tf.Variable)
_MODULES = (keras.Layer, tf.Module)
_NOT_MODULES = (keras.Metric, keras.Optimizer)


def named_weights(network: Network) -> dict[str, Weight]:
    """Every weight under its attribute path, such as `encoder/0/kernel`.

    Unlike a Keras variable's own path, this is the same in every process.
    """
    members = dict(_members(network))
    of_layers = (w for m in members.values() if isinstance(m, keras.Layer) for w in m.weights)
    rank = {key: n for n, key in enumerate(dict.fromkeys(map(id, of_layers)))}
    found = [(p, v) for p, v in members.items() if isinstance(v, tf.Variable) or id(v) in rank]
    return dict(sorted(found, key=lambda item: rank.get(id(item[1]), len(rank))))


def weights_of(network: Network) -> list[Weight]:
    return list(named_weights(network).values())


def trainable_weights_of(network: Network) -> list[Weight]:
    return [weight for weight in weights_of(network) if weight.trainable]


def layers_of(network: Network) -> list[keras.Layer]:
    """The Keras layers at any depth, the network itself included if it is one."""
    return [member for _, member in _members(network) if isinstance(member, keras.Layer)]


def penalties_of(network: Network) -> list[tf.Tensor]:
    """What Keras layers add to the loss, with regularizers and `add_loss`."""
    if isinstance(network, keras.Layer):
        return list(network.losses)
    layers = layers_of(network)
    inner = {id(each) for layer in layers for each in layers_of(layer) if each is not layer}
    return [penalty for layer in layers if id(layer) not in inner for penalty in layer.losses]


def symbolic_inputs(network: Network) -> list[keras.KerasTensor]:
    """Its `keras.Input`s in order, or none."""
    with contextlib.suppress(AttributeError, ValueError):
        return list(network.inputs or ())
    return []


def is_built(network: Network) -> bool:
    if isinstance(network, keras.Layer):
        return bool(network.built)
    return all(layer.built for layer in layers_of(network)) and bool(weights_of(network))


def build_optimizer(optimizer: keras.Optimizer, network: Network) -> None:
    """Makes the state that Keras would make only in the first update."""
    if not getattr(optimizer, "built", True) and (weights := trainable_weights_of(network)):
        with internals.scope_of(optimizer), tf.init_scope(), keras.name_scope(optimizer.name):
            optimizer.build(weights)


def _members(network: Network) -> Iterator[tuple[str, Any]]:
    seen: set[int] = set()

    def visit(path: str, node: object) -> Iterator[tuple[str, Any]]:
        if id(node) in seen or isinstance(node, _NOT_MODULES):
            return
        if isinstance(node, _VARIABLES + _MODULES):
            seen.add(id(node))
            yield path, node
        for name, child in _children(node):
            yield from visit(f"{path}/{name}" if path else str(name), child)

    return visit("", network)


def _children(node: object) -> list[tuple[Any, Any]]:
    if isinstance(node, (keras.Sequential, keras.Function)) and isinstance(node, keras.Model):
        # Layers without weights take no number, so that adding dropout renames nothing.
        weighted = [layer for layer in node.layers if layer.weights]
        rest = [(layer.name, layer) for layer in node.layers if not layer.weights]
        own = [(f"weights/{n}", weight) for n, weight in enumerate(node.weights)]
        return [*enumerate(weighted), *rest, *own]
    if isinstance(node, _MODULES):
        fields = internals.own_attributes(node)
        # A weight takes its name from the first attribute that leads to it.
        names = sorted(
            fields, key=lambda n: (not isinstance(fields[n], _VARIABLES + _MODULES), n[0] == "_", n)
        )
        return [(n if n.lstrip("_") in fields else n.lstrip("_"), fields[n]) for n in names]
    if isinstance(node, Mapping):
        return sorted(node.items(), key=lambda item: str(item[0]))
    return list(enumerate(node)) if isinstance(node, (list, tuple)) else []


class Caller:
    """Calls a network on a list of inputs, in the form that its signature asks for.

    Attributes:
        arity: How many positional arguments it requires. None if it takes any number.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        is_layer = isinstance(network, keras.Layer)
        parameters = inspect.signature(network.call if is_layer else network).parameters
        flags = (name for name in ("training", "is_training") if name in parameters)
        self._flag = next(flags, "training" if is_layer else None)
        required = [
            each
            for each in parameters.values()
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
            and each.default is each.empty
            and each.name != self._flag
        ]
        open_ended = any(each.kind is each.VAR_POSITIONAL for each in parameters.values())
        self.arity = None if open_ended else max(len(required), 1)
        self._takes_one = self.arity == 1 and all(
            name in (self._flag, "mask") or each.kind is each.VAR_KEYWORD
            for name, each in list(parameters.items())[1:]
        )

    def __call__(self, inputs: Sequence[Any], training: bool) -> Nest:
        if len(inputs) > 1 and self._takes_one:
            inputs = [list(inputs)]
        elif len(inputs) == 1 and (self.arity or 1) > 1 and isinstance(inputs[0], (list, tuple)):
            inputs = inputs[0]
        return self._network(*inputs, **({self._flag: training} if self._flag else {}))
