"""What macOS and Windows need, as far as another system can show it."""

import ast
import errno
import os
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from compat.train.checkpoints import files, locks
from tests.programs import ROOT

UNIX_ONLY = {
    "curses",
    "fcntl",
    "grp",
    "posix",
    "pty",
    "pwd",
    "readline",
    "resource",
    "termios",
    "tty",
}


def test_no_module_imports_a_unix_module_unconditionally():
    found = []
    for path in (ROOT / "compat").rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if UNIX_ONLY & {*names, getattr(node, "module", None)}:
                found.append(f"{path}:{node.lineno}")
    assert found == []


@pytest.fixture
def macos(monkeypatch):
    calls = SimpleNamespace(fcntl=mock.Mock(), fsync=mock.Mock(), F_FULLFSYNC=51)
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", calls)
    monkeypatch.setattr(os, "fsync", calls.fsync)
    return calls


def test_macos_flushes_the_drives_cache(macos, tmp_path):
    files.sync(str(tmp_path))
    macos.fcntl.assert_called_once_with(mock.ANY, 51)


def test_macos_falls_back_on_a_share_that_cannot(macos, tmp_path):
    macos.fcntl.side_effect = OSError(errno.ENOTSUP, "not supported")
    files.sync(str(tmp_path))
    macos.fsync.assert_called_once()


def test_macos_reports_a_failed_flush(macos, tmp_path):
    macos.fcntl.side_effect = OSError(errno.EIO, "input/output error")
    with pytest.raises(OSError, match="input/output"):
        files.sync(str(tmp_path))


def test_windows_takes_no_lock(monkeypatch, tmp_path):
    monkeypatch.setattr(locks, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.delattr(locks, "fcntl", raising=False)

    assert locks.acquire(str(tmp_path)) == (None, True)
    assert locks.try_acquire(str(tmp_path)) is None


def test_windows_reaches_a_folder_with_brackets_by_a_junction(monkeypatch, tmp_path):
    junction = mock.Mock()
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "_winapi", SimpleNamespace(CreateJunction=junction))
    path = files.literal_path(tmp_path / "run[1]" / "model.ckpt")

    junction.assert_called_once_with(str(tmp_path / "run[1]"), os.path.dirname(path))
