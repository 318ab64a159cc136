"""The everyday part of `pkg_resources`, on top of `importlib.metadata` and `packaging`."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import BinaryIO

from packaging.requirements import Requirement
from packaging.version import Version
from packaging.version import parse as parse_version

__all__ = [
    "Distribution",
    "DistributionNotFound",
    "ResolutionError",
    "VersionConflict",
    "declare_namespace",
    "get_distribution",
    "iter_entry_points",
    "parse_version",
    "require",
    "resource_exists",
    "resource_filename",
    "resource_isdir",
    "resource_listdir",
    "resource_stream",
    "resource_string",
    "working_set",
]


class ResolutionError(Exception):
    """A requirement is not met."""


class DistributionNotFound(ResolutionError):
    """No version is installed."""


class VersionConflict(ResolutionError):
    """Another version is installed."""


class Distribution:
    """An installed distribution."""

    def __init__(self, installed: metadata.Distribution) -> None:
        self.project_name = installed.name
        self.key = installed.name.lower().replace("_", "-")
        self.version = installed.version
        self.location = str(installed.locate_file(""))

    @property
    def parsed_version(self) -> Version:
        return parse_version(self.version)

    def __str__(self) -> str:
        return f"{self.project_name} {self.version}"


class _WorkingSet:
    def __iter__(self) -> Iterator[Distribution]:
        return map(Distribution, metadata.distributions())

    @property
    def by_key(self) -> dict[str, Distribution]:
        return {found.key: found for found in reversed(list(self))}


working_set = _WorkingSet()


def get_distribution(dist: str) -> Distribution:
    wanted = Requirement(dist)
    try:
        found = Distribution(metadata.distribution(wanted.name))
    except metadata.PackageNotFoundError:
        raise DistributionNotFound(f"The {dist!r} distribution was not found") from None
    if not wanted.specifier.contains(found.version, prereleases=True):
        raise VersionConflict(f"{found} is installed, but {dist} is required")
    return found


def require(*requirements: str | list[str]) -> list[Distribution]:
    groups = ([group] if isinstance(group, str) else group for group in requirements)
    return [get_distribution(requirement) for group in groups for requirement in group]


def iter_entry_points(group: str, name: str | None = None) -> Iterator[metadata.EntryPoint]:
    return (point for point in metadata.entry_points(group=group) if name in (None, point.name))


def declare_namespace(name: str) -> None:
    package = sys.modules[name]
    package.__path__ = pkgutil.extend_path(package.__path__, name)


def resource_filename(package: str, resource: str) -> str:
    module = importlib.import_module(package)
    file = getattr(module, "__file__", None)
    folder = os.path.dirname(file) if file else next(iter(module.__path__))
    return os.path.join(folder, *resource.split("/"))


def resource_exists(package: str, resource: str) -> bool:
    return os.path.exists(resource_filename(package, resource))


def resource_isdir(package: str, resource: str) -> bool:
    return os.path.isdir(resource_filename(package, resource))


def resource_listdir(package: str, resource: str) -> list[str]:
    return os.listdir(resource_filename(package, resource))


def resource_stream(package: str, resource: str) -> BinaryIO:
    return open(resource_filename(package, resource), "rb")


def resource_string(package: str, resource: str) -> bytes:
    return Path(resource_filename(package, resource)).read_bytes()
