"""Makes names from the old scopes. Only letters, digits and underscores get into one."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Collection, Sequence

from compat.migrate.porting.writing.statements import Statement

_RESERVED = {*keyword.kwlist, *dir(builtins), "build_model", "keras", "layers", "np", "ops"}
_RESERVED |= {"index", "name"}
_MEANINGLESS = re.compile(r"(Variable|Const|Placeholder)(_\d+)?")


def clean(text: str) -> str:
    """Keeps the slashes."""
    parts = (re.sub(r"[\W_]+", "_", part, flags=re.ASCII).strip("_") for part in text.split("/"))
    return "/".join(filter(None, parts))


def flat(name: str) -> str:
    return name.replace("/", "_")


def snake(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", flat(clean(text))).lower()


def unique(name: str, taken: Collection[str]) -> str:
    candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    return next(each for each in candidates if flat(each) not in taken)


def identifier(text: str, taken: Collection[str], otherwise: str = "x") -> str:
    word = snake(text)
    word = word if word[:1].isalpha() else otherwise
    return unique(f"{word}_" if word in _RESERVED else word, taken)


def common_start(names: Sequence[str]) -> str:
    """The whole words with which all the names start, leaving each at least one."""
    cuts = [found.start() for found in re.finditer("[/_]", names[0])]
    fitting = [c for c in cuts if all(n[: c + 1] == names[0][: c + 1] for n in names)]
    return names[0][: max(fitting, default=0)]


def settle(inputs: Sequence[Statement], body: Sequence[Statement]) -> str:
    """Gives each input and each layer with weights a name of its own. Returns the model's."""
    named = [each for each in body if each.layer and each.layer.weights]
    for each in named:
        scope, _, last = clean(each.name).rpartition("/")
        if not last or _MEANINGLESS.fullmatch(last):
            last = snake(each.form.rpartition(".")[2])
        each.name = f"{scope}/{last}".lstrip("/")
    scopes = [each.name.partition("/")[0] for each in named if "/" in each.name]
    is_common = len(set(scopes)) == 1 and len(scopes) > max(1, 0.8 * len(named))
    model = scopes[0] if is_common else ""
    taken: set[str] = set()
    for each in (*inputs, *named):
        name = clean(each.name).removeprefix(f"{model}/") or "inputs"
        each.name = unique(name, taken)
        taken.add(flat(each.name))
    for each in body:
        each.name = each.name if each in named else ""
    return model
