"""`%tensorflow_version`, by which Colab once chose a TensorFlow. Today it stops a notebook."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from compat.migrate.parsing import Code, split_lines
from compat.migrate.sources import Source

ADVICE = "%tensorflow_version stops a notebook today. Remove the line, as `rewrite` does."

_MAGIC = re.compile(r"(\s*)%tensorflow_version\b\s*([12])?")


class Line(NamedTuple):
    """One use of the magic. Notebooks for both Colab and Jupyter have it in a `try`."""

    cell: int
    number: int
    indent: str
    api: int | None
    is_guarded: bool


def lines_in(source: Source) -> Iterator[Line]:
    for piece in source.pieces:
        lines = split_lines(piece.text) if piece.magics else []
        for number in piece.magics:
            if found := _MAGIC.match(lines[number - 1]):
                api = int(found[2]) if found[2] else None
                yield Line(piece.cell, number, found[1], api, _is_guarded(piece, number))


def _is_guarded(piece: Code, number: int) -> bool:
    return any(
        isinstance(node, ast.Try)
        and node.handlers
        and node.lineno < number < node.handlers[0].lineno
        for node in ast.walk(piece.tree)
    )
