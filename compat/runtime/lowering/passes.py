"""Where an optional pass may act while a request is lowered. Lowering is correct with none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.lowering.builder import Builder, Request
from compat.runtime.state.functions import Call, NodeDef


class Lowered:
    """A request's function.

    Attributes:
        function: Calls it in the fastest known way. It may give one result more than was asked for.
        pooled: Calls it in the ordinary way, which can be traced.
        captures: The arguments that follow the feeds.
        size: How many nodes it has.
        borrows: Names of the fed tensors whose memory it is sure to be done with after a call.
        renewed: Gives a `pooled` that has never been called, if that changes no result.
        graphs: What the runtime made of it, once that has been asked for.
    """

    function: Call
    pooled: Call
    renewed: Callable[[], Call] | None = None
    size = 0
    borrows: frozenset[str] = frozenset()
    placement_logged = False
    observed_runs = 0

    def __init__(self) -> None:
        self.captures: list[tf.Tensor] = []
        self.graphs: list[tf.compat.v1.GraphDef] = []


@dataclass
class Draft:
    """A function that is being made.

    Attributes:
        request: What it is to compute.
        builder: Has its ops, and the nodes made so far.
        types: The types of its ops.
        optimize: Whether TensorFlow's graph optimizer is to see it.
        fuse: Whether that may fuse ops.
        regions: Whether that is to run its stages for functional control flow.
        straightened: Whether calls will go to copies of it that have no conditionals.
        starters: For a one-shot iterator, what starts it in place of `MakeIterator`.
        relies_on: The passes whose withdrawal outdates it.
    """

    request: Request
    builder: Builder
    types: set[str]
    optimize: bool
    fuse: bool = True
    regions: bool = True
    straightened: bool = False
    starters: dict[tf.Operation, Callable[..., Any]] = field(default_factory=dict)
    relies_on: set[Pass] = field(default_factory=set)

    @property
    def definition(self) -> FunctionDef:
        return self.builder.definition


class Pass:
    """Serves one session. For each function, the methods are called in the order given here."""

    def value_of(self, op: tf.Operation) -> tf.Tensor | None:
        """An eager tensor to pass in, in place of the op's only output."""
        return None

    def withdraws(self, request: Request, ops: list[tf.Operation]) -> bool:
        """Stops acting if an assumption no longer holds. What relied on it is lowered again."""
        return False

    def begin(self, draft: Draft) -> None:
        """Is called before any node is made."""

    def adapt(self, draft: Draft, node: NodeDef, op: tf.Operation) -> None:
        """Edits the node that was just copied from `op`, before it is tied to the session."""

    def finish(self, draft: Draft) -> None:
        """Edits the complete definition, before it is registered."""

    def attach(self, draft: Draft, lowered: Lowered) -> None:
        """Changes how the registered function is called."""
