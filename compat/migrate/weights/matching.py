"""Decides which scope of the checkpoint belongs to which layer."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from compat.migrate.weights import recipes
from compat.migrate.weights.source import Source, Unfit, join
from compat.migrate.weights.targets import Path, Target

# Scopes that TensorFlow 1 put around a recurrent cell by itself.
_IMPLIED = re.compile(r"(stack_)?(bidirectional_)?rnn(_\d+)?|(\w*_)?cell|\w+_cell_\d+|\w+Cell")

Score = tuple[int, bool]


class Routes:
    """The user's mapping, with each key resolved to one weight or to one layer's path."""

    def __init__(self, mapping: Mapping[str, Any], targets: list[Target]) -> None:
        self.weights: dict[tuple[Target, str], Any] = {}
        self.layers: dict[Path, str | None] = {}
        known: dict[Path, Any] = {}
        for target, path in ((each, path) for each in targets for path in each.paths):
            known |= {path[:end]: path[:end] for end in range(1, len(path) + 1)}
            known |= {(*path, weight): (target, weight) for weight in target.weights}
        for key, value in mapping.items():
            found = _resolve(key, known, targets)
            if isinstance(found[0], Target):
                self.weights[found] = _checked(key, value)
            elif value is None or isinstance(value, str):
                self.layers[found] = value and value.removesuffix(":0").strip("/")
            else:
                raise TypeError(
                    f"mapping[{key!r}] is for a layer, so it must be a scope's name or None, not "
                    f"{value!r}. Lists and functions are for one weight, such as '{key}/kernel'."
                )

    def route(self, target: Target) -> tuple[str | None, list[Path], bool]:
        """The scope to look in, the paths to look for there, and whether the user chose it."""
        mapped = [
            (path[end:], scope)
            for path in target.paths
            for start, scope in self.layers.items()
            if path[: (end := len(start))] == start
        ]
        if not mapped:
            return "", target.paths, False
        scope = min(mapped, key=lambda entry: len(entry[0]))[1]
        return scope, [rest for rest, other in mapped if other == scope], True


def _resolve(key: Any, known: dict[Path, Any], targets: list[Target]) -> Any:
    parts = tuple(str(key).removesuffix(":0").split("/"))
    found = {item: path for path, item in known.items() if parts in (path, path[1:])}
    found = found or {item: path for path, item in known.items() if path[-len(parts) :] == parts}
    if len(found) == 1:
        return next(iter(found))
    if found:
        choices = ", ".join(join(*path[1:]) or path[0] for path in found.values())
        raise ValueError(f"The mapping's key {key!r} could mean any of {choices}. Write it whole.")
    names = ", ".join(join(target.name, weight) for target in targets for weight in target.weights)
    raise ValueError(
        f"The mapping's key {key!r} is no layer or weight of the model. Keys are the Keras names, "
        f"and values the checkpoint's. The model has: {names}."
    )


def _checked(key: str, value: Any) -> Any:
    names = value if isinstance(value, (list, tuple)) and value else [value]
    if value is None or callable(value) or all(isinstance(name, str) for name in names):
        return value
    raise TypeError(
        f"mapping[{key!r}] must be a variable's name, a list of names, a function or None, "
        f"not {value!r}."
    )


def match(targets: list[Target], routes: Routes, source: Source) -> dict[Target, str | Unfit]:
    """Gives each target a scope, or the reason why it has none. It never guesses between two."""
    outcome: dict[Target, str | Unfit] = {}
    claims: dict[str, dict[Target, Score]] = defaultdict(dict)
    chosen = set()
    for target in targets:
        within, paths, mapped = routes.route(target)
        scores = dict(_candidates(target, within or "", paths, source))
        best = _best(scores)
        if not best:
            where = f"in {within!r}" if within else "by this layer's name"
            outcome[target] = Unfit(f"the checkpoint has nothing for it {where}")
        elif len(best) > 1:
            outcome[target] = Unfit(f"it could be any of {', '.join(best)}; map it to one")
        elif mapped and () in paths:
            outcome[target] = best[0]
            chosen.add(best[0])
        else:
            claims[best[0]][target] = scores[best[0]]
    for scope, claimants in claims.items():
        winners = [] if scope in chosen else _best(claimants)
        for target in claimants:
            contested = Unfit(f"{scope!r} matches another layer too; map it if they share weights")
            outcome[target] = scope if winners == [target] else contested
    return outcome


def holds_weights_for(target: Target, names: set[str]) -> bool:
    return bool(recipes.direct_names(target, names)) or (target.is_cell and recipes.is_gru(names))


def _best(scores: Mapping[Any, Score]) -> list[Any]:
    top = max(scores.values(), default=None)
    return [key for key, score in scores.items() if score == top]


def _candidates(
    target: Target, within: str, paths: list[Path], source: Source
) -> Iterator[tuple[str, Score]]:
    """Scopes whose names end as a path does. A longer ending is better, and a whole name best."""
    endings = {ending for path in paths for ending in _endings(path)}
    if () in paths or len(target.paths[0]) == 1:
        endings.add("")
    for scope, names in source.scopes.items():
        if within and not f"{scope}/".startswith(f"{within}/"):
            continue
        parts = tuple(filter(None, scope[len(within) :].split("/")))
        scores = [
            (len(ending), ending == "_".join(form))
            for form in (_without_implied(parts) if target.is_cell else [parts])
            for ending in _endings(form) or [""]
            if ending in endings
        ]
        if scores and holds_weights_for(target, names):
            yield scope, max(scores)


def _endings(path: Path) -> list[str]:
    """Keras names cannot hold a slash, so an underscore stands for one."""
    return ["_".join(path[start:]) for start in range(len(path))]


def _without_implied(parts: Path) -> Iterable[Path]:
    choices = [(part, "") if _IMPLIED.fullmatch(part) else (part,) for part in parts]
    return (tuple(filter(None, form)) for form in itertools.product(*choices))
