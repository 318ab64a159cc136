"""A callback that saves the model."""

from __future__ import annotations

import os

from compat.callbacks.callback import Callback, Logs, StrPath
from compat.callbacks.checks import whole_number
from compat.train.checkpoints import CheckpointStore


class ModelCheckpoint(Callback):
    """Saves `<save_dir>/<epoch>` when `epoch % save_freq == 0`, and `<save_dir>/final` at the end.

    No other process can write checkpoints to the directory meanwhile. Under `Model.fit`, SIGTERM
    lets the step finish and saves `<save_dir>/interrupted`. Without `save_dir` it does nothing.

    Args:
        save_freq: The interval in epochs.
        save_dir: The folder for the files.
    """

    def __init__(self, save_freq: int = 1, save_dir: StrPath | None = None) -> None:
        super().__init__()
        self.save_freq = whole_number("save_freq", save_freq)
        self.save_dir = save_dir

    def on_train_begin(self, logs: Logs | None = None) -> None:
        if self.save_dir and hasattr(self.model, "_at_exit"):
            self.model._at_exit(CheckpointStore(self.save_dir).close)
            self.model._on_termination(lambda: self._save("interrupted"))

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._save("final")

    def _save(self, name: str) -> None:
        if self.save_dir:
            path = os.path.join(self.save_dir, name)
            self.model.save(path)
            if (self.params or {}).get("verbose"):
                print(f"save checkpoint at {path}", flush=True)
