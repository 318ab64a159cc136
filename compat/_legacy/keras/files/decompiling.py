"""Turns the straight-line bytecode of Python 2.7 to 3.11 back into source."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from compat._legacy.keras.files.marshalled import Code

_UNARY = {10: "+", 11: "-", 12: "not ", 15: "~"}
_BINARY = {
    **{16: "@", 19: "**", 20: "*", 22: "%", 23: "+", 24: "-", 26: "//", 27: "/"},
    **{62: "<<", 63: ">>", 64: "&", 65: "^", 66: "|"},
    **{17: "@", 28: "//", 29: "/", 55: "+", 56: "-", 57: "*", 59: "%", 67: "**"},  # In place.
}
_BINARY_OF_3_11 = ("+", "&", "//", "<<", "@", "*", "%", "|", "**", ">>", "-", "/", "^")
_COMPARISONS = ("<", "<=", "==", "!=", ">", ">=", "in", "not in", "is", "is not")
_DIVIDE_OF_2 = "(lambda a, b: a // b if type(a) is type(b) is int else a / b)"
_NAMES = {
    **{1: "pop", 2: "swap", 4: "duplicate", 9: "skip", 25: "index", 83: "return", 92: "unpack"},
    **{100: "constant", 102: "tuple", 103: "list", 106: "attribute", 107: "compare", 108: "import"},
    **{109: "import_from", 116: "global", 124: "local", 125: "store", 131: "call", 133: "slice"},
    **{136: "free", 141: "call_with_keywords", 156: "dict", 160: "attribute", 161: "call"},
    162: "extend",
}
_NAMES_OF_2 = {**_NAMES, 21: "divide", 58: "divide", **dict.fromkeys(range(30, 34), "slice_of_2")}
_NAMES_OF_3_11 = {
    **_NAMES,
    **dict.fromkeys((0, 2, 149, 151, 166), "skip"),
    **{122: "binary", 136: "", 137: "local", 171: "call", 172: "keywords"},
}
_STARRED = 0x0C  # The flags of a function with `*args` or `**kwargs`.


class UntranslatableError(ValueError):
    """The function is more than a straight line of expressions."""


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"({''.join(f'{_literal(item)}, ' for item in value)})"
    if isinstance(value, Code):
        raise UntranslatableError("it holds a comprehension or another function")
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return f"({value!r})"


def _text(value: object) -> Any:
    """Decodes Python 2's strings."""
    if isinstance(value, tuple):
        return tuple(map(_text, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


class _Translation:
    """Runs the instructions on a stack of expressions."""

    def __init__(self, code: Code, python: tuple[int, int]) -> None:
        self._python, self._bytes = python, code.fields["code"]
        fields = {k: _text(v) if python < (3, 0) else v for k, v in code.fields.items()}
        self._constants, self._names = fields["consts"], fields["names"]
        self._locals: list[str] = list(fields["varnames"])
        self.free = [x for x, kind in zip(self._locals, fields.get("kinds", b"")) if kind & 0x80]
        self.free += fields.get("freevars", ())
        self.parameters = self._locals[: fields["argcount"]]
        if fields["flags"] & _STARRED or fields.get("kwonly") or fields.get("cellvars"):
            raise UntranslatableError("it has starred parameters or an inner function")
        self.lines: list[str] = []
        self._stack: list[str] = []
        self._keywords: tuple[str, ...] = ()
        self._last_constant: tuple[str, ...] = ()
        self._fresh = (f"_value_{number}" for number in itertools.count())

    def _instructions(self) -> Iterator[tuple[int, int]]:
        data, high = iter(self._bytes), 0
        for opcode in data:
            if self._python < (3, 6):
                yield opcode, next(data) + 256 * next(data) if opcode >= 90 else 0
            elif opcode == 144:
                high = (high | next(data)) << 8
            else:
                yield opcode, high | next(data)
                high = 0

    def _take(self, count: int) -> list[str]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _named(self, expression: str) -> str:
        name = next(self._fresh)
        self.lines.append(f"{name} = {expression}")
        return name

    def run(self) -> None:
        names = {(2, 7): _NAMES_OF_2, (3, 11): _NAMES_OF_3_11}.get(self._python, _NAMES)
        for opcode, argument in self._instructions():
            name = names.get(opcode, "")
            if name == "return":
                self.lines.append(f"return {self._stack.pop()}")
                return
            if opcode in _UNARY:
                self._stack.append(f"({_UNARY[opcode]}{self._stack.pop()})")
            elif opcode in _BINARY:
                self._stack.append(self._infix(_BINARY[opcode]))
            else:
                self._stack.extend(self._step(name, opcode, argument))
        raise UntranslatableError("it does not return")

    def _infix(self, symbol: str) -> str:
        return "({} {symbol} {})".format(*self._take(2), symbol=symbol)

    def _call(self, count: int, keywords: tuple[str, ...]) -> str:
        function, *values = self._take(count + 1)
        labels = [""] * (count - len(keywords)) + [f"{keyword}=" for keyword in keywords]
        return f"{function}({', '.join(map(str.__add__, labels, values))})"

    def _step(self, name: str, opcode: int, argument: int) -> list[str]:
        """Takes an instruction's operands off the stack, and returns what it puts there."""
        match name:
            case "skip":
                return []
            case "pop":
                self.lines.append(self._stack.pop())
                return []
            case "swap":
                return self._take(2)[::-1]
            case "duplicate":
                return [self._named(self._stack.pop())] * 2
            case "constant":
                self._last_constant = self._constants[argument]
                return [_literal(self._last_constant)]
            case "local":
                return [self._locals[argument]]
            case "free":
                return [self.free[argument]]
            case "global":
                return [self._names[argument >> 1 if self._python == (3, 11) else argument]]
            case "store":  # Under a new name, since the stack may still hold the old value.
                self._locals[argument] = self._named(self._stack.pop())
                return []
            case "unpack":
                targets = list(itertools.islice(self._fresh, argument))
                self.lines.append(f"[{', '.join(targets)}] = {self._stack.pop()}")
                return targets[::-1]
            case "attribute":
                return [f"{self._stack.pop()}.{self._names[argument]}"]
            case "import":
                _, members = self._take(2)
                module = self._names[argument]
                return [self._named(f"__import__({module!r}, globals(), None, {members})")]
            case "import_from":
                return [f"{self._stack[-1]}.{self._names[argument]}"]
            case "index":
                return ["{}[{}]".format(*self._take(2))]
            case "slice":
                return [f"slice({', '.join(self._take(argument))})"]
            case "slice_of_2":
                stop = self._stack.pop() if opcode in (32, 33) else ""
                start = self._stack.pop() if opcode in (31, 33) else ""
                return [f"{self._stack.pop()}[{start}:{stop}]"]
            case "tuple":
                return [f"({''.join(f'{item}, ' for item in self._take(argument))})"]
            case "list":
                return [f"[{', '.join(self._take(argument))}]"]
            case "extend":
                return ["[*{}, *{}]".format(*self._take(2))]
            case "dict":
                *values, keys = self._take(argument + 1)
                return [f"dict(zip({keys}, [{', '.join(values)}]))"]
            case "binary":
                return [self._infix(_BINARY_OF_3_11[argument % len(_BINARY_OF_3_11)])]
            case "compare":
                return [self._infix(_COMPARISONS[argument])]
            case "divide":
                return [f"{_DIVIDE_OF_2}({', '.join(self._take(2))})"]
            case "keywords":
                self._keywords = self._constants[argument]
                return []
            case "call" if self._python < (3, 6):
                pairs = self._take(argument // 256 * 2)
                self._stack.append(
                    f"**dict(zip([{', '.join(pairs[::2])}], [{', '.join(pairs[1::2])}]))"
                )
                return [self._call(argument % 256 + 1, ())]
            case "call":
                keywords, self._keywords = self._keywords, ()
                return [self._call(argument, keywords)]
            case "call_with_keywords" if self._python >= (3, 6):
                self._stack.pop()
                return [self._call(argument, self._last_constant)]
        raise UntranslatableError("it has a branch, a loop or another statement")


def source_of(code: Code) -> str:
    """Returns source that defines `make`, which takes the closure and returns the function.

    Raises:
        UntranslatableError: With the reason, as a clause.
    """
    python = min(code.pythons(), default=None)
    if python is None or python > (3, 11):
        raise UntranslatableError("that Python is later than 3.11")
    translation = _Translation(code, python)
    translation.run()
    return "\n".join(
        [
            f"def make({', '.join(translation.free)}):",
            f"  def function({', '.join(translation.parameters)}):",
            *(f"    {line}" for line in translation.lines),
            "  return function",
        ]
    )
