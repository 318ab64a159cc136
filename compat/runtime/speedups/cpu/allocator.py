"""Has glibc keep the memory that a step frees, for the next step.

By default it hands large buffers back to the system, and each step then faults them in again, page
by page. The setting is the whole process's, so it is made only for legacy programs.
"""

from __future__ import annotations

import ctypes
import os
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8
_SETTINGS = {
    _MMAP_THRESHOLD: 32 << 20,  # the most that it takes; larger buffers still go back at once
    _TRIM_THRESHOLD: 256 << 20,
    _TOP_PAD: 64 << 20,  # a thread's heap has this size, and is then kept when it is empty
    # Each arena keeps its own peak, and by default every thread of the pools has one.
    _ARENA_MAX: max(1, (os.cpu_count() or 1) // 2),
}


def keep_freed_memory() -> None:
    """Does nothing with another C library, or if the user has tuned this one."""
    tuned = "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "") or any(
        name.startswith("MALLOC_") for name in os.environ
    )
    if platform.libc_ver()[0] == "glibc" and not tuned:
        for parameter, value in _SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)
