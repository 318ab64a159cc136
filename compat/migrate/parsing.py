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
        [%!?/,;] | [\w.*\[\]'"]+\?\??\s*$ | [^#]+?=\s*[%!]
        | (alias|autoreload|cat|cd|clear|conda|config|cp|env|history|less|ll|load|load_ext|ls|man
          |matplotlib|mkdir|more|mv|pip|pwd|pylab|reload_ext|reset|rm|rmdir|run|set_env|store
          |tensorboard|time|timeit|who|whos)\s+[^=(\s]
    )""",
    re.VERBOSE,
)
_TIMED = re.compile(r"(\s*)%(?:time|timeit|prun)(?:\s+-[nrpls]\s*\w+|\s+-[cqot])*\s(?=\s*[^-\s])")
_PROMPT = re.compile(r">>>( |$)|\.\.\.( |$)|In \[\d+\]: | +\.\.\.+:( |$)")
_CELL_MAGIC = re.compile(r"\s*%%(\w+|!)(.*)")
_PYTHON_CELLS = {"capture", "debug", "prun", "time", "timeit"}
_PYTHON = re.compile(r"(script\s+(\S*/)?)?(python[\d.]*|pypy)\b.*")
_WRITES_PYTHON = re.compile(
    r"""(?:writefile|file)\s+(?:-\S+\s+)*["']?(.+\.pyw?)["']?\s*(-\S+\s*)*"""
)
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
    """A file's or a cell's text and syntax tree.

    Attributes:
        magics: The lines that only IPython runs.
        program: For a cell that is no part of the notebook's own program, the one it belongs to.
    """

    cell: int
    text: str
    tree: ast.Module
    magics: list[int] = field(default_factory=list)
    program: str = ""


def split_lines(text: str) -> list[str]:
    """Splits where Python's parser does, which `str.splitlines` does not, and keeps the ends."""
    return _LINE.findall(text)


def parse(text: str, cell: int = 0) -> Code:
    """Raises `Unreadable`. A cell in another language, such as `%%bash`, has no statements."""
    if "\0" in text:
        raise Unreadable("It holds null bytes, so it is not Python source. Save it as UTF-8.")
    written = [line.rstrip("\r\n") for line in split_lines(text)]
    program = _without_cell_syntax(written, cell) if cell else ""
    if program is None:
        return Code(cell, text, ast.Module([], []))
    lines = list(written)
    magics: list[int] = []
    first = next((line for line in lines if line.strip() and line.lstrip()[0] != "#"), "")
    indented = bool(cell) and first[:1].isspace()  # IPython accepts that.
    # Only the parser knows whether a line that starts with `%` continues an expression.
    while True:
        try:
            return Code(cell, text, _tree(lines, indented), sorted(set(magics)), program)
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


def _without_cell_syntax(lines: list[str], cell: int) -> str | None:
    """Blanks cell magics and pasted prompts. Returns `Code.program`, or None if not Python."""
    for index, line in enumerate(lines):
        if magic := _CELL_MAGIC.match(line):
            lines[index], words = "", magic[1] + magic[2]
            if written := _WRITES_PYTHON.fullmatch(words):
                return written[1]
            if magic[1] not in _PYTHON_CELLS:
                return f"cell {cell}" if _PYTHON.fullmatch(words) else None
        elif line.startswith((">>>", "In [")) and _PROMPT.match(line):
            prompts = [_PROMPT.match(each) for each in lines]
            lines[:] = [" " * p.end() + t[p.end() :] if p else t for p, t in zip(prompts, lines)]
            break
        elif line.strip() and line.lstrip()[0] != "#":
            break
    return ""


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
