"""Finds statements that are alike and feed one another, which a loop can stand for."""

from __future__ import annotations

import collections
import re
from collections.abc import Sequence
from dataclasses import dataclass

from compat.migrate.porting.graph import Code
from compat.migrate.porting.writing import names
from compat.migrate.porting.writing.folding import shape_of
from compat.migrate.porting.writing.operations import text_of
from compat.migrate.porting.writing.statements import Statement


@dataclass
class Loop:
    """`values` and `name` are those of the statement inside, and `slot` is the input it carries."""

    members: list[Statement]
    slot: int
    header: str
    values: dict[str, object]
    name: Code | str


def loop_at(
    body: Sequence[Statement], start: int, uses: collections.Counter[Statement]
) -> Loop | None:
    first = body[start]
    members, slot = [first], -1
    for each in body[start + 1 :] if first.kind != "op" else ():
        if shape_of(each) != shape_of(first) or members[-1] not in each.inputs:
            break
        slot = each.inputs.index(members[-1]) if slot < 0 else slot
        expected = [*first.inputs[:slot], members[-1], *first.inputs[slot + 1 :]]
        if each.inputs != expected or uses[members[-1]] > 1:
            break
        members.append(each)
    if len(members) < 3:
        return None
    columns = {
        key: column
        for key in first.values
        if len(set(map(text_of, column := [each.values[key] for each in members]))) > 1
    }
    labels = [names.flat(each.name) for each in members]
    counted = _counted(labels) if first.name else None
    if first.name and not counted:
        columns = {"name": list(labels), **columns}
    rows = list(zip(*columns.values())) if len(columns) > 1 else next(iter(columns.values()), [])
    words, table = ", ".join(columns), text_of(rows)
    if counted and columns:
        header = (
            f"for index, ({words}) in enumerate({table}{f', {counted[1]}' * bool(counted[1])}):"
        )
        header = header.replace(f"({words})", words, len(columns) == 1)
    elif counted:
        begin = f"{counted[1]}, " * bool(counted[1])
        header = f"for index in range({begin}{counted[1] + len(members)}):"
    else:
        header = f"for {words} in {table}:" if columns else f"for _ in range({len(members)}):"
    values: dict[str, object] = {
        key: Code(key) if key in columns else value for key, value in first.values.items()
    }
    return Loop(
        members, slot, header, values, counted[0] if counted else first.name and Code("name")
    )


def _counted(labels: list[str]) -> tuple[Code, int] | None:
    """An f-string that gives the labels as `index` counts up, and the first index."""
    for number in re.finditer(r"\d+", labels[0]):
        before, after, first = (
            labels[0][: number.start()],
            labels[0][number.end() :],
            int(number[0]),
        )
        if labels == [f"{before}{first + step}{after}" for step in range(len(labels))]:
            return Code(f'f"{before}{{index}}{after}"'), first
    return None
