"""Runs a program the way `python` does."""

import builtins
import io
import os
import pkgutil
import runpy
import sys
from importlib.machinery import BuiltinImporter, PathFinder, SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any

import compat
from compat._legacy import finder, imports, install, namespace
from compat._legacy.options import Options
from compat._legacy.running import children, hints

_HIDDEN_FILES = {__file__, finder.__file__, imports.__file__, namespace.__file__}
_launcher: list[ModuleType] = []  # Keeps the replaced `__main__`, which is still running.


def run_program(words: list[str], options: Options) -> int:
    """Runs `python WORDS` in this process, which it takes over.

    An exception, `SystemExit` included, is left to the interpreter, so that the exit status and
    the order of shutdown are Python's own.
    """
    install.redirect(options)
    if options.inherit:
        children.through_environment(options)
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={}, __loader__=BuiltinImporter)
    _launcher.append(sys.modules["__main__"])
    # `multiprocessing`, already loaded, unpickles its children's classes from the second name.
    sys.modules["__main__"] = sys.modules["__mp_main__"] = main
    try:
        return _start(words, vars(main))
    except SystemExit:
        raise
    except BaseException as error:
        _report_from(error.__traceback__, options)
        raise


def join_parent(settings: dict[str, Any]) -> None:
    """Gives a Python that is starting the options of the `compat run` above it."""
    options = Options(**settings)
    install.redirect(options)
    _report_from(None, options)


def _start(words: list[str], scope: dict[str, Any]) -> int:
    first, *rest = words
    option = first[:2]
    if option in ("-m", "-c"):
        value, *rest = [first[2:], *rest] if first[2:] else rest
        sys.argv[:] = [option, *rest]
        _search_first(os.getcwd() if option == "-m" else "")
        if option == "-m":
            _run_module(value, alter_argv=True)
        else:
            exec(compile(value, "<string>", "exec", dont_inherit=True), scope)
        return 0

    sys.argv[:] = words
    if first == "-":
        _search_first("")
        scope.update(__file__="<stdin>", __cached__=None)
        exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True), scope)
        return 0
    path = os.path.join(os.getcwd(), first)
    if pkgutil.get_importer(path) is not None:  # A folder or zip file with a `__main__.py`.
        _search_first(path, always=True)
        _run_module("__main__", alter_argv=False)
        return 0
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"tf-compat: can't open file {path!r}: {reason}", file=sys.stderr)
        return 2
    _search_first(os.path.dirname(os.path.realpath(path)))
    scope.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    code = pkgutil.read_code(io.BytesIO(source))
    exec(code or compile(source, path, "exec", dont_inherit=True), scope)
    return 0


def _run_module(name: str, *, alter_argv: bool) -> None:
    # What the interpreter calls for `-m`. The public functions restore `__main__` on return,
    # under threads and exit handlers that still use it.
    runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]


def _search_first(folder: str, *, always: bool = False) -> None:
    """Puts the program's folder where Python put the launcher's."""
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder
    elif always:
        sys.path.insert(0, folder)
    theirs = PathFinder.find_spec("compat", [folder])
    if theirs and theirs.origin and not os.path.samefile(theirs.origin, compat.__file__):
        print(
            f"tf-compat: `import compat` gives tf-compat, not {theirs.origin}. "
            "Rename that module if the program imports it by this name.",
            file=sys.stderr,
        )


def _report_from(traceback: TracebackType | None, options: Options) -> None:
    """Has the report of an uncaught exception begin at the program's frames and end with a hint."""
    report = sys.excepthook

    def report_without_our_frames(
        kind: type[BaseException], error: BaseException, whole: TracebackType | None
    ) -> None:
        sys.excepthook = report
        error.__traceback__ = sys.last_traceback = _without_our_frames(traceback or whole)
        report(kind, error, error.__traceback__)
        if advice := hints.hint(error, options):
            print(f"tf-compat: {advice}", file=sys.stderr)

    sys.excepthook = report_without_our_frames


def _without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    entries = []
    while traceback is not None:
        if traceback.tb_frame.f_code.co_filename not in _HIDDEN_FILES:
            entries.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(entries):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback
