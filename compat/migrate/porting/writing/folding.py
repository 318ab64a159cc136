"""Turns runs of statements that recur into functions."""

from __future__ import annotations

import collections
import dataclasses
import itertools
import re
import statistics
from collections.abc import Hashable, Iterator, Sequence

from compat.migrate.porting.graph import Code
from compat.migrate.porting.writing import cuts, names
from compat.migrate.porting.writing.operations import text_of
from compat.migrate.porting.writing.statements import Program, Statement

_LONGEST = 120
_MOST_INPUTS = 4
_MOST_PARAMETERS = 5
_CANDIDATES = 60
_UNITS = 6  # From so many on, a layer with its normalisation is a function before all else.
_LINES = {"op": 0.5, "call": 1, "layer": 1.5}
_VAGUE = ("layer", "unit", "block", "h")
_SHORT = {"BatchNormalization": "bn", "BatchStatistics": "bn", "LayerNormalization": "norm"}
_OPTIONAL = ("dilation_rate", "epsilon", "groups", "momentum", "padding", "strides")
# Arguments that make another layer of it, rather than one of another size.
_FIXED = ("activation", "use_bias", "trainable")

_Run = Sequence[Statement]


@dataclasses.dataclass
class Function:
    """`parameters` are its constants, and `is_named` says whether it takes a `name` too."""

    name: str
    inputs: list[Statement]
    parameters: list[str]
    body: list[Statement]
    is_named: bool
    defaults: dict[str, object]


def fold(program: Program) -> list[Function]:
    """Replaces the repeats that save most lines by calls, until none is worth it."""
    functions: list[Function] = []
    while runs := _best(program):
        functions.append(_extract(runs, program, functions))
    return functions


def shape_of(statement: Statement) -> Hashable:
    """What repeats must have in common."""
    fixed = [statement.values.get(key) for key in _FIXED]
    return (statement.kind, statement.form, statement.call, *statement.values, *fixed)


def _best(program: Program) -> list[_Run]:
    body = program.body
    place = {statement: index for index, statement in enumerate(body)}
    allowed = cuts.Cuts(program)
    candidates = []
    for (_, length), starts in _windows(program, place).items():
        starts = (
            [start for start in starts if allowed.fit(start, start + length)] if starts[1:] else []
        )
        apart = starts[:1]
        for start in starts[1:]:
            apart += [start] if start >= apart[-1] + length else []
        if len(apart) > 1 and length > 1 and not _is_periodic(body[apart[0] :][:length]):
            lines = sum(
                _LINES[each.kind] for each in body[apart[0] :][:length] if each.item is None
            )
            calls = sum(min(2, len(group)) for group in _adjacent(apart, length))
            runs = [body[start : start + length] for start in apart]
            saved = (len(apart) - 1) * lines - calls - 2
            # A block that is cut where its author cut it reads best, and best of all in units.
            if allowed.is_unit(apart[0], apart[0] + length):
                saved *= 100 if len(apart) >= _UNITS and runs[0][0].kind == "layer" else 1
            elif all(allowed.is_whole(start, start + length) for start in apart):
                saved = 4 * (saved + 1)
            candidates.append((saved, runs))
    candidates.sort(key=lambda each: -each[0])
    best: tuple[float, list[_Run]] = (1.5, [])
    for saved, runs in candidates[:_CANDIDATES]:
        count = len(_parameters(runs)[0])
        if count <= _MOST_PARAMETERS and saved - 0.25 * count > best[0]:
            best = saved - 0.25 * count, list(runs)
    return best[1]


