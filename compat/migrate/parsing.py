"""Parses a file or a notebook cell, leaving every statement on its own line and column."""

import ast
import re
import warnings
from dataclasses import dataclass, field

MAX_MAGIC_LINES = 500

_TOO_DEEP = "It is nested more deeply than Python's parser allows. Split the expression or block."
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_MAGIC = re.compile(
    r"""\s*(
        [%!?] | [\w.*]+\?\??\s*$ | [\w\s,.()]+=\s*[%!]
        | (cat|cd|conda|cp|env|ls|matplotlib|mkdir|mv|pip|pwd|rm|run)\s+[^=(\s]
    )""",
    re.VERBOSE,
)
_TIMED = re.compile(r"(\s*)%time(?:it)?\s(?=\s*[^-\s])")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_PYTHON_CELLS = {"capture", "debug", "prun", "python", "python3", "time", "timeit"}
_PYTHON_2 = re.compile(
    r"""\b(print|exec)\s+[^\s(=.,)] | \bexcept\s+[^:]+,\s*\w+\s*: | \braise\s+[\w.]+\s*, | <> | `
    | \b(\d+L|0\d+)\b | \bur["'] | \blambda\s*\(""",
    re.VERBOSE,
)


class Unreadable(Exception):
    """Source that cannot be examined, with the cause and the way out."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Code:
    """A file's or a cell's text and syntax tree. `magics` are the lines that only IPython runs."""

    cell: int
    text: str
    tree: ast.Module
    magics: list[int] = field(default_factory=list)


def split_lines(text: str) -> list[str]:
    """Splits where Python's parser does, which `str.splitlines` does not, and keeps the ends."""
    return _LINE.findall(text)


def parse(text: str, cell: int = 0) -> Code:
    """Raises `Unreadable`. A cell in another language, such as `%%bash`, has no statements."""
    if cell and (magic := _CELL_MAGIC.match(text)) and magic[1] not in _PYTHON_CELLS:
        return Code(cell, text, ast.Module([], []))
    if "\0" in text:
        raise Unreadable("It holds null bytes, so it is not Python source. Save it as UTF-8.")
    written = [line.rstrip("\r\n") for line in split_lines(text)]
    lines = list(written)
    magics: list[int] = []
    first = next((line for line in lines if line.strip() and line.lstrip()[0] != "#"), "")
    indented = bool(cell) and first[:1].isspace()  # IPython accepts that.
    # Only the parser knows whether a line that starts with `%` continues an expression.
    while True:
        try:
            return Code(cell, text, _tree(lines, indented), sorted(set(magics)))
        except SyntaxError as error:
            index = min(max((error.lineno or 1) - indented, 1), len(lines)) - 1
            if len(magics) >= MAX_MAGIC_LINES:
                raise Unreadable(
                    f"It has over {MAX_MAGIC_LINES} IPython lines. Split it."
                ) from None
            if not (_MAGIC.match(written[index]) and _mask(lines, index, written[index])):
                raise _explained(error, written[index], index + 1) from None
            magics.append(index + 1)
        except (RecursionError, MemoryError):
            raise Unreadable(_TOO_DEEP) from None


def _tree(lines: list[str], indented: bool) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Old code is full of invalid escape sequences.
        tree = ast.parse("\n".join(["if 1:"] * indented + lines) + "\n")
    return ast.increment_lineno(tree, -1) if indented else tree


def _mask(lines: list[str], index: int, written: str) -> bool:
    """Puts Python in the place of a magic, and says whether that changed anything."""
    before = lines[index]
    if before == written and (timed := _TIMED.match(written)):
        lines[index] = f"{timed[1]}0;".ljust(timed.end()) + written[timed.end() :]
        return True
    lines[index] = written[: len(written) - len(written.lstrip())] + "pass"
    following, last = index + 1, before
    while last.endswith("\\") and following < len(lines):
        last, lines[following] = lines[following], ""
        following += 1
    return lines[index] != before


def _explained(error: SyntaxError, line: str, number: int) -> Unreadable:
    cause = error.msg.rstrip("?.")
    if cause.startswith("too many"):
        return Unreadable(_TOO_DEEP, number)
    if isinstance(error, TabError) or _PYTHON_2.search(line):
        advice = "Convert it to Python 3 first, for example with 2to3."
        return Unreadable(f"It looks like Python 2 ({cause}). {advice}", number)
    return Unreadable(f"It is not valid Python 3: {cause}.", number)
