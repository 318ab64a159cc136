"""The rows that tables are made of.

A plain string, `"module"` or `"module:attribute.path"`, names an object of today's TensorFlow, of
a library or of this package. It is imported when the old name is first used.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Legacy:
    """Another old name, by its full path, such as `tensorflow.compat.v1.estimator.ModeKeys`."""

    path: str


@dataclass(frozen=True)
class Value:
    """A constant."""

    value: object


@dataclass(frozen=True)
class Adapted:
    """A function whose parameters have changed.

    Attributes:
        target: Today's function.
        renamed: Today's keyword for each old one.
        name_position: Where `name` used to stand, counting from 1, if it has moved.
    """

    target: str
    renamed: Mapping[str, str] = field(default_factory=dict)
    name_position: int | None = None


@dataclass(frozen=True)
class Missing:
    """A name that we do not provide, with the way out as a full sentence."""

    advice: str

    def message(self, path: str) -> str:
        return f"tf-compat does not provide {path}. {self.advice}"


Row = str | Legacy | Value | Adapted | Missing


@dataclass(frozen=True)
class Module:
    """An old module. A name is sought in `names`, among declared submodules, then in `sources`.

    Attributes:
        sources: Modules whose names it offers; for one of ours, those in `__all__`.
        names: Single names.
        advice: The way out for any name that is found nowhere.
        shadow: Whether TensorFlow still has a module at this path, and keeps it for itself. Only
            api 1's legacy code then gets this one.
    """

    sources: tuple[str | Legacy, ...] = ()
    names: Mapping[str, Row] = field(default_factory=dict)
    advice: str = ""
    shadow: bool = False


@dataclass(frozen=True)
class Without:
    """For `Patch.wrap`: positional arguments skip these parameters, which were added later."""

    added: str


@dataclass(frozen=True)
class Patch:
    """Changes to a module or class that still exists, which every importer sees.

    Attributes:
        owner: The module or class. The patch waits until the part before `:` is imported.
        add: Names that it has lost.
        wrap: For a name that it has, a function from today's object to the replacement.
        api: 1 for a patch that belongs to TensorFlow 1 behaviour alone.
    """

    owner: str
    add: Mapping[str, Row] = field(default_factory=dict)
    wrap: Mapping[str, str | Without] = field(default_factory=dict)
    api: int | None = None


def rows(home: str, names: str) -> dict[str, Row]:
    """Returns a row for each of the spaced `names`, all found in `home` under the same name."""
    return {name: f"{home}{'.' if ':' in home else ':'}{name}" for name in names.split()}


def same_as(path: str, names: str) -> dict[str, Row]:
    """Returns a row for each of the spaced `names`, as the old module at `path` has it."""
    return {name: Legacy(f"{path}.{name}") for name in names.split()}


def refused(advice: str, names: str) -> dict[str, Row]:
    """Returns the same refusal for each of the spaced `names`."""
    return dict.fromkeys(names.split(), Missing(advice))
