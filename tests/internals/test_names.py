"""Private names are used only in `runtime/internals`, and the installed libraries still have them.

A renamed attribute need not raise: `getattr` with a default hides it, and so does an assignment.
"""

import ast
import functools
import importlib
import re
import sys
from pathlib import Path

import keras  # noqa: F401
import pytest
import tensorflow as tf

from tests.programs import ROOT

INTERNALS = ROOT / "compat" / "runtime" / "internals"
INSIDE = sorted(INTERNALS.rglob("*.py"))
OUTSIDE = sorted(set((ROOT / "compat").rglob("*.py")) - set(INSIDE))

OF_PYTHON = {"_SubParsersAction", "_Unpickler", "_run_module_as_main", "_exit", "_getframe"}
OF_NAMED_TUPLES = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}
# What a `tf.compat.v1.train.Optimizer` offers its subclasses, of which tf.contrib has many.
OF_OPTIMIZERS = {"_zeros_slot", "_create_non_slot_variable", "_use_locking", "_beta1"}
OF_OPTIMIZERS |= {"_lr_t", "_beta1_t", "_beta2_t", "_epsilon_t", "_get_beta_accumulators"}


@functools.cache
def nodes(path):
    kinds = (ast.Attribute, ast.Call, ast.ClassDef, ast.FunctionDef, ast.Name, ast.keyword)
    return [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, kinds)]


def used(path):
    """The private attributes that a file reads or writes, other than those that mark our own."""
    names = set()
    for node in nodes(path):
        match node:
            case ast.Attribute(attr=name):
                names.add(name)
            case ast.Call(
                func=ast.Name("getattr" | "hasattr" | "setattr"),
                args=[_, ast.Constant(str(name)), *_],
            ):
                names.add(name)
    private = {name for name in names if re.match(r"_(?!_|compat_|ZN)", name)}
    return private - OF_PYTHON - OF_NAMED_TUPLES


def defined(path):
    for node in nodes(path):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name
            case ast.keyword(arg=name):
                yield name


def test_no_other_package_uses_a_private_attribute_that_is_not_ours():
    allowed = OF_OPTIMIZERS.union(*map(defined, OUTSIDE))
    assert {str(path): names for path in OUTSIDE if (names := used(path) - allowed)} == {}


def test_adam_gives_its_subclasses_what_those_of_contrib_use(graph):
    adam = tf.compat.v1.train.AdamOptimizer()
    adam.minimize(tf.compat.v1.get_variable("weight", []) ** 2)
    assert OF_OPTIMIZERS - set(dir(adam)) == set()


@functools.cache
def names_in_libraries():
    for path in INSIDE:
        importlib.import_module(
            ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        )
    importlib.import_module("tensorflow.python.tpu.feature_column_v2")
    names = {*dir(tf.constant(0)), *dir(tf.Graph), *dir(tf.Operation)}
    for name, module in list(sys.modules.items()):
        if name.startswith(("tensorflow.python.", "keras.src.", "tf_keras.src.")):
            file = vars(module).get("__file__") or ""
            source = Path(file).read_text(encoding="utf-8") if file.endswith(".py") else ""
            names.update(re.findall(r"""[ ."'](_\w+)""", source))
    return names


@pytest.mark.parametrize("path", INSIDE, ids=lambda path: path.relative_to(INTERNALS).as_posix())
def test_libraries_still_have_the_private_attributes_of(path):
    ours = {"_inferred", "_keras_shape"} | {
        node.name for node in nodes(path) if isinstance(node, ast.FunctionDef)
    }
    assert used(path) - ours - names_in_libraries() == set()
