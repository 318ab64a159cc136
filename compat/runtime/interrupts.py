"""Lets a signal end a call that is blocked inside TensorFlow.

Python runs signal handlers on the main thread between bytecodes, so never during such a call.
While one is under way, signals are also reported to a watcher thread, which cancels the call if it
has not returned after a grace period. An ordinary step therefore finishes whole.
"""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from compat.runtime.internals import execution, messages

_CTRL_C_GRACE_SECS = 0.5

# Signals whose Python handlers will end the program, and how long a blocked call may delay each.
grace_secs: dict[int, float] = {}


class _Watcher:
    def __init__(self) -> None:
        self._inbox, self._outbox = socket.socketpair()
        self._outbox.setblocking(False)
        self.fd = self._outbox.fileno()
        self.canceller: Callable[[], Any] | None = None
        self.displaced_fd = -1
        threading.Thread(target=self._watch, name="compat-interrupts", daemon=True).start()

    def _watch(self) -> None:
        while received := self._inbox.recv(1):
            if self.displaced_fd != -1:  # an event loop that also wants to know
                with contextlib.suppress(OSError):
                    os.write(self.displaced_fd, received)
            grace, canceller = _grace_for(received[0]), self.canceller
            if grace is not None and canceller is not None:
                threading.Thread(target=self._cancel, args=(canceller, grace), daemon=True).start()

    def _cancel(self, canceller: Callable[[], Any], grace: float) -> None:
        time.sleep(grace)
        if self.canceller is canceller:
            canceller()


def _grace_for(number: int) -> float | None:
    if number == signal.SIGINT and signal.getsignal(number) is signal.default_int_handler:
        return _CTRL_C_GRACE_SECS
    return grace_secs.get(number)


_watcher: _Watcher | None = None
_main_thread = threading.main_thread().ident


def _forget_parent() -> None:
    global _watcher, _main_thread
    _watcher, _main_thread = None, threading.get_ident()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)


def execute(*arguments: Any) -> list[Any]:
    """`execution.execute`, watched."""
    return watched(
        functools.partial(execution.cancel, arguments[-2]), execution.execute, *arguments
    )


def watched(cancel: Callable[[], Any], call: Callable[..., Any], *arguments: Any) -> Any:
    """Makes the call. On the main thread, `cancel` ends it if it keeps a signal waiting."""
    global _watcher
    if threading.get_ident() != _main_thread:
        return call(*arguments)
    watcher = _watcher = _watcher or _Watcher()
    if watcher.canceller is not None:  # a py_func of the watched call runs a session itself
        return call(*arguments)
    watcher.displaced_fd = signal.set_wakeup_fd(watcher.fd, warn_on_full_buffer=False)
    try:
        watcher.canceller = cancel
        return call(*arguments)
    except RuntimeError as error:
        if messages.hides_keyboard_interrupt(error):
            raise KeyboardInterrupt from None
        raise
    finally:
        watcher.canceller = None
        signal.set_wakeup_fd(watcher.displaced_fd)
