"""The version classes of `distutils`."""

import functools
import re

from packaging.version import Version


@functools.total_ordering
class LooseVersion:
    """Orders any text by its runs of digits and of letters."""

    def __init__(self, vstring: str) -> None:
        self.vstring = vstring
        parts = re.findall(r"\d+|[a-z]+|[^\da-z.]+", vstring)
        self.version: list[int | str] | tuple[int, ...]
        self.version = [int(part) if part.isdigit() else part for part in parts]

    def _key(self) -> tuple[object, ...]:
        return tuple((isinstance(part, int), part) for part in self.version)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str | LooseVersion):
            return NotImplemented
        return self._key() == type(self)(str(other))._key()

    def __lt__(self, other: object) -> bool:
        if not isinstance(other, str | LooseVersion):
            return NotImplemented
        return self._key() < type(self)(str(other))._key()

    def __str__(self) -> str:
        return self.vstring

    def __repr__(self) -> str:
        return f"{type(self).__name__} ({self.vstring!r})"


class StrictVersion(LooseVersion):
    """Orders release numbers, with `1.2` equal to `1.2.0` and `1.2b1` before both."""

    def __init__(self, vstring: str) -> None:
        self.vstring = vstring
        self._parsed = Version(vstring)
        self.version = (*self._parsed.release, 0, 0)[:3]

    def _key(self) -> tuple[object, ...]:
        return (self._parsed,)
