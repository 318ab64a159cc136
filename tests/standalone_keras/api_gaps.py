"""Prints each row of the table in `sys.argv[1]` that `import keras` does not live up to."""

import importlib
import inspect
import sys
from pathlib import Path

Parameter = inspect.Parameter


def gaps(value, wanted):
    function = value.__init__ if inspect.isclass(value) else value
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    positional = [p for p in parameters if p.kind is Parameter.POSITIONAL_OR_KEYWORD]
    kinds = {p.kind for p in parameters}
    if inspect.isclass(value) and hasattr(value, "compute_mask"):
        # Beyond its first arguments a layer took keywords only.
        order = [entry.partition("=")[0] for entry in wanted]
        positional[2:] = [p for name in order[2:] for p in positional if p.name == name]
        wanted = wanted[:2] + [
            w for w, n in zip(wanted[2:], order[2:]) if n in {p.name for p in positional}
        ]
    for index, entry in enumerate(wanted):
        name, _, default = entry.partition("=")
        if index >= len(positional):
            if not kinds & {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD}:
                yield f"lacks {name}"
        elif positional[index].name != name:
            yield f"has {positional[index].name} for {name}"
            return
        elif default and not same(positional[index].default, default):
            yield f"has {name}={positional[index].default!r} for {default}"


def same(value, text):
    return repr(value).replace(" ", "") == text or str(value) == text.removesuffix(".0")


for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()[1:]:
    path, name, wanted = line.split("\t")
    try:
        found = getattr(importlib.import_module(path), name)
    except (AttributeError, ImportError) as error:
        if "tf-compat does not provide" not in str(error):
            print(f"{path}.{name} is missing")
        continue
    for gap in gaps(found, [] if path == "keras.legacy.interfaces" else wanted.split()):
        print(f"{path}.{name} {gap}")
