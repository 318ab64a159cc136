"""A script for `compat run`, which tries names there: `lookup.py QUESTIONS.json ANSWERS.json`.

A question is a dotted name, the number of its parts that the program imports as a module, a method
of what it returns, and a keyword that is passed. The last two may be empty. The answer is null if
that works, and otherwise the number of parts that did and the similar names.
"""

import difflib
import dis
import gc
import importlib
import inspect
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

_READERS = ("read_csv", "read_fwf", "read_parquet", "read_table")


def failure(name: str, imported: int, method: str, keyword: str) -> dict[str, Any] | None:
    parts = name.split(".")
    found: Any = None
    for index, part in enumerate(parts):
        if index and not isinstance(found, ModuleType | SimpleNamespace | type):
            return None  # What an object such as `FLAGS` has is up to the program.
        path = ".".join(parts[: index + 1])
        try:
            found = importlib.import_module(path) if index < imported else _child(found, path)
        except Exception as error:
            if method or keyword:
                return None  # The name itself is another question.
            offered = [word for word in dir(found) if word != part] if index else []
            similar = difflib.get_close_matches(part, offered, n=1, cutoff=0.8)
            return {"parts": index, "similar": similar, "error": str(error)}
    if method:
        is_a_table = parts[0] == "pandas" and parts[-1] in _READERS
        kind = importlib.import_module("pandas").DataFrame if is_a_table else found
        if not isinstance(kind, type):
            return None
        found = getattr(kind, method, None)
        if not keyword:
            is_there = found is not None or _may_gain(kind, method)
            return None if is_there else _near(method, dir(kind))
    return _refusal(found, keyword) if keyword else None


def _near(word: str, offered: Iterable[str]) -> dict[str, Any]:
    return {"similar": difflib.get_close_matches(word, list(offered), n=1, cutoff=0.75)}


def _may_gain(kind: type, name: str) -> bool:
    """Whether an instance could have what its class lacks, or be of another class."""
    if kind.__module__.startswith("pandas"):
        return False  # Its other attributes are columns, which cannot be called.
    if hasattr(kind, "__getattr__") or type(kind).__call__ is not type.__call__:
        return True
    members = [each for base in kind.__mro__ for each in vars(base).values()]
    codes = [
        getattr(inspect.unwrap(each), "__code__", None)
        for each in filter(inspect.isfunction, members)
    ]
    return any(
        step.opname in ("STORE_ATTR", "LOAD_CONST") and step.argval == name
        for code in codes
        if code and name in (*code.co_names, *code.co_consts)
        for step in dis.get_instructions(code)
    )


def _refusal(function: Any, keyword: str) -> dict[str, Any] | None:
    """A wrapper may take more than the signature shows, so it is given a call that cannot bind."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return None
    kinds = [each.kind for each in parameters.values()]
    if keyword in parameters or inspect.Parameter.VAR_KEYWORD in kinds:
        return None
    try:
        function(**{keyword: None, "no such argument": None})
    except Exception as error:
        if isinstance(error, TypeError) and f"keyword argument '{keyword}'" in str(error):
            return _near(keyword, parameters)
    return None


def _child(parent: Any, path: str) -> Any:
    if parent is not None:
        try:
            return getattr(parent, path.rpartition(".")[2])
        except AttributeError as error:
            try:
                return importlib.import_module(path)  # The program may import it elsewhere.
            except ImportError:
                raise error from None
    return importlib.import_module(path)


if __name__ == "__main__":
    del sys.path[0]  # This folder's modules must not hide any others.
    gc.disable()  # Imports make much, and hardly any garbage.
    questions = json.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_text(json.dumps([failure(*question) for question in questions]))
    os._exit(0)  # Unloading TensorFlow takes long, and there is nothing to save.
