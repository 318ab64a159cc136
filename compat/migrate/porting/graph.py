"""The graph that the stages hand on: one node for each value, and a way to rewrite them."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int | None, ...]


class Code(str):
    """An argument that is Python source. Nothing that comes from the old graph may be one."""


@dataclass(eq=False)
class Layer:
    """A Keras layer, which several nodes may call.

    Attributes:
        kind: A class in `keras.layers`, or one of `writing/support.py.txt`.
        arguments: Its constructor's arguments.
        sources: The stored values that its weights come from.
        weights: The values for `set_weights`.
        name: Its old scope, until the code is written, and from then on its Keras name.
        call: The arguments of a call, with a field for each input. By default all, in order.
        lender: Another layer, whose weight it uses.
    """

    kind: str
    arguments: dict[str, Any]
    sources: list[Node] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    name: str = ""
    call: str = ""
    lender: Layer | None = None


@dataclass(eq=False, repr=False)
class Node:
    """One value.

    `op` is a TensorFlow op, or one of these:

    | `Input` | A placeholder. Its input, if it has one, is the default |
    | `Weight` | A variable or a large constant, in `value` |
    | `Item` | Output number `index` of an op that has several |
    | `Cond` | Of a predicate, the value if true and the value if false |
    | `Loop` | Of a condition, its `Carried` variables, and then each one's next value |
    | `Dim` | The size of its input's `axis`, where that is unknown |
    | `Activation` | A function of `keras.ops`, by `function` and `arguments` |
    | `Layer` | A call of `layer` |

    Attributes:
        name: The old tensor that has the same value, or "" if there is none.
        shape: None if even the rank is unknown.
        origins: For an axis of unknown size, the earliest node and axis with the same size.
    """

    op: str
    inputs: list[Node] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    shape: Shape | None = None
    dtype: str = "float32"
    value: Any = None
    origins: dict[int, tuple[Node, int]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.op} {self.name} {self.shape}>"

    @property
    def rank(self) -> int:
        """The number of axes, or -1 if that is unknown."""
        return -1 if self.shape is None else len(self.shape)

    @property
    def layer(self) -> Layer:
        return self.attrs["layer"]

    def size(self, axis: int) -> int | None:
        return self.shape[axis] if self.shape else None

    def extent(self, axis: int) -> int | tuple[Node, int]:
        """The size, or else what tells whether two unknown sizes are one."""
        size = self.size(axis)
        return self.origins.get(axis, (self, axis)) if size is None else size

    def is_layer(self, *kinds: str) -> bool:
        return self.op == "Layer" and self.layer.kind in kinds

    def become(self, op: str, *inputs: Node, **attrs: Any) -> Node:
        """Computes the same value in another way."""
        self.op, self.inputs, self.attrs = op, list(inputs), attrs
        return self

    def become_constant(self, value: Any) -> Node:
        self.value = np.asarray(value, None if self.dtype == "string" else self.dtype)
        self.shape = self.value.shape
        return self.become("Const")


def constant(value: Any, dtype: str = "int32") -> Node:
    return Node("Const", dtype=dtype).become_constant(value)


def ancestors(roots: Iterable[Node], stop: Callable[[Node], bool] | None = None) -> list[Node]:
    """The roots and all that they need, each after its inputs. It does not look behind `stop`."""
    order: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready or (stop and stop(node)):
            order[node] = None
        elif node not in order:
            stack += [(node, True), *((each, False) for each in reversed(node.inputs))]
    return list(order)


@dataclass
class Graph:
    """What is being ported, and what the stages have learnt about it.

    Attributes:
        is_frozen: Whether it has no variables, so that any constant may once have been one.
        plain: The names of weights that no layer may take, as two different ones would want them.
        settings: For each placeholder that became a switch or a rate, its value in inference.
        bypassed: For each dropout that the old graph cannot turn off, its input, by tensor name.
        tables: The tables that were put together from their parts, by name.
        labels: The key that a signature has for a tensor, by its name.
        uses: How often each node is used, counted when the current rewrite began.
    """

    inputs: list[Node]
    outputs: list[Node]
    is_frozen: bool = False
    plain: frozenset[str] = frozenset()
    settings: dict[str, bool | float] = field(default_factory=dict)
    bypassed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    tables: dict[str, Node] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    uses: collections.Counter[Node] = field(default_factory=collections.Counter)

    def nodes(self) -> list[Node]:
        return ancestors(self.outputs)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def rewrite(self, *rules: Rule) -> None:
        """Offers each node to the rules, inputs first. What a rule returns takes its place."""
        nodes = self.nodes()
        self.uses = count_uses(nodes, self.outputs)
        replaced: dict[Node, Node] = {}
        for node in nodes:
            node.inputs = [replaced.get(each, each) for each in node.inputs]
            for rule in rules:
                if (new := rule(node, self)) and new is not node:
                    replaced[node] = new
                    self.uses[new] += self.uses[node] - (new in node.inputs)
                    break
        self.outputs = [replaced.get(each, each) for each in self.outputs]


Rule: TypeAlias = Callable[[Node, Graph], Node | None]


def count_uses(nodes: Sequence[Node], outputs: Sequence[Node]) -> collections.Counter[Node]:
    return collections.Counter([*(each for node in nodes for each in node.inputs), *outputs])
