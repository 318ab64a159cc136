"""Functions that other Pythons marshalled compute here what their source does."""

import base64
import json
import sys
from pathlib import Path

import numpy
import pytest

from compat._legacy.keras.files import decompiling, marshalled
from tests.standalone_keras.record_bytecode import SOURCES

LINES = Path(__file__).with_name("bytecode.jsonl").read_text(encoding="utf-8").splitlines()
ROWS = {tuple(row["python"]): row for row in map(json.loads, LINES)}
READABLE = [python for python in ROWS if python <= (3, 11)]


def saved(python, name):
    return marshalled.read(base64.b64decode(ROWS[python][name][0]))


@pytest.mark.parametrize("python", READABLE, ids=str)
@pytest.mark.parametrize("name", sorted(SOURCES.keys() - {"branch"}))
def test_straight_line_code_is_translated(python, name):
    scope = {"numpy": numpy}
    exec(SOURCES[name], scope)
    exec(decompiling.source_of(saved(python, name)), scope)
    _, defaults, closure = ROWS[python][name]
    function = scope["make"](*closure)
    numpy.testing.assert_equal(function(5, *defaults or ()), scope["f"](5))


@pytest.mark.parametrize("python", READABLE, ids=str)
def test_branch_is_refused(python):
    with pytest.raises(decompiling.UntranslatableError, match="branch"):
        decompiling.source_of(saved(python, "branch"))


@pytest.mark.parametrize("python", ROWS, ids=str)
@pytest.mark.parametrize("name", ["indexing", "calls", "statements"])
def test_only_this_pythons_bytecode_counts_as_its_own(python, name):
    assert (sys.version_info[:2] in saved(python, name).pythons()) == (
        python == sys.version_info[:2]
    )
