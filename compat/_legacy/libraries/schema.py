"""The row that the tables of libraries are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from compat._legacy.tables.schema import Row

SHIMS = f"{__package__}.shims"


@dataclass(frozen=True)
class Keywords:
    """For `Change.wrap`: a function whose parameters have changed.

    Attributes:
        renamed: Today's keyword for each old one.
        dropped: Spaced keywords that are gone, and had no effect on the result.
        positional: The spaced names of the old positional parameters, after the first `kept`.
        kept: How many arguments stay positional, `self` included.
    """

    renamed: Mapping[str, str] = field(default_factory=dict)
    dropped: str = ""
    positional: str = ""
    kept: int = 0


@dataclass(frozen=True)
class Change:
    """What legacy code sees differently in a module or class that still exists.

    Attributes:
        owner: `module` or `module:Class`. The row waits until the module is imported.
        add: Names that it has lost. One that it still has is left alone.
        wrap: For a function, a shim that is called with today's function and then the arguments.
        then: A function to call with the owner, for a setting that the whole process shares.
    """

    owner: str
    add: Mapping[str, Row] = field(default_factory=dict)
    wrap: Mapping[str, str | Keywords] = field(default_factory=dict)
    then: str = ""


def written(file: str, names: str) -> dict[str, str]:
    """Returns a row for each of the spaced `names`, all found in the shim `file`."""
    return {name: f"{SHIMS}.{file}:{name}" for name in names.split()}


def through(shim: str, names: str) -> dict[str, str]:
    """Returns the same shim, given as `file:function`, for each of the spaced `names`."""
    return dict.fromkeys(names.split(), f"{SHIMS}.{shim}")
