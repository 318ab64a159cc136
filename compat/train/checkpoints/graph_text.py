"""A graph in protobuf's text format, for `graph.pbtxt`."""

from __future__ import annotations

from typing import Any

from google.protobuf import text_format


def render(graph_def: Any) -> bytes:
    return text_format.MessageToString(graph_def).encode()
