"""A script for `compat run`, which tries names there: `lookup.py QUESTIONS.json ANSWERS.json`.

A question is a dotted name and the number of its parts that the program imports as a module. The
answer is null if that works, and otherwise the number of parts that did and the similar names.
"""

import difflib
import gc
import importlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any


def failure(name: str, imported: int) -> dict[str, Any] | None:
    parts = name.split(".")
    found: Any = None
    for index, part in enumerate(parts):
        if index and not isinstance(found, ModuleType | SimpleNamespace | type):
            return None  # What an object such as `FLAGS` has is up to the program.
        path = ".".join(parts[: index + 1])
        try:
            found = importlib.import_module(path) if index < imported else _child(found, path)
        except Exception as error:
            offered = [word for word in dir(found) if word != part] if index else []
            similar = difflib.get_close_matches(part, offered, n=1, cutoff=0.8)
            return {"parts": index, "similar": similar, "error": str(error)}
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
