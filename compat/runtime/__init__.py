"""Sessions that run a `tf.Graph` as functions on the eager runtime."""

from compat._environment import required as _required  # noqa: F401
from compat.runtime.session import InteractiveSession, Session

__all__ = ["InteractiveSession", "Session"]
