"""Finds source files, and reads and writes them as they were saved."""

import codecs
import json
import os
import shutil
import stat
import tempfile
import tokenize
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from compat.migrate import notebooks
from compat.migrate.findings import Finding, UsageError
from compat.migrate.parsing import Code, Unreadable, parse

MAX_SOURCE_BYTES = 10 * 2**20
MAX_NOTEBOOK_BYTES = 200 * 2**20

_SUFFIXES = (".py", ".pyw", ".ipynb")
_TOOL_FOLDERS = {"__MACOSX", "__pycache__", "node_modules", "site-packages"}


@dataclass
class Source:
    """A file's parsed pieces (itself, or its code cells), and what kept any from being parsed."""

    path: Path
    raw: bytes = b""
    text: str = ""
    encoding: str = "utf-8"
    pieces: list[Code] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)

    @property
    def is_notebook(self) -> bool:
        return self.path.suffix.lower() == ".ipynb"


def is_foreign(folder: Path) -> bool:
    """Whether a folder belongs to a tool or an environment rather than to the project."""
    if folder.name.startswith(".") or folder.name in _TOOL_FOLDERS:
        return True
    return any(os.path.exists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta"))


def find(paths: Iterable[str]) -> list[Path]:
    """Returns the named files and the source files under the named folders, each once."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        if not os.path.exists(path):
            raise UsageError(f"There is no file or folder {path}.")
        for file in _under(path) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise UsageError("There are no .py files or notebooks there.")
    return list(found.values())


def _under(folder: Path) -> Iterator[Path]:
    closed: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(name for name in folders if not is_foreign(Path(parent, name)))
        names = (name for name in sorted(files) if not name.startswith("."))
        yield from (Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES))
    yield from (Path(error.filename) for error in closed)  # `read` names the cause.


def read(path: Path) -> Source:
    """Never raises for a bad file: the cause is among the result's `problems`."""
    source = Source(path)

    def give_up(error: Unreadable, cell: int = 0) -> None:
        source.problems.append(Finding(str(path), cell, error.line, "unreadable", str(error)))

    try:
        source.raw = _bytes(path, MAX_NOTEBOOK_BYTES if source.is_notebook else MAX_SOURCE_BYTES)
        source.encoding = _encoding(source)
        source.text = _decoded(source)
        cells = notebooks.code_cells(source.text) if source.is_notebook else {0: source.text}
    except Unreadable as error:
        give_up(error)
        return source
    for cell, text in cells.items():
        try:
            source.pieces.append(parse(text, cell))
        except Unreadable as error:
            give_up(error, cell)
    return source


def _bytes(path: Path, limit: int) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            if path.is_dir():
                os.listdir(path)
            raise Unreadable("It is not a regular file.")
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise Unreadable(f"It is larger than the limit of {limit >> 20} MiB. Split it.")
            return file.read()
    except OSError as error:
        raise Unreadable(f"It cannot be read: {error.strerror}.") from None


def _encoding(source: Source) -> str:
    if source.is_notebook:
        return json.detect_encoding(source.raw)
    if source.raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Unreadable("It is saved as UTF-16, which Python cannot run. Save it as UTF-8.")
    if source.raw.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    # `tokenize`, unlike the interpreter, rejects other bytes on the coding line itself.
    head = [line.decode("ascii", "ignore").encode() for line in source.raw.splitlines(True)[:2]]
    try:
        return tokenize.detect_encoding(iter(head).__next__)[0]
    except SyntaxError as error:
        raise Unreadable(f"Its coding line is wrong: {error.msg}.") from None


def _decoded(source: Source) -> str:
    try:
        return source.raw.decode(source.encoding)
    except UnicodeDecodeError as error:
        other = "" if source.is_notebook else ", or name its encoding in a `# coding: gbk` line"
        raise Unreadable(
            f"It is not valid {source.encoding}. Save it as UTF-8{other}.",
            source.raw.count(b"\n", 0, error.start) + 1,
        ) from None
    except (LookupError, UnicodeError):
        raise Unreadable(f"Its coding line names {source.encoding}, no text encoding.") from None


def replace(source: Source, text: str) -> None:
    """Swaps in the new text in one step, in the file's encoding. Raises `OSError`."""
    target = Path(os.path.realpath(source.path))
    if not os.access(target, os.W_OK):
        raise OSError("it is read-only")
    if source.text.encode(source.encoding) != source.raw:
        raise OSError(f"{source.encoding} would change other bytes; save it as UTF-8 first")
    handle, staged = tempfile.mkstemp(dir=target.parent, prefix=".tf-compat-")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(text.encode(source.encoding))
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(target, staged)
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            os.chown(staged, target.stat().st_uid, target.stat().st_gid)
        if target.read_bytes() != source.raw:
            raise OSError("it has changed since it was read")
        os.replace(staged, target)
    except BaseException:
        os.unlink(staged)
        raise
