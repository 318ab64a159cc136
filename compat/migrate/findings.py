"""What the tools have to say about a place in a file, and about how they were called."""

from dataclasses import dataclass
from typing import Literal


class UsageError(ValueError):
    """The command cannot do its work at all, which is exit status 2."""


@dataclass(frozen=True, order=True)
class Finding:
    """Something that will not work.

    Attributes:
        cell: In a notebook, the cell's place among all cells, from 1; otherwise 0.
        line: From 1, within the file or the cell; 0 for the file as a whole.
        kind: `name` for a name that is lacking, `unreadable` for source that could not be
            examined, `source` for anything else.
        name: The full dotted name, where one is concerned.
    """

    path: str
    cell: int
    line: int
    kind: Literal["name", "source", "unreadable"]
    message: str
    name: str = ""

    def __str__(self) -> str:
        place = [self.path, self.cell and f"cell {self.cell}", self.line]
        subject = f"{spelt(self.name)}: " if self.name else ""
        return f"{':'.join(str(part) for part in place if part)}: {subject}{self.message}"


def spelt(name: str) -> str:
    """Returns a full name the way that programs write it."""
    is_public = name.startswith("tensorflow.") and not name.startswith("tensorflow.python")
    return f"tf{name.removeprefix('tensorflow')}" if is_public else name


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