def _is_periodic(run: _Run) -> bool:
    """Whether it is itself a repeat, of which a loop will take care."""
    shapes = [shape_of(each) for each in run]
    return any(shapes == shapes[:n] * (len(run) // n) for n in range(1, len(run) // 2 + 1))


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
    order = sorted(parameters, key=lambda word: (word.startswith(_OPTIONAL), first_use.index(word)))
    return {word: parameters[word] for word in order}, codes


def _defaults(parameters: dict[str, list]) -> dict[str, object]:
    defaults = {}
    for word, values in parameters.items():
        usual = statistics.mode(map(text_of, values))
        value = 1 if 1 in values else next(each for each in values if text_of(each) == usual)
        if word.startswith(_OPTIONAL) and not isinstance(value, Code):
            defaults[word] = value
    return defaults


def _scope(run: _Run) -> str:
    named = [each.name for each in run if each.name]
    scope = names.common_start(named) if named else ""
    has_one_layer = sum(bool(each.name) and not cuts.is_norm(each) for each in run) == 1
    is_numbered = named and names.BY_TENSORFLOW.fullmatch(named[0].rpartition("/")[2])
    return named[0] if has_one_layer and (is_numbered or not scope) else scope


def _extract(runs: list[_Run], program: Program, earlier: list[Function]) -> Function:
    parameters, codes = _parameters(runs)
    scopes = [_scope(run) for run in runs]
    suffixes = _suffixes(runs, scopes)
    name = _distinct(_title(runs[0], scopes), runs[0], suffixes, earlier)
    scopes = _free_scopes(runs, scopes, suffixes, name, program)
    defaults = _defaults(parameters)
    outside = _inputs(runs[0])
    copies = {each: Statement("input", "", name=each.name, hint=each.hint) for each in outside}
    for each in outside:
        copies[each].call = "layer" if each.kind == "layer" and each.call is None else None
    for index, (each, suffix) in enumerate(zip(runs[0], suffixes)):
        values = {key: codes.get((index, key), value) for key, value in each.values.items()}
        inputs = [copies[other] for other in each.inputs]
        copies[each] = dataclasses.replace(each, inputs=inputs, values=values, name=suffix)
    inputs, body = [copies[each] for each in outside], [copies[each] for each in runs[0]]
    replaced: dict[Statement, Statement] = {}
    for number, (run, scope) in enumerate(zip(runs, scopes)):
        values = {word: known[number] for word, known in parameters.items()}
        call = Statement("call", name, _inputs(run), values, name=scope * any(suffixes))
        call.members, call.defaults, replaced[run[-1]] = list(run), defaults, call
        call.place, call.hint = cuts.place_of(run), run[-1].hint * (run[-1].hint != "call")
        for each, suffix in zip(run, suffixes):
            each.name = suffix
    inner = {each for run in runs for each in run[:-1]}
    program.body = [replaced.get(each, each) for each in program.body if each not in inner]
    program.outputs = [replaced.get(each, each) for each in program.outputs]
    for each in program.body:
        each.inputs = [replaced.get(other, other) for other in each.inputs]
    return Function(name, inputs, list(parameters), body, any(suffixes), defaults)


def _inputs(run: _Run) -> list[Statement]:
    inside = set(run)
    return list(dict.fromkeys(each for s in run for each in s.inputs if each not in inside))


def _title(run: _Run, scopes: list[str]) -> str:
    """Named as its scopes are, or else after what it does."""
    steps = [_step(each) for each in run]
    lasts = {
        tuple(re.sub(r"_?\d+[a-z]?$", "", part) for part in scope.split("/")[-2:])
        for scope in scopes
    }
    outer, word = ("", *min(lasts))[-2:]
    word = f"{word}{found[0]}" if (found := re.search(r"(?<=_v)\d$", scopes[0])) else word
    is_telling = (
        len({each[-1] for each in lasts}) == 1
        and word
        and sum(map(bool, steps)) > 2 + (run[0].kind == "layer")
    )
    if is_telling and word not in _VAGUE and not names.BY_TENSORFLOW.fullmatch(word.lower()):
        title = word
    elif len(run) < 5 and all(steps) and len("_".join(steps)) < 26:
        title = "_".join(steps)
    elif is_telling and word in _VAGUE and outer and outer not in _VAGUE:
        title = f"{outer}_{word}"
    elif any("softmax" in each.form for each in run) and any("matmul" in each.form for each in run):
        title = "attention_block"
    elif any(each.form == "{0} + {1}" for each in run[-2:]) and any(each.name for each in run):
        title = "residual_block"
    else:
        first = steps[0].partition("_")[0]
        title = f"{'normalized' if first in _SHORT.values() else first}_block".lstrip("_")
    return names.snake(title)


def _distinct(title: str, run: _Run, suffixes: list[str], earlier: list[Function]) -> str:
    """Says what sets a function apart from an earlier one of its name."""
    for other in (each for each in earlier if each.name == title):
        new = [s for s in suffixes if s.isalpha() and all(s != each.name for each in other.body)]
        if any(each.values.get("strides", 1) != 1 for each in run):
            title = f"strided_{title}"
        elif new:
            title = f"{title}_with_{new[0]}"
    return names.identifier(title, [each.name for each in earlier], "block")


def _step(statement: Statement) -> str:
    """A word for a layer, a call or an activation."""
    kind = statement.form.rpartition(".")[2]
    if statement.kind == "op":
        return kind.partition("(")[0] if cuts.is_activation(statement) else ""
    return _SHORT.get(kind) or names.snake(re.sub(r"(ing)?\dD", "", kind))


def _suffixes(runs: list[_Run], scopes: list[str]) -> list[str]:
    """What each statement's name usually has after the scope."""

    def of(run: _Run, scope: str) -> tuple[str, ...]:
        suffixes: list[str] = []
        for each in run:
            is_inside = scope and names.common_start([scope, each.name]) == scope
            suffix = each.name[len(scope) :].lstrip("/_") if is_inside else each.name
            if not is_inside:  # The numbers that TensorFlow gave start afresh.
                suffix = re.sub(r"_\d+$", "", suffix.rpartition("/")[2])
                suffix = _SHORT.get(each.form.rpartition(".")[2], suffix)
            suffix = names.unique(suffix or names.SAME, [names.flat(s) for s in suffixes])
            suffixes.append(suffix if each.name else "")
        return tuple(suffixes)

    usual = list(statistics.mode(map(of, runs, scopes)))
    given = _given(runs[0], "scope", usual)
    is_distinct = len(set(given)) == len(given) and all("." not in s or s == "." for s in usual)
    return usual if is_distinct else [s and f"part_{index}" for index, s in enumerate(usual)]


def _given(run: _Run, scope: str, suffixes: list[str]) -> list[str]:
    pairs = zip(run, suffixes)
    return [name for each, s in pairs for _, name in whole_names(each, names.joined(scope, s))]


def _free_scopes(
    runs: list[_Run], scopes: list[str], suffixes: list[str], function: str, program: Program
) -> list[str]:
    """Each run's own scope, or a numbered one if that would give two layers one name."""
    inside = {each for run in runs for each in run}
    others = [each for each in (*program.inputs, *program.body) if each not in inside]
    taken = {name for each in others for _, name in whole_names(each, each.name)}
    numbers: dict[str, Iterator[int]] = collections.defaultdict(lambda: itertools.count(1))
    chosen = []
    for run, own in zip(runs, scopes):
        scope, start = own if scopes.count(own) == 1 else "", f"{own}/{function}".lstrip("/")
        while not scope or not taken.isdisjoint(_given(run, scope, suffixes)):
            scope = f"{start}_{next(numbers[start])}"
        taken.update(_given(run, scope, suffixes))
        chosen.append(scope)
    return chosen


def whole_names(statement: Statement, name: str) -> Iterator[tuple[Statement, str]]:
    """The Keras name of each named layer that a statement makes, if it is given this one."""
    if name and statement.kind != "call":
        yield statement, names.flat(name)
    for member in statement.members:
        yield from whole_names(member, names.joined(name, member.name))
