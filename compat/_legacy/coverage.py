"""Prints `docs/contrib.md` from the tables: `python -m compat._legacy.coverage`."""

import collections
from collections.abc import Iterable, Iterator

from compat._legacy import tables
from compat._legacy.tables import verdicts
from compat._legacy.tables.schema import Legacy, Module

_CONTRIB = "tensorflow.contrib"
_HOMES = {
    "compat": "Written for tf-compat",
    "tensorboard": "From TensorBoard",
    "tensorflow": "From TensorFlow",
    "tf_keras": "From tf-keras",
    "tf_slim": "From tf-slim",
}
_INTRODUCTION = """\
# `tf.contrib` coverage

Generated from the tables in `compat/_legacy/tables/` by `python -m compat._legacy.coverage`.

These names exist under api 1 (see [Running old code](running.md)). Any other name raises an error \
with the way out, and `hasattr` is false for it. Variables have the names that they had, so old \
checkpoints load. The commoner old file paths, such as `tensorflow.contrib.slim.python.slim.nets`, \
import too.
"""


def _names_of(module: Module) -> Iterator[str]:
    yield from module.names
    for source in module.sources:
        if isinstance(source, Legacy):
            yield from _names_of(tables.modules().get(source.path, Module()))
        elif source.startswith("compat."):
            yield from verdicts.exported(source)


def _spelt(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def _sorted_out(path: str) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Returns a module's provided names by their home, and its refused names by their advice."""
    provided, refused = collections.defaultdict(list), collections.defaultdict(list)
    for name in sorted({n for n in _names_of(tables.modules()[path]) if not n.startswith("_")}):
        found = verdicts.verdict(f"{path}.{name}", api=1)
        if found.status == "refused":
            refused[found.advice].append(name)
        else:
            package = [*found.targets, "tensorflow"][0].replace(":", ".").partition(".")[0]
            provided[_HOMES.get(package, f"From `{package}`")].append(name)
    return provided, refused


def _refusals(refused: dict[str, list[str]]) -> list[str]:
    lines = [f"| {_spelt(names)} | {advice} |" for advice, names in refused.items()]
    return ["| Not provided | Way out |", "|---|---|", *lines, ""] if lines else []


def _is_namespace(path: str, module: Module) -> bool:
    """Tells a public namespace from an old file that repeats one."""
    repeats = any(isinstance(s, Legacy) and s.path.startswith(_CONTRIB) for s in module.sources)
    own = bool(module.names) or (bool(module.sources) and not repeats)
    return own and path.startswith(f"{_CONTRIB}.") and not {"api", "python"} & {*path.split(".")}


def page() -> str:
    summary = ["| Namespace | Provided | Refused by name |", "|---|---|---|"]
    sections = []
    for path, module in sorted(tables.modules().items()):
        if not _is_namespace(path, module):
            continue
        provided, refused = _sorted_out(path)
        title = f"`tf{path.removeprefix('tensorflow')}`"
        counts = [sum(map(len, group.values())) for group in (provided, refused)]
        summary.append(f"| {title} | {counts[0]} | {counts[1]} |")
        sections += [f"## {title}", ""]
        for home, names in sorted(provided.items()):
            sections += [f"{home}: {_spelt(names)}.", ""]
        sections += _refusals(refused)
    absent = ["## Namespaces that are absent", "", *_refusals(_sorted_out(_CONTRIB)[1])]
    return "\n".join([_INTRODUCTION, *summary, "", *sections, *absent])


if __name__ == "__main__":
    print(page(), end="")
