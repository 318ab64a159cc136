"""Notices that another worker has gone, for which a collective op would wait for ever."""

from __future__ import annotations

import contextlib
import socket
import threading

import tensorflow as tf

from compat._types import SessionLike

_PAUSE_SECS = 1.0
_CONNECT_SECS = 20.0
_MISSES = 3


def lost(who: str) -> RuntimeError:
    return RuntimeError(
        f"{who} has failed or cannot be reached, and TensorFlow cannot admit it to the group "
        "again. Restart every worker: they resume from the last checkpoint."
    )


def watch(address: str, session: SessionLike, coord: tf.train.Coordinator) -> None:
    """Until `coord` stops, fails and closes the session if `address` stops taking connections."""

    def run() -> None:
        misses = 0
        while not coord.wait_for_stop(_PAUSE_SECS):
            misses = 0 if _answers(address) else misses + 1
            if misses == _MISSES:
                with coord.stop_on_exception():
                    raise lost(f"The worker at {address}")
                with contextlib.suppress(tf.errors.OpError):
                    session.close()

    if _answers(address):  # Otherwise gRPC reaches it in a way that we do not know.
        threading.Thread(target=run, name=f"watching {address}", daemon=True).start()


def _answers(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECS).close()
    except (OSError, ValueError):
        return False
    return True
