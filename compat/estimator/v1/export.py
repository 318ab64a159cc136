"""`tf.compat.v1.estimator.export`, which is the same in both flavours."""

from compat.estimator import export as _export
from compat.estimator.export import *  # noqa: F403

__all__ = list(_export.__all__)
