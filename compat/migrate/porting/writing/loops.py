"""Finds statements that are alike and feed one another, which a loop can stand for."""

from __future__ import annotations

import collections
import re
from collections.abc import Collection, Sequence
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
    name: str


def loop_at(
    body: Sequence[Statement],
    start: int,
    uses: collections.Counter[Statement],
    taken: Collection[str],
) -> Loop | None:
    """`taken` are the words that the loop's variables must not hide."""
    first = body[start]
    members, slot = [first], -1
    for each in body[start + 1 :] if first.kind != "op" else ():
        if shape_of(each) != shape_of(first) or members[-1] not in each.inputs:
            break
        slot = each.inputs.index(members[-1]) if slot < 0 else slot
        expected = [*first.inputs[:slot], members[-1], *first.inputs[slot + 1 :]]
        if each.inputs != expected or uses[members[-1]] > 1:
            break
        if first.name and not _counted([*members, each]):
            break
        members.append(each)
    columns = {
        key: column
        for key in first.values
        if len(set(map(text_of, column := [each.values[key] for each in members]))) > 1
    }
    if len(members) < 2 + len(columns) + (first.kind == "layer" and not columns):
        return None
    words = {key: names.unique(key, taken) for key in columns}
    name, begin = _counted(members) or ("", 0)
    rows = list(zip(*columns.values())) if len(columns) > 1 else next(iter(columns.values()), [])
    listed, table = ", ".join(words.values()), text_of(rows)
    if name and columns:
        listed = f"({listed})" if len(columns) > 1 else listed
        header = f"for index, {listed} in enumerate({table}{f', {begin}' * bool(begin)}):"
    elif name:
        header = f"for index in range({f'{begin}, ' * bool(begin)}{begin + len(members)}):"
    else:
        header = f"for {listed} in {table}:" if columns else f"for _ in range({len(members)}):"
    values = {key: Code(words[key]) if key in words else v for key, v in first.values.items()}
    return Loop(members, slot, header, values, name)


def _counted(members: Sequence[Statement]) -> tuple[str, int] | None:
    """The members' names with a field for `index`, and the first index."""
    labels = [names.flat(each.name) for each in members]
    for number in re.finditer(r"\d+", labels[0]):
        before, after = labels[0][: number.start()], labels[0][number.end() :]
        first = int(number[0])
        if labels == [f"{before}{first + step}{after}" for step in range(len(labels))]:
            return f"{before}{{index}}{after}", first
    return None
