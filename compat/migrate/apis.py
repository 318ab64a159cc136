"""Tells which api a file was written for, without loading TensorFlow."""

import functools
import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path

from compat._legacy.tables.verdicts import verdict
from compat.migrate import colab
from compat.migrate.findings import spelt
from compat.migrate.sources import Source
from compat.migrate.uses import Usage

# The generated packages that list today's public names, by the start of a verdict's target.
_LISTINGS = {
    "tensorflow:compat.v1.": "tensorflow._api.v2.compat.v1",
    "tensorflow:": "tensorflow._api.v2.compat.v2",
    "tf_keras.api._v1.keras:": "tf_keras.api._v1.keras",
    "tf_keras.api._v2.keras:": "tf_keras.api._v2.keras",
}
_LISTED = re.compile(r"^(?:from \S+ import (?:\w+ as )?)?(\w+)(?: *(?:#.*)?| = .*)$", re.M)
_V1 = "tensorflow.compat.v1."
_EAGER = ("tensorflow.GradientTape", "tensorflow.function", "tensorflow.compat.v2")
# Libraries that import the old TensorFlow themselves.
_OLD_LIBRARIES = (
    "adanet bert deepctr deepmatch mesh_tensorflow sonnet tensor2tensor tensorflow_addons "
    "tensorflow_gan tensorflow_hub tensorflow_probability tensorflow_ranking tensorlayer "
    "tensorpack tflearn"
)


@dataclass(frozen=True)
class Choice:
    """An api and why it fits. It is `firm` if the other one cannot run the file."""

    api: int
    reason: str
    firm: bool = False


def is_ours(name: str) -> bool:
    return f"{name}.".startswith("compat.v1.")


def is_old_library(name: str) -> bool:
    return name.partition(".")[0] in _OLD_LIBRARIES.split()


def choose(source: Source, usage: Usage) -> Choice | None:
    """Returns None where nothing in the file speaks for either api."""
    for api in usage.installs.values():
        return Choice(api, "it calls compat.install", firm=True)
    if any(is_ours(use.name) for use in usage.uses):
        return Choice(1, "it imports compat.v1", firm=True)
    for line in colab.lines_in(source):
        if line.api:
            return Choice(line.api, f"it has %tensorflow_version {line.api}", firm=True)
    names = list(dict.fromkeys(use.name for use in usage.uses if not use.branch))
    only = {api: [name for name in names if only_in(name) == api] for api in (1, 2)}
    if only[1] or only[2]:
        api = 2 if len(only[2]) > len(only[1]) else 1
        return Choice(api, f"it uses {spelt(only[api][0])}", firm=True)
    return _by_habits(names, usage)


def _by_habits(names: list[str], usage: Usage) -> Choice | None:
    last_words = {name.rpartition(".")[2] for name in names}
    if last_words & {"enable_eager_execution", "enable_v2_behavior"}:
        return None
    if last_words & {"disable_eager_execution", "disable_v2_behavior"}:
        return None
    if last_words & {"placeholder", "Session"} and "Graph" not in last_words:
        return Choice(1, "it builds in the default graph")
    if ".numpy" in usage.words:
        return Choice(2, "it calls .numpy(), so runs eagerly")
    for name in names:
        if name.startswith(_EAGER):
            return Choice(2, f"it uses {spelt(name)}")
    if any(use.name.startswith(_V1) and use.origin == "tensorflow" for use in usage.uses):
        return Choice(2, "it reaches old names through tf.compat.v1")
    return None


@functools.cache
def only_in(name: str) -> int | None:
    """Returns the api that has a public name, if the other plainly lacks it."""
    if not name.startswith(("tensorflow.", "keras.")) or name.startswith("tensorflow.python"):
        return None
    if f"{name}.".startswith("tensorflow.contrib."):
        return 1
    return {(True, False): 1, (False, True): 2}.get((_has(name, 1), _has(name, 2)))


def _has(name: str, api: int) -> bool:
    found = verdict(name, api)
    if found.status != "left":
        return found.status == "provided"
    return name.startswith("keras.") or any(map(_may_exist, found.targets))


def _may_exist(target: str) -> bool:
    start = next((start for start in _LISTINGS if target.startswith(start)), None)
    if start is None:
        return True
    top, *inner = _LISTINGS[start].split(".")
    spec = importlib.util.find_spec(top)
    if spec is None or spec.origin is None:
        return True
    folder = Path(spec.origin).parent.joinpath(*inner)
    for part in target.removeprefix(start).split("."):
        listed = _listed(folder)
        if listed is None or part.startswith("_"):
            return True
        if part not in listed:
            return False
        folder /= part
    return True


@functools.cache
def _listed(folder: Path) -> frozenset[str] | None:
    # On a file system that ignores case, `Variable` must not lead into a folder.
    if not (folder / "__init__.py").is_file() or not folder.name.islower():
        return None
    return frozenset(_LISTED.findall((folder / "__init__.py").read_text(encoding="utf-8")))
