"""The library logs where the originals did, so `tf.logging.set_verbosity` governs it."""

from __future__ import annotations

import functools
import logging

import tensorflow as tf

logger: logging.Logger = tf.get_logger()


@functools.cache
def warn_once(message: str) -> None:
    """Logs a warning the first time that this process meets it."""
    logger.warning("%s", message)
