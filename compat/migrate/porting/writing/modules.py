"""The text of `model.py` and `test_model.py`."""

from __future__ import annotations

import ast
import re
import subprocess
import sys
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from compat.migrate.porting.graph import Graph
from compat.migrate.porting.patterns.dropout import FED_RATE
from compat.migrate.porting.writing import folding, names
from compat.migrate.porting.writing.folding import Function
from compat.migrate.porting.writing.operations import text_of
from compat.migrate.porting.writing.rendering import Body
from compat.migrate.porting.writing.statements import Program, Statement

_HEADING = '''"""A Keras 3 model, ported from a TensorFlow 1 graph.

model = build_model()
model.load_weights("model.weights.h5")
"""
'''


def model_source(program: Program, graph: Graph) -> str:
    """Also gives each layer of the graph the name that it has in the code."""
    title = names.settle(program.inputs, program.body)
    _hint_at_masks(program)
    functions = folding.fold(program)
    for statement in program.body:
        for each, name in folding.whole_names(statement, statement.name):
            if each.layer:
                each.layer.name = name
    for statement, node in zip(program.outputs, graph.outputs):
        statement.hint = names.of_output(graph.labels.get(node.name, node.name), statement)
    unnamed = [each for each in dict.fromkeys(program.outputs) if each.hint == "outputs"]
    for number, statement in enumerate(unnamed if unnamed[1:] else [], 1):
        statement.hint = f"output_{number}"
    reserved = [each.name for each in functions]
    parts = [_function(each, reserved) for each in functions]
    code = "\n\n".join([*parts, _build_model(program, title, reserved)])
    helpers = re.split(r"\n\n\n(?=class |def |@)", _resource("support.py.txt"))
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    needed = [each for each in helpers if re.findall(r"(?:class|def) (\w+)", each)[0] in used]
    code = "\n\n".join([*needed, code])
    imports = ["import keras", *["import numpy as np"] * bool(re.search(r"\bnp\.", code))]
    if modules := [word for word in ("layers", "ops") if re.search(rf"\b{word}\.", code)]:
        imports.append(f"from keras import {', '.join(modules)}")
    if FED_RATE in used:
        imports.append(
            f"\n# The old graph was fed this. Set it before you train.\n{FED_RATE} = 0.0"
        )
    return "\n".join([_HEADING, *imports, "", code, ""])


def test_source(tolerance: float) -> str:
    return _resource("test_model.py.txt").replace("{tolerance}", repr(tolerance))


def formatted(source: str, path: Path) -> str:
    """Formats as `ruff format` would at that path, by the settings of the project around it."""
    command = [sys.executable, "-m", "ruff", "format", "--no-cache", "--stdin-filename", str(path)]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:  # The project's settings may be for another version of ruff.
        done = subprocess.run(
            [*command, "--isolated"], input=source, capture_output=True, text=True, check=True
        )
    return done.stdout


def _resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8").rstrip()


def _hint_at_masks(program: Program) -> None:
    """What is computed from one input alone, for use throughout, is named after that input."""
    origins: dict[Statement, set[Statement]] = {each: {each} for each in program.inputs}
    for each in program.body:
        if each.kind == "op" and all(other in origins for other in each.inputs):
            origins[each] = {origin for other in each.inputs for origin in origins[other]}
            masks = [origin for origin in origins[each] if "mask" in origin.name.lower()]
            each.hint = "attention_mask" if masks and not each.hint else each.hint


def _indented(lines: Sequence[str]) -> str:
    return "".join(f"    {line}\n" for line in lines)


def _function(function: Function, reserved: list[str]) -> str:
    variables: dict[Statement, str] = {}
    taken = [*reserved, *function.parameters]
    for each in function.inputs:
        is_aside = each.call == "layer" or each.hint.endswith("mask")
        word = (each.hint or each.name.rpartition("/")[2]) if is_aside else "x"
        if not is_aside:
            word = next(w for w in "xyzu" if w not in variables.values())
        variables[each] = names.identifier(word, [*taken, *variables.values()])
    result = function.body[-1]
    body = Body(function.body, [result], variables, taken, is_block=True)
    words = [*variables.values(), *(w for w in function.parameters if w not in function.defaults)]
    words += ["name"] * function.is_named
    words += [f"{word}={text_of(value)}" for word, value in function.defaults.items()]
    lines = [*body.lines, f"return {body.text(result)}"]
    return f"def {function.name}({', '.join(words)}):\n{_indented(lines)}"


def _build_model(program: Program, title: str, reserved: list[str]) -> str:
    variables: dict[Statement, str] = {}
    lines = []
    for each in program.inputs:
        word = each.name.rpartition("/")[2]
        word = "inputs" if word in ("x", "input") else word
        variables[each] = names.identifier(word, [*reserved, *variables.values()], "inputs")
        shape, dtype = each.values["shape"], each.values["dtype"]
        assert isinstance(shape, tuple)
        listed = [text_of(shape[1:]) if shape[:1] == (None,) else f"batch_shape={text_of(shape)}"]
        listed += [f"dtype={dtype!r}"] * (dtype != "float32")
        listed.append(f"name={names.flat(each.name)!r}")
        lines.append(f"{variables[each]} = keras.Input({', '.join(listed)})")
    body = Body(program.body, program.outputs, variables, reserved, is_block=False)
    ends = [list(variables.values()), [body.text(each) for each in program.outputs]]
    listed = [words[0] if len(words) == 1 else f"[{', '.join(words)}]" for words in ends]
    listed += [f"name={names.flat(title)!r}"] * bool(title)
    lines += [*body.lines, f"return keras.Model({', '.join(listed)})"]
    return f"def build_model():\n{_indented(lines)}"
