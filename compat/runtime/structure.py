"""Nested fetches: lists, tuples, mappings and attrs objects, in the order that they were given.

`tf.nest` will not do: it sorts keys, and fetch dictionaries may mix key types.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping
from typing import Any

from compat.runtime.internals import execution

_LEAF, _SEQUENCE, _MAPPING, _RECORD = range(4)


class _Kinds(dict[type, int]):
    def __missing__(self, cls: type) -> int:
        if issubclass(cls, (list, tuple)) and not execution.stands_for_graph_element(cls):
            kind = _SEQUENCE
        elif issubclass(cls, Mapping):
            kind = _MAPPING
        else:
            kind = _RECORD if hasattr(cls, "__attrs_attrs__") else _LEAF
        self[cls] = kind
        return kind


_KINDS = _Kinds()


def flatten(value: Any) -> list[Any]:
    """Returns the leaves, depth first."""
    kind = _KINDS[type(value)]
    if kind == _LEAF:
        return [value]
    leaves = []
    for child in value if kind == _SEQUENCE else _children(value, kind):
        if _KINDS[type(child)] == _LEAF:
            leaves.append(child)
        else:
            leaves += flatten(child)
    return leaves


def pack(template: Any, leaves: Iterator[Any]) -> Any:
    """Builds a structure like `template`, with the same types, from the next leaves."""
    cls = template.__class__  # sees through Keras's tracking proxies
    kind = _KINDS[cls]
    if kind == _LEAF:
        return next(leaves)
    if kind == _SEQUENCE:
        items = [pack(child, leaves) for child in template]
        if isinstance(template, list):
            return items
        return cls(*items) if hasattr(cls, "_fields") else tuple(items)
    items = [pack(child, leaves) for child in _children(template, kind)]
    if kind == _RECORD:
        return cls(*items)
    if isinstance(template, collections.defaultdict):
        return cls(template.default_factory, zip(template, items))
    return cls(dict(zip(template, items)))


def _children(value: Any, kind: int) -> Any:
    if kind == _MAPPING:
        return value.values()
    return [getattr(value, field.name) for field in value.__attrs_attrs__]
