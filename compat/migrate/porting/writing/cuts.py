"""Where a function may begin and end: where the old code's author would have cut."""

from __future__ import annotations

import bisect
import collections
import itertools
import re
from collections.abc import Sequence

from compat.migrate.porting.writing import names
from compat.migrate.porting.writing.statements import Program, Statement

_ACTIVATION = re.compile(r"ops\.(\w*elu6?|\w*silu|\w*sigmoid|softplus|softsign|tanh)\(")
_SCOPE_END = re.compile(r"/|(?<=\d)_(?=[A-Za-z])")


def is_activation(statement: Statement) -> bool:
    return bool(_ACTIVATION.match(statement.form))


def is_norm(statement: Statement) -> bool:
    return statement.form.endswith(("Normalization", "BatchStatistics"))


def place_of(run: Sequence[Statement]) -> str:
    """A place inside the scope that all of a run is in."""
    places = [each.name or each.place for each in run if each.name or each.place]
    return f"{names.common_start(places)}/call".lstrip("/") if places else ""


class Cuts:
    """A run keeps a layer with its normalisation and activation, and straddles no scope."""

    def __init__(self, program: Program) -> None:
        body = program.body
        uses = collections.Counter(each for statement in body for each in statement.inputs)
        self._joints = {
            index
            for index, (before, after) in enumerate(itertools.pairwise(body), 1)
            if after.item is not None
            or (after.inputs == [before] and uses[before] == 1 and _belongs_to(after, before))
        }
        members = collections.defaultdict(list)
        places = [each.place or each.name for each in body]
        for index, place in enumerate(places):
            for cut in _SCOPE_END.finditer(place):
                members[place[: cut.start()]].append(index)
        spans = {
            (found[0], found[-1] + 1)
            for found in members.values()
            if sum(map(bool, places[found[0] : found[-1] + 1])) == len(found)
        }
        self._spans = spans
        self._named = [index for index, each in enumerate(body) if each.name]
        self._wholes = {self._core(found[0], found[-1] + 1) for found in members.values()}
        self._block_end = {}
        for start, end in sorted(spans, reverse=True):
            if sum(map(_layers_in, body[start:end])) > 2:
                self._block_end[start] = end
        self._around = collections.defaultdict(list)
        for span in spans:
            for index in range(span[0] + 1, span[1]):
                self._around[index].append(span)

    def _core(self, start: int, end: int) -> tuple[int, int]:
        return bisect.bisect_left(self._named, start), bisect.bisect_left(self._named, end)

    def is_whole(self, start: int, end: int) -> bool:
        """Whether it has all the layers of a scope, and cuts nothing off that scope."""
        first, last = self._core(start, end)
        if last - first < 2:  # Every layer has a scope of its own.
            return (start, end) in self._spans
        is_cut = any(
            self._core(*span) == self._core(start, end)
            for span in (*self._around[start], *self._around[end])
        )
        return self._core(start, end) in self._wholes and not is_cut

    def is_unit(self, start: int, end: int) -> bool:
        """Whether it is one layer with what belongs to it."""
        return self._joints.issuperset(range(start + 1, end))

    def fit(self, start: int, end: int) -> bool:
        if start in self._joints or end in self._joints:
            return False
        has_a_block = any(self._block_end.get(index, end + 1) <= end for index in range(start, end))
        if has_a_block and self._core(start, end) not in self._wholes:
            return False
        return all(a <= start and end <= b for a, b in (*self._around[start], *self._around[end]))


def _layers_in(statement: Statement) -> int:
    if statement.members:
        return sum(map(_layers_in, statement.members))
    return bool(statement.name) and not is_norm(statement)


def _belongs_to(after: Statement, before: Statement) -> bool:
    if is_norm(after):
        return before.kind == "layer" and bool(before.name)
    return is_activation(after) and (before.kind == "layer" or before.form == "{0} + {1}")
