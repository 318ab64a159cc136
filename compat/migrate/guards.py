"""Recognises code that adapts to the installed versions, where only one way has to work."""

import ast
import re
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

_PROBING = re.compile(
    r"^(dir|find_spec|getattr|hasattr|platform|PY[23]\w*)$|__version__"
    r"|(?i:(^|_)version(_|$)|[a-z]version$|(tf|keras|py|python)_?(ver|major)|is_(tf|py[23])|^tf[12]$)"
)
_LOOKUP_ERRORS = re.compile(r"\b(AttributeError|NameError|(Base)?Exception)\b")
_IMPORT_ERRORS = re.compile(r"\b(ImportError|ModuleNotFoundError)\b")


class Branch(NamedTuple):
    """One of the `ways` that the statement at `place` tries, itself inside `outer`."""

    place: tuple[int, int, int]
    number: int
    ways: int
    outer: "Branch | None" = None


def without_a_way_round(failing: Iterable[Branch]) -> set[Branch]:
    """Returns those of the `failing` branches in whose place nothing else would work."""
    given = set(failing)
    failed = set(given)

    def is_hopeless(branch: Branch) -> bool:
        return all(branch._replace(number=number) in failed for number in range(branch.ways))

    while more := {b.outer for b in failed if b.outer and is_hopeless(b)} - failed:
        failed |= more

    def is_fatal(branch: Branch | None) -> bool:
        while branch and is_hopeless(branch):
            branch = branch.outer
        return branch is None

    return set(filter(is_fatal, given))


def probes(test: ast.AST, flags: Container[str]) -> bool:
    """Whether an expression asks what is installed. `flags` are variables that hold an answer."""
    words = (getattr(part, "id", getattr(part, "attr", "")) for part in ast.walk(test))
    return any(word and (word in flags or _PROBING.search(word)) for word in words)


def alternatives(node: ast.AST, flags: Container[str]) -> list[Sequence[ast.AST]]:
    """Returns the ways of a statement or expression that adapts, or none."""
    if isinstance(node, ast.Try):
        body = [*node.body, *node.orelse]
        handlers = [h for h in node.handlers if _catches(h.type, body) and not _gives_up(h.body)]
        return [body, handlers] if handlers else []
    if isinstance(node, ast.With):
        calls = [item.context_expr for item in node.items]
        suppresses = any(
            _called(call) == "suppress" and _catches(call, node.body) for call in calls
        )
        return [node.body, []] if suppresses else []
    if isinstance(node, ast.BoolOp):
        return [node.values[1:], []] if probes(node.values[0], flags) else []
    if not (isinstance(node, ast.If | ast.IfExp) and probes(node.test, flags)):
        return []
    if isinstance(node, ast.IfExp):
        return [[node.body], [node.orelse]]
    return [] if node.orelse and _gives_up(node.orelse) else [node.body, node.orelse]


def with_early_returns_as_branches(body: Sequence[ast.AST]) -> Sequence[ast.AST]:
    """Makes what follows `if TEST: return` its `else`, for a test of what is installed."""
    for index, node in enumerate(body):
        if (
            isinstance(node, ast.If)
            and isinstance(node.body[-1], ast.Return)
            and not node.orelse
            and probes(node.test, ())
        ):
            rest = with_early_returns_as_branches(body[index + 1 :])
            orelse = [statement for statement in rest if isinstance(statement, ast.stmt)]
            return [*body[:index], ast.copy_location(ast.If(node.test, node.body, orelse), node)]
    return body


def _catches(types: ast.expr | None, body: Sequence[ast.stmt]) -> bool:
    caught = ast.unparse(types) if types else "Exception"
    if _LOOKUP_ERRORS.search(caught):
        return True
    parts = (part for statement in body for part in ast.walk(statement))
    return bool(_IMPORT_ERRORS.search(caught)) and any(map(_imports, parts))


def _imports(node: ast.AST) -> bool:
    is_statement = isinstance(node, ast.Import | ast.ImportFrom)
    return is_statement or _called(node) in ("__import__", "import_module")


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", getattr(function, "id", ""))


def _gives_up(body: Sequence[ast.stmt]) -> bool:
    last = body[-1]
    return (
        _called(last.value) == "exit" if isinstance(last, ast.Expr) else isinstance(last, ast.Raise)
    )
