"""A callback that advances the learning rate's schedule."""

from __future__ import annotations

from compat.callbacks.callback import Callback, Logs


class LRScheduler(Callback):
    """Advances the optimizer's schedule after each batch (`by_step`) or epoch (`by_epoch`).

    `fit` adds `LRScheduler()` unless it is given one. With a plain rate it has nothing to do.

    Raises:
        ValueError: Both are true.
    """

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise ValueError(
                "by_step and by_epoch are both true. For epochs, pass by_step=False, by_epoch=True."
            )
        self.by_step = by_step
        self.by_epoch = by_epoch

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        if self.by_step:
            self._advance()

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if self.by_epoch:
            self._advance()

    def _advance(self) -> None:
        scheduler = getattr(self.model._optimizer, "scheduler", None)
        if hasattr(scheduler, "step"):
            scheduler.step()  # type: ignore[union-attr]
