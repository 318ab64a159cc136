"""The private API that loading weights needs."""

from typing import Any


def sublayers(layer: Any) -> list[Any]:
    """The layers directly inside a layer. Only models list theirs in public."""
    return list(layer._flatten_layers(include_self=False, recursive=False))
