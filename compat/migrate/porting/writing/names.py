"""Makes names from the old scopes. Only letters, digits and underscores get into one."""

from __future__ import annotations

import builtins
import collections
import keyword
import re
from collections.abc import Collection, Sequence

from compat.migrate.porting.writing.statements import Statement
from compat.runtime.internals import op_defs

_RESERVED = {*keyword.kwlist, *dir(builtins), "build_model", "keras", "layers", "np", "ops"}
_RESERVED |= {"depth_to_space", "index", "name", "old_hard_sigmoid", "space_to_depth"}
_MEANINGLESS = re.compile(r"(Variable|Const|Placeholder)(_\d+)?")
_GENERIC = re.compile(r"([wWb]|[wW]eights?|kernel|gamma|beta)(_?\d+)?")
# What Keras calls the operations that Python's operators make.
_OPERATORS = "add divide floordivide getitem mod multiply negative power subtract truedivide"
_OF_OPERATORS = ("add", "div", "mul", "pow", "sub", "truediv", "xw_plus_b", "output")

BY_TENSORFLOW = re.compile(
    r"(dense|conv\dd|conv\dd_transpose|separable_conv\dd|batch_normalization|fully_connected"
    r"|Conv|SeparableConv2d|BatchNorm|LayerNorm)(_\d+)?"
)
# As a name inside a function: the function's `name` itself.
SAME = "."


def clean(text: str) -> str:
    """Keeps the slashes."""
    parts = (re.sub(r"[\W_]+", "_", part, flags=re.ASCII).strip("_") for part in text.split("/"))
    return "/".join(filter(None, parts))


def flat(name: str) -> str:
    return name.replace("/", "_")


def joined(scope: str, suffix: str) -> str:
    """Has no name where the suffix has none."""
    return scope if suffix == SAME else suffix and f"{scope}/{suffix}"


def of_output(tensor: str, statement: Statement) -> str:
    """The name that the author gave, unless it is only that of its op."""
    last = re.sub(r"_\d+$", "", tensor.partition(":")[0].rpartition("/")[2])
    op = last.title().replace("_", "")
    is_given = last.islower() and last not in _OF_OPERATORS and op_defs.find(op) is None
    is_softmax = "softmax" in f"{statement.form} {statement.values.get('activation')}"
    return last if is_given else "probabilities" if is_softmax else "outputs"


def snake(text: str) -> str:
    return re.sub(r"(?:(?<=[a-z])|(?<=\dD))(?=[A-Z])", "_", flat(clean(text))).lower()


def unique(name: str, taken: Collection[str]) -> str:
    candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    return next(each for each in candidates if flat(each) not in taken)


def identifier(text: str, taken: Collection[str], otherwise: str = "x") -> str:
    word = snake(text)
    word = word if word[:1].isalpha() else otherwise
    return unique(f"{word}_" if word in _RESERVED else word, taken)


def common_start(names: Sequence[str]) -> str:
    """The whole words with which all the names start. One of several may have no more."""
    cuts = [found.start() for found in re.finditer("[/_]|$", names[0])]
    fitting = [
        c for c in cuts if all(re.match(f"{names[0][:c]}(/|_(?![0-9]+(/|$))|$)", n) for n in names)
    ]
    return names[0][: max(fitting, default=0)]


def settle(inputs: Sequence[Statement], body: Sequence[Statement]) -> str:
    """Gives each input and each layer with weights a name of its own. Returns the model's."""
    named = [each for each in body if each.layer and each.layer.weights]
    made = []
    for each in named:
        scope, _, last = clean(each.name).rpartition("/")
        if not last or _MEANINGLESS.fullmatch(last) or (not scope and _GENERIC.fullmatch(last)):
            last = _kind(each)
            made.append(each)
        each.name = f"{scope}/{last}".lstrip("/")
    counts = collections.Counter(each.name for each in made)
    seen: collections.Counter[str] = collections.Counter()
    for each in (each for each in made if counts[each.name] > 1):
        seen[each.name] += 1
        each.name += f"_{seen[each.name]}"
    scopes = [each.name.partition("/")[0] for each in named if "/" in each.name]
    is_common = len(set(scopes)) == 1 and len(scopes) > max(1, 0.8 * len(named))
    model = scopes[0] if is_common else ""
    unnamed = [each for each in body if not (each.layer and each.layer.weights)]
    automatic = {word for each in unnamed for word in re.findall(r"\w+", each.form)}
    automatic = {word.replace("_", "").lower() for word in (*automatic, *_OPERATORS.split())}
    taken: set[str] = set()
    for each in (*inputs, *named):
        name = clean(each.name).removeprefix(f"{model}/") or "inputs"
        if re.sub(r"_\d+$|_", "", flat(name)) in automatic:  # Keras would give it to another.
            name = f"{name}_{_kind(each) or 'input'}"
        each.name = unique(name, taken)
        taken.add(flat(each.name))
    for each in unnamed:
        each.name = ""
    for each in body:
        each.place = clean(each.place).removeprefix(f"{model}/")
    return model


def _kind(statement: Statement) -> str:
    return snake(statement.form.rpartition(".")[2])
