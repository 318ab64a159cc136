"""Reads a project's files together, since they share aliases and an api."""

import gc
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from compat.migrate import apis, sources
from compat.migrate.findings import Finding
from compat.migrate.sources import Source
from compat.migrate.uses import Usage, Use, usage

# Packages whose names depend on the api.
LEGACY = ("keras", "tensorflow", "tensorflow_estimator", "tf_keras", "tf_slim")


@dataclass
class File:
    """A source file with its uses, and the api that fits it if it uses TensorFlow."""

    source: Source
    usage: Usage
    choice: apis.Choice | None = None

    def finding(self, use: Use, message: str) -> Finding:
        return Finding(str(self.source.path), use.cell, use.line, "name", message, use.name)


def package(name: str) -> str:
    return name.partition(".")[0]


def load(paths: Iterable[str], api: int | None = None) -> list[File]:
    """Reads everything at `paths`. Without `api`, each file's own names choose one."""
    files = _read(sources.find(paths))
    _follow_local_imports(files)
    legacy = [file for file in files if any(map(_is_legacy, file.usage.uses))]
    for file in legacy:
        asked = apis.Choice(api, "it was asked for", firm=True) if api else None
        file.choice = asked or apis.choose(file.source, file.usage)
    choices = [file.choice for file in legacy if file.choice]
    firm = Counter(choice.api for choice in choices if choice.firm)
    votes = firm or Counter(choice.api for choice in choices)
    common = apis.Choice(2 if votes[2] > votes[1] else 1, "the other files use it")
    if not votes:
        common = apis.Choice(1, "the names fit either api, and 1 is the default")
    for file in legacy:
        # A program's own hints count; a module must follow the programs that import it.
        if not file.choice or (not file.choice.firm and _is_imported(file, files)):
            file.choice = file.choice if file.choice and file.choice.api == common.api else common
    return files


def _read(paths: list[Path]) -> list[File]:
    # The collector would go through every tree so far again and again.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return [File(source, usage(source.pieces)) for source in map(sources.read, paths)]
    finally:
        if collecting:
            gc.enable()


def _is_legacy(use: Use) -> bool:
    return package(use.name) in LEGACY or apis.is_ours(use.name) or apis.is_old_library(use.name)


def _module_name(file: File) -> str:
    path = file.source.path
    return path.absolute().parent.name if path.stem == "__init__" else path.stem


def module_names(files: list[File]) -> set[str]:
    """Returns the names under which the project's own modules may hide installed ones."""
    packages = {file.source.path.parent for file in files if file.source.path.stem == "__init__"}
    return {
        _module_name(file)
        for file in files
        if file.source.path.stem == "__init__" or file.source.path.parent not in packages
    }


def _is_imported(file: File, files: list[File]) -> bool:
    name = _module_name(file)
    return any(name in other.usage.imported_words for other in files if other is not file)


def _follow_local_imports(files: list[File]) -> None:
    """Resolves `from common import tf`, `common.tf` and `from common import *`."""
    offered = {
        (_module_name(file), word): name
        for file in files
        for word, name in file.usage.aliases.items()
        if package(name) in LEGACY or apis.is_ours(name)
    }

    def followed(use: Use) -> Use:
        if package(use.name) in (*LEGACY, "numpy") or use.imported:
            return use
        parts = use.name.split(".")
        for index in range(1, len(parts) - 1):
            for module in parts[index - 1].split("|"):  # Any of the star imports.
                if origin := offered.get((module, parts[index])):
                    return use._replace(name=".".join([origin, *parts[index + 1 :]]), origin=origin)
        return use

    for file in files:
        file.usage.uses = [followed(use) for use in file.usage.uses]


def hidden_compat(file: File) -> Finding | None:
    """Finds a top-level `compat` of the project's own, beside a file that uses TensorFlow."""
    folder = file.source.path.parent
    if file.choice is None or os.path.exists(folder / "__init__.py"):
        return None
    for own in (folder / "compat.py", folder / "compat" / "__init__.py"):
        if os.path.exists(own) and not os.path.exists(own.parent / "_legacy" / "tables"):
            message = "Its name collides with tf-compat's package, `compat`. Rename it."
            return Finding(str(own), 0, 0, "source", message)
    return None
