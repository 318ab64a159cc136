"""The changes that let one file run on plain `python`.

Only the text of the statements concerned is replaced, so every other byte stays as it is.
"""

import ast
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import libcst

from compat._legacy.libraries import tables
from compat._legacy.tables import removed
from compat.migrate import apis, colab, project
from compat.migrate.findings import Finding
from compat.migrate.parsing import Code, split_lines
from compat.migrate.project import File
from compat.migrate.uses import Use

# Packages under `tensorflow` that plain Python imports as they are.
_UNCHANGED = ("_api", "compiler", "core", "tools", "tsl")
_RESTORED = {
    f"{patch.owner}.{name}": row for patch in removed.RESTORED for name, row in patch.add.items()
}
_ONLY_UNDER_RUN = {
    *tables.MODULES,
    *(f"{change.owner}.{name}" for change in tables.CHANGES for name in change.add),
}


class Edit(NamedTuple):
    """New text between two places in a file or cell, each a line and an offset in UTF-8."""

    cell: int
    start: tuple[int, int]
    end: tuple[int, int]
    text: str


def applied(code: Code, edits: Sequence[Edit]) -> str:
    lines = split_lines(code.text)
    text = code.text
    for edit in sorted((edit for edit in edits if edit.cell == code.cell), reverse=True):
        text = text[: _offset(lines, edit.start)] + edit.text + text[_offset(lines, edit.end) :]
    return text


def _offset(lines: list[str], place: tuple[int, int]) -> int:
    line, column = place
    return sum(map(len, lines[: line - 1])) + len(lines[line - 1].encode()[:column].decode())


def _replacing(cell: int, node: Any, text: str) -> Edit:
    return Edit(cell, (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset), text)


def for_imports(file: File, *, install: bool) -> list[Edit]:
    """Points imports at `compat.v1`, or where that cannot do, calls `compat.install` first."""
    if file.choice is None:
        return []
    imports = [use for use in file.usage.uses if use.imported and _is_old(use.name)]
    api = file.choice.api
    if not install and not file.usage.installs:
        if not (api == 1 and file.choice.firm) and _is_ported(file):
            return []
        if api == 1 and not any(map(_needs_install, imports)):
            return _redirected(file, imports)
    return _installs(file, api, imports)


def _is_old(name: str) -> bool:
    return project.package(name) in project.LEGACY or apis.is_old_library(name)


def _is_ported(file: File) -> bool:
    """Whether the file is TensorFlow 2 code that takes what it needs from this package."""
    ours = ("compat.callbacks", "compat.estimator", "compat.migrate", "compat.train")
    return any(use.name.startswith((*ours, "compat.testing")) for use in file.usage.uses)


def _needs_install(use: Use) -> bool:
    top, second, *_ = [*use.name.split("."), ""]
    return top != "tensorflow" or second == "python" or isinstance(use.node, ast.Call)


def _redirected(file: File, imports: list[Use]) -> list[Edit]:
    pieces = {piece.cell: piece for piece in file.source.pieces}
    edits = []
    for node, cell in {use.node: use.cell for use in imports}.items():
        lines = split_lines(pieces[cell].text)
        place = _replacing(cell, node, "")
        old = pieces[cell].text[_offset(lines, place.start) : _offset(lines, place.end)]
        new = libcst.parse_module(old).visit(_Redirect()).code
        if new != old:
            edits.append(place._replace(text=new))
    return edits


class _Redirect(libcst.CSTTransformer):
    def leave_Import(self, _: libcst.Import, node: libcst.Import) -> libcst.Import:
        return node.with_changes(names=[self._entry(entry) for entry in node.names])

    def leave_ImportFrom(self, _: libcst.ImportFrom, node: libcst.ImportFrom) -> libcst.ImportFrom:
        assert node.module is not None
        path = _our_path(libcst.ImportAlias(node.module).evaluated_name)
        return node.with_changes(module=libcst.parse_expression(path)) if path else node

    def _entry(self, entry: libcst.ImportAlias) -> libcst.ImportAlias:
        path = _our_path(entry.evaluated_name)
        if path and entry.asname:
            return entry.with_changes(name=libcst.parse_expression(path))
        if path:  # `import tensorflow.contrib` binds `tensorflow`, whose parts load when used.
            name = libcst.AsName(libcst.Name("tensorflow"))
            return entry.with_changes(name=libcst.parse_expression("compat.v1"), asname=name)
        return entry


