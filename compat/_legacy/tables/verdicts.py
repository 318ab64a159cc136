"""Says what the tables make of a dotted name, without loading TensorFlow where it can."""

import ast
import functools
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import compat
from compat._legacy import tables
from compat._legacy.tables.schema import Adapted, Legacy, Missing, Module, Row


@dataclass(frozen=True)
class Verdict:
    """What becomes of an old name.

    Attributes:
        status: `provided` by a table, `refused` by one, or `left` to today's TensorFlow (or Keras
            or NumPy), which may or may not have it. Past a provided class or function, further
            parts of the name are not examined.
        advice: For a refused name, the way out.
        targets: Where the name leads, as `module:attribute.path`. A name that is left exists if
            any one of them does.
    """

    status: Literal["provided", "refused", "left"]
    advice: str = ""
    targets: tuple[str, ...] = ()


def verdict(name: str, api: int) -> Verdict:
    """Looks up a full name, such as `tensorflow.contrib.layers.l2_regularizer` or `numpy.float`.

    `tf.` may stand for `tensorflow.`. The answer is that of `compat run --api API`.
    """
    top, *parts = name.split(".")
    if (top, api) == ("keras", 2):
        top, parts = "tensorflow", ["keras", *parts]
    top = "tensorflow" if top in ("tf", "tensorflow_core") else top
    if (top, api) == ("tensorflow", 2):
        return _within(tables.core.API_2_ROOT, "", parts, api)
    return _at(top, parts, api)


def _at(path: str, parts: list[str], api: int) -> Verdict:
    """For the name `parts` under an old path."""
    declared = tables.modules().get(path)
    if declared and not (declared.shadow and api != 1):
        return _within(declared, path, parts, api)
    parent, _, last = path.rpartition(".")
    if parent and not declared:
        return _at(parent, [last, *parts], api)
    return _today(path, parts, api)


def _within(module: Module, path: str, parts: list[str], api: int) -> Verdict:
    if not parts:
        return Verdict("provided")
    name, *rest = parts
    if name in module.names:
        return _of_row(module.names[name], rest, api)
    if f"{path}.{name}" in tables.modules():
        return _at(f"{path}.{name}", rest, api)
    targets: list[str] = []
    advice = module.advice
    for source in module.sources:
        if isinstance(source, Legacy):
            found = _at(source.path, parts, api)
        elif source.startswith("compat.") and ":" not in source:
            if name not in exported(source):
                continue
            found = _of_row(f"{source}:{name}", rest, api)
        else:
            found = _today(source, parts, api)
        if found.status == "provided":
            return found
        targets += found.targets
        advice = found.advice or advice
    if targets:
        return Verdict("left", targets=tuple(targets))
    return Verdict("refused", advice or "TensorFlow never had it, or kept it private.")


def _of_row(row: Row, rest: list[str], api: int) -> Verdict:
    if isinstance(row, Missing):
        return Verdict("refused", row.advice)
    if isinstance(row, Legacy):
        found = _at(row.path, rest, api)
        return Verdict("provided", targets=found.targets) if not (rest or found.advice) else found
    if isinstance(row, Adapted):
        row = row.target
    if not isinstance(row, str):
        return Verdict("provided")
    if rest and ":" not in row:  # A whole module, which may lack the rest.
        return _today(row, rest, api)
    return Verdict("provided", targets=(_joined(row, rest),))


def _today(home: str, parts: list[str], api: int) -> Verdict:
    """For a name under something that still exists, which a table may have added to."""
    words = [*home.replace(":", ".").split("."), *parts]
    for end in range(len(words), len(words) - len(parts), -1):
        path = ".".join(words[:end])
        if (row := _added(api).get(path)) is not None:
            return _of_row(row, words[end:], api)
        declared = tables.modules().get(path)
        if declared and not declared.shadow and path.startswith("tensorflow.python."):
            return _at(path, words[end:], api)
    return Verdict("left", targets=(_joined(home, parts),))


def _joined(home: str, parts: list[str]) -> str:
    return f"{home}{'.' if ':' in home else ':'}{'.'.join(parts)}" if parts else home


@functools.cache
def _added(api: int) -> dict[str, Row]:
    patches = [*tables.patches(None), *tables.patches(api), *tables.removed.RESTORED]
    return {
        f"{patch.owner.replace(':', '.')}.{name}": row
        for patch in patches
        for name, row in patch.add.items()
    }


@functools.cache
def exported(module: str) -> frozenset[str]:
    """Reads the `__all__` of one of our modules from its source, or else imports it."""
    base = Path(compat.__file__).parent.joinpath(*module.split(".")[1:])
    file = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    try:
        lists = [
            ast.literal_eval(node.value)
            for node in ast.parse(file.read_bytes()).body
            if isinstance(node, ast.Assign | ast.AugAssign)
            and ast.unparse(node).startswith("__all__")
        ]
    except (OSError, ValueError):
        lists = []
    if lists:
        return frozenset(name for names in lists for name in names)
    loaded = importlib.import_module(module)
    return frozenset(getattr(loaded, "__all__", None) or dir(loaded))
