"""Tests for your own migration: record a run, compare two, and try a hook under every loop."""

from compat._environment import required as _required  # noqa: F401
from compat.testing.comparison import assert_runs_match
from compat.testing.drivers import DRIVERS
from compat.testing.portability import check_hook
from compat.testing.recording import RecordingCallback, RecordingHook, RecordingKerasCallback

__all__ = [
    "DRIVERS",
    "RecordingCallback",
    "RecordingHook",
    "RecordingKerasCallback",
    "assert_runs_match",
    "check_hook",
]