def _our_path(module: str) -> str | None:
    top, *parts = module.split(".")
    if top != "tensorflow" or (parts and parts[0] in _UNCHANGED):
        return None
    return ".".join(["compat", "v1", *(parts[2:] if parts[:2] == ["compat", "v1"] else parts)])


def _installs(file: File, api: int, imports: list[Use]) -> list[Edit]:
    """Puts a call ahead of each old import that no earlier call is sure to precede."""
    taken = "compat" in file.usage.words and file.usage.aliases.get("compat") != "compat"
    name = "tf_compat" if taken else "compat"
    calls = [f"import compat as {name}" if taken else "import compat", f"{name}.install(api={api})"]
    waiting = {id(use.node) for use in imports}
    edits: list[Edit] = []

    def cover(piece: Code, body: Sequence[ast.stmt], installed: bool) -> bool:
        nested = []
        for statement in body:
            if installed:
                break
            blocks = list(_blocks(statement))
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
                nested += blocks
            elif blocks:
                for block in blocks:
                    cover(piece, block, False)
            elif any(id(node) in waiting for node in ast.walk(statement)):
                edits.append(_before(piece, statement, calls))
                installed = True
            elif isinstance(statement, ast.Expr):
                installed = (piece.cell, statement.lineno) in file.usage.installs
        for block in [] if installed else nested:
            cover(piece, block, False)
        return installed

    done: dict[str, bool] = {}
    for piece in file.source.pieces:
        done[piece.program] = cover(piece, piece.tree.body, done.get(piece.program, False))
    return edits


def _blocks(statement: ast.AST) -> Iterator[list[ast.stmt]]:
    for field in ("body", "orelse", "finalbody"):
        if block := getattr(statement, field, None):
            yield block
    for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        yield clause.body


def _before(piece: Code, statement: ast.stmt, calls: list[str]) -> Edit:
    lines = split_lines(piece.text)
    lead = lines[statement.lineno - 1].encode()[: statement.col_offset].decode()
    near = lines[max(statement.lineno - 2, 0) : statement.lineno]
    ends = [line[len(line.rstrip("\r\n")) :] for line in near]
    continued = len(near) == 2 and near[0].rstrip("\r\n").endswith("\\")
    joint = "; " if lead.strip() or continued else (ends[-1] or ends[0] or "\n") + lead
    place = (statement.lineno, statement.col_offset)
    return Edit(piece.cell, place, place, "".join(call + joint for call in calls))


def for_colab(file: File) -> list[Edit]:
    """Makes a comment of each `%tensorflow_version` that would stop the notebook."""
    return [
        Edit(line.cell, place, place, "pass  # " if line.indent else "# ")
        for line in colab.lines_in(file.source)
        if not line.is_guarded
        for place in [(line.number, len(line.indent))]
    ]


def for_removed_names(file: File) -> tuple[list[Edit], list[Finding]]:
    """Renames `np.float` and its kind, which only `compat run` brings back, or reports them."""
    edits, left = [], []
    assigned = file.usage.assigned
    for use in file.usage.uses:
        is_named_here = use.imported or _ONLY_UNDER_RUN.isdisjoint(_prefixes(use.origin))
        if is_named_here and not use.branch and _ONLY_UNDER_RUN.intersection(_prefixes(use.name)):
            advice = "It is removed or about to be, and only `compat run` keeps it. Replace it."
            left.append(file.finding(use, advice))
        old = next((n for n in _prefixes(use.name) if n in _RESTORED and n not in assigned), None)
        if old is None or use.branch or (not use.imported and len(use.origin) >= len(old)):
            continue
        module, _, new = str(_RESTORED[old]).partition(":")
        node: Any = use.node
        if isinstance(node, ast.Attribute):
            for _ in range(use.name.count(".") - old.count(".")):
                node = node.value
            if module == "builtins" and new not in file.usage.words:
                edits.append(_replacing(use.cell, node, new))
                continue
            if module == old.rpartition(".")[0] or module == "collections.abc":
                inner = ".abc" if module == "collections.abc" else ""
                edits.append(_replacing(use.cell, node, f"{ast.unparse(node.value)}{inner}.{new}"))
                continue
        today = f"Use {module}.{new}".rstrip(".") if not module.startswith("compat.") else ""
        advice = f"It exists only under `compat run`. {today or 'Replace it'}."
        left.append(file.finding(use._replace(name=old), advice))
    return edits, left


def _prefixes(name: str) -> Iterator[str]:
    parts = name.split(".")
    return (".".join(parts[:end]) for end in range(2, len(parts) + 1))
