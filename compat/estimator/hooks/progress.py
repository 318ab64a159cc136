"""The progress bar of `train` and `evaluate`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import tensorflow as tf
import tqdm

from compat import train
from compat._types import SessionLike
from compat.estimator.config.run_config import RunConfig
from compat.train.loop.schedule import Alarm, SleepingHook

_REFRESH_SECS = 0.25


def _is_watched() -> bool:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") or bool(getattr(sys.stderr, "isatty", bool)())


class Bar(SleepingHook):
    """Sees one step in each refresh interval. Its `with` block closes it whatever happens.

    `count` is the variable that counts steps, and `total` is called once there is a session.
    `hooks` holds the bar if it is to be drawn, and else nothing.
    """

    def __init__(
        self,
        config: RunConfig,
        label: str,
        count: Any,
        loss: tf.Tensor,
        total: Callable[[], int | None],
    ) -> None:
        self._shown = _is_watched() if config.progress_bar is None else config.progress_bar
        self._label = label
        self._count = count
        self._loss = loss
        self._total = total
        self._bar: Any = None
        self._due = 0.0

    @property
    def hooks(self) -> list[train.SessionRunHook]:
        return [self] if self._shown else []

    def __enter__(self) -> Bar:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        self.close()
        self._bar = tqdm.tqdm(
            desc=self._label,
            initial=int(session.run(self._count)),
            total=self._total(),
            unit="step",
            file=sys.stderr,
            leave=None,
            dynamic_ncols=True,
            miniters=1,
        )

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return train.SessionRunArgs(self._loss)

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        if time.time() >= self._due:
            self._due = time.time() + _REFRESH_SECS
            self.show_loss(run_values.results)
            self._advance(run_context.session)

    def end(self, session: SessionLike) -> None:
        self._advance(session)

    def show_loss(self, loss: tf.Tensor) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"loss={float(loss):.4g}", refresh=False)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _alarm(self) -> Alarm | None:
        return Alarm(time=self._due) if time.time() < self._due else None

    def _advance(self, session: SessionLike) -> None:
        self._bar.update(int(session.run(self._count)) - self._bar.n)
