"""Every name of `tf.estimator` in 1.15 and 2.15 exists here, with the parameters that it had."""

import csv
import functools
import inspect
from pathlib import Path

import pytest

from compat import estimator
from compat.estimator import v1

with Path(__file__).with_name("estimator-api.tsv").open(encoding="utf-8") as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))

# One class serves 1.15 and 2.15's `compat.v1`, and where their orders clash it has that of 1.15.
REORDERED = {("2_15_v1", "tf.estimator.DNNLinearCombinedEstimator")}


def recorded_parameters(row, version):
    text = row["parameters"] or ""
    for variant in text.split(" | ") if ": " in text else ():
        versions, names = variant.split(":")
        if version in versions.split("+"):
            text = names.strip()
    return [name for name in text.split(",") if name]


def positional_parameters(target):
    marks = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        marks.get(parameter.kind, "") + name
        for name, parameter in inspect.signature(target).parameters.items()
        if name != "self" and parameter.kind is not parameter.KEYWORD_ONLY
    ]


@pytest.mark.parametrize(
    ("version", "namespace"), [("1_15", v1), ("2_15_v2", estimator), ("2_15_v1", v1)]
)
def test_every_name_has_its_parameters(version, namespace):
    faults = []
    for row in (row for row in ROWS if row[f"in_{version}"] == "1"):
        name = row["name"]
        try:
            target = functools.reduce(getattr, name.split(".")[2:], namespace)
        except AttributeError:
            faults.append(f"{name} is missing")
            continue
        want = recorded_parameters(row, version)
        if want in ([], ["*args", "**kwargs"]) and not inspect.isfunction(target):
            continue
        if not want and name.endswith(".export_savedmodel"):  # 2.15 hid it; here it works.
            continue
        got = positional_parameters(target)
        if version == "1_15":  # 2.15 added some at the end.
            got = got[: len(want)]
        if (version, name) in REORDERED:
            want, got = sorted(want), sorted(got)
        if got != want:
            faults.append(f"{name} takes {got}, not {want}")
    assert faults == []
