"""Reads a code object that any Python from 2.7 on marshalled. `marshal` reads only its own."""

import dis
import io
import struct
import sys
from dataclasses import dataclass
from typing import Any

# The fields of a code object, by the first Python to write them so. `#` marks a plain integer.
_TAIL = "code consts names varnames freevars cellvars filename name #line lines"
_LAYOUTS = {
    (3, 11): "#argcount #posonly #kwonly #stack #flags code consts names varnames kinds filename "
    "name qualname #line lines handlers",
    (3, 8): f"#argcount #posonly #kwonly #locals #stack #flags {_TAIL}",
    (3, 0): f"#argcount #kwonly #locals #stack #flags {_TAIL}",
    (2, 7): f"#argcount #locals #stack #flags {_TAIL}",
}
_SINGLETONS = {"N": None, "F": False, "T": True, ".": ...}
_NUMBERS = {"i": "<i", "I": "<q", "g": "<d"}
# The empty words after an opcode in Python 3.11, for those where 3.12 has another number of them.
_CACHES_OF_3_11 = {25: 4, 93: 0, 106: 4, 107: 2, 116: 5, 171: 4}
_RESUME_OF_3_11, _RETURN_CONST, _BINARY_SLICE = 151, 121, 26


@dataclass(frozen=True)
class Code:
    """A code object's fields, and the first Python that laid them out so."""

    layout: tuple[int, int]
    fields: dict[str, Any]

    def pythons(self) -> set[tuple[int, int]]:
        """Returns the versions of Python that would have compiled the source to this."""
        code, lines = self.fields["code"], self.fields["lines"]
        if self.layout == (3, 0):  # Since 3.6 a last `return` is followed by an argument.
            return {(3, 6), (3, 7)} if code[-1] == 0 else {(3, 5)}
        if self.layout == (3, 8):  # The line table of 3.10 covers the last instruction too.
            return {(3, 10)} if sum(lines[::2]) == len(code) else {(3, 8), (3, 9)}
        if self.layout == (2, 7):
            return {self.layout}
        opcodes = code[::2]
        if _RESUME_OF_3_11 not in opcodes:
            is_ours = sys.version_info >= (3, 13) and dis.opmap["RESUME"] in opcodes
            return {sys.version_info[:2]} if is_ours else set()
        for at, opcode in enumerate(opcodes):
            if opcode in _CACHES_OF_3_11:
                rest = opcodes[at + 1 :]
                caches = len(rest) - len(rest.lstrip(b"\0"))
                return {(3, 11) if caches == _CACHES_OF_3_11[opcode] else (3, 12)}
        return {(3, 12)} if {_RETURN_CONST, _BINARY_SLICE} & set(opcodes) else {(3, 11), (3, 12)}


class _Reader:
    def __init__(self, data: bytes, layout: tuple[int, int]) -> None:
        self.stream, self._layout = io.BytesIO(data), layout
        self._shared: list[object] = []

    def _number(self, form: str = "<i") -> Any:
        return struct.unpack(form, self.stream.read(struct.calcsize(form)))[0]

    def value(self) -> Any:
        byte = self._number("B")
        kind, slot = chr(byte & 0x7F), len(self._shared)
        is_shared = byte & 0x80 or (kind == "t" and self._layout == (2, 7))
        if is_shared:
            self._shared.append(None)
        value = self._of_kind(kind)
        if is_shared:
            self._shared[slot] = value
        return value

    def _of_kind(self, kind: str) -> object:
        if kind in _SINGLETONS:
            return _SINGLETONS[kind]
        if kind in _NUMBERS:
            return self._number(_NUMBERS[kind])
        if kind == "y":
            return complex(self._number("<d"), self._number("<d"))
        if kind == "c":
            names = _LAYOUTS[self._layout].split()
            fields = {x.strip("#"): self._number() if "#" in x else self.value() for x in names}
            return Code(self._layout, fields)
        size = self._number("B" if kind in ")zZ" else "<i")
        if kind in "rR":
            return self._shared[size]
        if kind in "()>":
            return (frozenset if kind == ">" else tuple)(self.value() for _ in range(size))
        if kind == "l":
            digits = sum(self._number("<H") << 15 * place for place in range(abs(size)))
            return digits if size > 0 else -digits
        if kind == "s" or (kind == "t" and self._layout == (2, 7)):
            return self.stream.read(size)
        if kind in "tuaAzZ":
            return self.stream.read(size).decode(errors="surrogatepass")
        raise ValueError(f"unknown type {kind!r}")


def read(data: bytes) -> Code | None:
    """Returns the code object in `data`, or None if no known layout accounts for every byte."""
    for layout in _LAYOUTS:
        reader = _Reader(data, layout)
        try:
            code = reader.value()
        except (ValueError, IndexError, struct.error):
            continue
        is_code = isinstance(code, Code) and isinstance(code.fields["code"], bytes)
        if is_code and not reader.stream.read(1):
            return code
    return None
