"""Paddle-style `Model`, with its passes and steps."""

from compat.callbacks.model.model import Model

__all__ = ["Model"]
