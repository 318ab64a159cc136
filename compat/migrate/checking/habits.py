"""Old habits that `run` cannot put back, as far as the source shows them."""

import ast
import re
from collections.abc import Iterator
from importlib import metadata

from packaging.version import Version

from compat._legacy.libraries.tables import gone
from compat.migrate.project import File
from compat.migrate.uses import Use

# Functions of `numpy.random`, and the position of their `size`.
_SIZE_AT = {
    "choice": 1,
    "normal": 2,
    "rand": 0,
    "randint": 2,
    "randn": 0,
    "random": 0,
    "uniform": 2,
}
_INTEGER_TYPE = re.compile(r"numpy\.(u?)int(8|16|32|64)")


def numpy_is_at_least(version: str) -> bool:
    return Version(metadata.version("numpy")) >= Version(version)


def found_in(file: File) -> Iterator[tuple[Use, str]]:
    """Yields each use that fails with the installed versions, and the way out."""
    usage = file.usage
    for use in usage.python_2:
        if use.name not in usage.words:
            yield use, f"Only Python 2 had it. Use {gone.PYTHON_2_BUILTINS[use.name]}."
    calls = [(use, usage.calls[use.node]) for use in usage.uses if use.node in usage.calls]
    for use, call in calls:
        if use.name == "scipy.interpolate.interp2d":
            yield use, gone.INTERP2D
        elif _overflows(use, call) and numpy_is_at_least("2"):
            yield use, "NumPy 2 refuses a number outside the type. Use np.array(n).astype(TYPE)."
        elif _draws_one(use, call) and call in usage.as_numbers and numpy_is_at_least("2.4"):
            yield use, gone.ONE_ELEMENT


def _overflows(use: Use, call: ast.Call) -> bool:
    kind = _INTEGER_TYPE.fullmatch(use.name)
    number = _literal(call.args[0]) if kind and call.args else None
    if kind is None or not isinstance(number, int):
        return False
    count = 2 ** int(kind[2])
    lowest = 0 if kind[1] else -count // 2
    return not lowest <= number < lowest + count


def _draws_one(use: Use, call: ast.Call) -> bool:
    module, _, function = use.name.rpartition(".")
    if module != "numpy.random" or function not in _SIZE_AT:
        return False
    sizes = [word.value for word in call.keywords if word.arg == "size"]
    sizes += call.args[_SIZE_AT[function] :][:1]
    return any(_literal(size) in (1, [1], (1,)) for size in sizes)


def _literal(node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except (TypeError, ValueError):
        return None
