"""Old ways to open, copy and find files."""

import os
import shutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import IO, Any

from compat._legacy.libraries.attributes import OldFunction


def opening(today: Callable[..., IO[Any]], /, *args: Any, **kwargs: Any) -> IO[Any]:
    """Takes the mode `U`, which asked for what text files do anyway."""
    mode = args[1] if len(args) > 1 else kwargs.get("mode")
    if isinstance(mode, str) and "U" in mode:
        mode = mode.replace("U", "" if "r" in mode else "r")
        if len(args) > 1:
            args = (args[0], mode, *args[2:])
        else:
            kwargs["mode"] = mode
    try:
        return today(*args, **kwargs)
    except BaseException as error:
        assert error.__traceback__ is not None
        error.__traceback__ = error.__traceback__.tb_next  # Hides this frame.
        raise


def accept_universal_newlines(builtins: ModuleType) -> None:
    """Built-in names are read from a dictionary, so every caller gets this `open`."""
    if sys.version_info >= (3, 11):
        vars(builtins)["open"] = OldFunction(opening, builtins.open)


def find_executable(executable: str, path: str | None = None) -> str | None:
    return executable if os.path.isfile(executable) else shutil.which(executable, path=path)


def mkpath(name: str, mode: int = 0o777, verbose: int = 1) -> None:
    os.makedirs(name or os.curdir, mode, exist_ok=True)


def remove_tree(directory: str, verbose: int = 1) -> None:
    shutil.rmtree(directory)


def copy_file(src: str, dst: str, *, update: bool = False, verbose: int = 1) -> tuple[str, bool]:
    if os.path.isdir(dst):
        dst = os.path.join(dst, os.path.basename(src))
    if update and os.path.exists(dst) and os.path.getmtime(dst) >= os.path.getmtime(src):
        return dst, False
    return shutil.copy2(src, dst), True


def copy_tree(src: str, dst: str, *, update: bool = False, verbose: int = 1) -> list[str]:
    copied = []

    def copy(source: str, target: str) -> None:
        copied.append(copy_file(source, target, update=update)[0])

    shutil.copytree(src, dst, copy_function=copy, dirs_exist_ok=True)
    return copied
