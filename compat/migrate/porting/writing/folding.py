"""Turns runs of statements that recur into functions."""

from __future__ import annotations

import collections
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from compat.migrate.porting.graph import Code
from compat.migrate.porting.writing import names
from compat.migrate.porting.writing.operations import text_of
from compat.migrate.porting.writing.statements import Program, Statement

_LONGEST = 120
_MOST_INPUTS = 4
_MOST_PARAMETERS = 5
_CANDIDATES = 60
_VAGUE = ("layer", "unit", "block")
# Arguments that make another layer of it, rather than one of another size.
_FIXED = ("activation", "use_bias", "trainable")

_Run = Sequence[Statement]


@dataclass
class Function:
    """`parameters` are its constants, and `is_named` says whether it takes a `name` too."""

    name: str
    inputs: list[Statement]
    parameters: list[str]
    body: list[Statement]
    is_named: bool


def fold(program: Program) -> list[Function]:
    """Replaces the repeats that save most lines by calls, until none is worth it."""
    functions: list[Function] = []
    while runs := _best(program):
        functions.append(_extract(runs, program, [each.name for each in functions]))
    return functions


def shape_of(statement: Statement) -> Hashable:
    """What repeats must have in common."""
    fixed = [statement.values.get(key) for key in _FIXED]
    return (statement.kind, statement.form, statement.call, *statement.values, *fixed)


def _best(program: Program) -> list[_Run]:
    body = program.body
    place = {statement: index for index, statement in enumerate(body)}
    candidates = []
    for (_, length), starts in _windows(program, place).items():
        apart = starts[:1]
        for start in starts[1:]:
            apart += [start] if start >= apart[-1] + length else []
        if len(apart) > 1 and length > 1:
            lines = sum(0.4 if each.kind == "op" else 1 for each in body[apart[0] :][:length])
            calls = sum(min(2, len(group)) for group in _adjacent(apart, length))
            runs = [body[start : start + length] for start in apart]
            candidates.append(((len(apart) - 1) * lines - calls - 2, runs))
    candidates.sort(key=lambda each: -each[0])
    best: tuple[float, list[_Run]] = (1.5, [])
    for saved, runs in candidates[:_CANDIDATES]:
        count = len(_parameters(runs)[0])
        has_scopes = len({_scope(run) for run in runs} - {""}) == len(runs)
        # A block that is cut where its author cut it reads best.
        worth = saved * (1.25 if has_scopes else 1) - 0.25 * count
        if count <= _MOST_PARAMETERS and worth > best[0]:
            best = worth, list(runs)
    return best[1]


def _adjacent(starts: list[int], length: int) -> Iterator[list[int]]:
    group: list[int] = []
    for start in starts:
        if group and start != group[-1] + length:
            yield group
            group = []
        group.append(start)
    yield group


def _windows(program: Program, place: dict[Statement, int]) -> dict[tuple[int, int], list[int]]:
    """Where each kind of run starts that has one result, by its number and length."""
    body = program.body
    last_use = {each: index for index, statement in enumerate(body) for each in statement.inputs}
    last_use |= dict.fromkeys(program.outputs, len(body))
    shapes: dict[Hashable, int] = {}
    tokens = [shapes.setdefault(shape_of(each), len(shapes)) for each in body]
    kinds: dict[Hashable, int] = {}
    found = collections.defaultdict(list)
    for start in range(len(body)):
        kind, reach = -1, 0
        outside: dict[Statement, int] = {}
        for end in range(start, min(start + _LONGEST, len(body))):
            wiring = [
                place[each] - start
                if place.get(each, -1) >= start
                else outside.setdefault(each, -1 - len(outside))
                for each in body[end].inputs
            ]
            if len(outside) > _MOST_INPUTS or not wiring:
                break
            kind = kinds.setdefault((kind, tokens[end], *wiring), len(kinds))
            if reach <= end:
                found[kind, end + 1 - start].append(start)
            reach = max(reach, last_use.get(body[end], 0))
    return found


def _parameters(runs: Sequence[_Run]) -> tuple[dict[str, list], dict[tuple[int, str], Code]]:
    """Each parameter's value in each run, and the code for each constant that varies."""
    varying = {}
    for index, statement in enumerate(runs[0]):
        for key in statement.values:
            values = [run[index].values[key] for run in runs]
            if len(set(map(text_of, values))) > 1:
                varying[index, key] = values
    parameters: dict[str, list] = {}
    codes = {}
    # The smallest first, so that the others can be its multiples.
    for at, values in sorted(varying.items(), key=lambda i: v if type(v := i[1][0]) is int else 0):
        for word, known in parameters.items():
            is_integral = all(type(each) is int and each > 0 for each in (*known, *values))
            factor = values[0] // known[0] if is_integral and word.startswith(at[1]) else 1
            if list(map(text_of, values)) == [
                text_of(v * factor if factor > 1 else v) for v in known
            ]:
                codes[at] = Code(word if factor < 2 else f"{factor} * {word}")
                break
        else:
            word = names.identifier(at[1], parameters)
            parameters[word], codes[at] = values, Code(word)
    first_use = [str(codes[at]) for at in varying]
    return dict(sorted(parameters.items(), key=lambda item: first_use.index(item[0]))), codes


def _scope(run: _Run) -> str:
    named = [each.name for each in run if each.name]
    return names.common_start(named) if named else ""


def _extract(runs: list[_Run], program: Program, taken: list[str]) -> Function:
    parameters, codes = _parameters(runs)
    scopes = [_scope(run) for run in runs]
    name = names.identifier(_title(runs[0], scopes), taken, "block")
    suffixes = _suffixes(runs[0], scopes[0])
    scopes = _free_scopes(runs, scopes, suffixes, name, program)
    outside = _inputs(runs[0])
    copies = {each: Statement("input", "", name=each.name, hint=each.hint) for each in outside}
    for each in outside:
        copies[each].call = "layer" if each.kind == "layer" and each.call is None else None
    for index, (each, suffix) in enumerate(zip(runs[0], suffixes)):
        values = {key: codes.get((index, key), value) for key, value in each.values.items()}
        inputs = [copies[other] for other in each.inputs]
        copies[each] = Statement(each.kind, each.form, inputs, values, each.call, suffix)
        copies[each].hint = each.hint
    inputs, body = [copies[each] for each in outside], [copies[each] for each in runs[0]]
    replaced: dict[Statement, Statement] = {}
    for number, (run, scope) in enumerate(zip(runs, scopes)):
        values = {word: known[number] for word, known in parameters.items()}
        call = Statement("call", name, _inputs(run), values, name=scope * any(suffixes))
        call.members, replaced[run[-1]] = list(run), call
        for each, suffix in zip(run, suffixes):
            each.name = suffix
    inner = {each for run in runs for each in run[:-1]}
    program.body = [replaced.get(each, each) for each in program.body if each not in inner]
    program.outputs = [replaced.get(each, each) for each in program.outputs]
    for each in program.body:
        each.inputs = [replaced.get(other, other) for other in each.inputs]
    return Function(name, inputs, list(parameters), body, any(suffixes))


def _inputs(run: _Run) -> list[Statement]:
    inside = set(run)
    return list(dict.fromkeys(each for s in run for each in s.inputs if each not in inside))


def _title(run: _Run, scopes: list[str]) -> str:
    words = [re.sub(r"(_\d+|(?<=[a-z]{2})\d+)$", "", part) for part in scopes[0].split("/")]
    kinds = [re.sub(r"\dD$", "", each.form.rpartition(".")[2]) for each in run if each.layer]
    if all(scopes) and words[-1] and not any(k.lower() in words[-1].lower() for k in kinds):
        return "_".join(words[-2:]) if words[-1] in _VAGUE else words[-1]
    return f"{kinds[0]}_block" if kinds else "block"


def _suffixes(run: _Run, scope: str) -> list[str]:
    """What each statement's name has after the scope. Numbers that TensorFlow gave start afresh."""
    suffixes: list[str] = []
    for each in run:
        suffix = each.name[len(scope) :].lstrip("/_")
        suffix = suffix if scope else re.sub(r"_\d+(?=/|$)", "", suffix)
        suffixes.append(suffix and names.unique(suffix, [names.flat(s) for s in suffixes]))
    return suffixes


def _free_scopes(
    runs: list[_Run], scopes: list[str], suffixes: list[str], function: str, program: Program
) -> list[str]:
    """The runs' own scopes, or numbered ones if those would give two layers one name."""
    inside = {each for run in runs for each in run}
    others = [each for each in (*program.inputs, *program.body) if each not in inside]
    taken = [name for each in others for _, name in whole_names(each, each.name)]
    for attempt in range(len(taken) + 2):
        given = [
            name
            for run, scope in zip(runs, scopes)
            for each, suffix in zip(run, suffixes)
            for _, name in whole_names(each, suffix and f"{scope}/{suffix}")
        ]
        if all(scopes) and len({*given, *taken}) == len(given) + len(taken):
            break
        scopes = [f"{function}_{attempt * len(runs) + n + 1}" for n in range(len(runs))]
    return scopes


def whole_names(statement: Statement, name: str) -> Iterator[tuple[Statement, str]]:
    """The Keras name of each named layer that a statement makes, if it is given this one."""
    if name and statement.kind != "call":
        yield statement, names.flat(name)
    for member in statement.members:
        yield from whole_names(member, member.name and f"{name}/{member.name}")
