"""A callback that reports progress on standard output."""

from __future__ import annotations

import sys
import time
from typing import Any

import numpy as np
import numpy.typing as npt
from tqdm import tqdm

from compat.callbacks.callback import Callback, Logs
from compat.callbacks.checks import one_of, whole_number


class ProgBarLogger(Callback):
    """Shows the batch's loss and the metrics so far, every `log_freq` steps and after the last.

    Args:
        log_freq: The interval in steps.
        verbose: 0 for silence, 1 for a progress bar, 2 for a line each time.
    """

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        self.log_freq = whole_number("log_freq", log_freq)
        self.verbose = one_of("verbose", verbose, (0, 1, 2))
        self._bar: Any = None

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        epochs = self.params.get("epochs")
        self._open(
            f"Epoch {epoch + 1}" + (f"/{epochs}" if epochs else ""), self.params.get("steps")
        )

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self._advance(logs or {})

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self._close(logs or {})

    def on_eval_begin(self, logs: Logs | None = None) -> None:
        self._open("Eval begin...", (logs or {}).get("steps"))

    def on_eval_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self._advance(logs or {})

    def on_eval_end(self, logs: Logs | None = None) -> None:
        self._close(logs or {})
        self._say(f"Eval samples: {self._samples}")

    def on_predict_begin(self, logs: Logs | None = None) -> None:
        self._open("Predict begin...", (logs or {}).get("steps"))

    def on_predict_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self._advance(logs or {})

    def on_predict_end(self, logs: Logs | None = None) -> None:
        self._close(logs or {})
        self._say(f"Predict samples: {self._samples}")

    def _say(self, line: str) -> None:
        if self.verbose:
            print(line, flush=True)

    def _open(self, title: str, steps: int | None) -> None:
        self._drop_bar()
        self._say(title)
        self._steps, self._started = steps, time.monotonic()
        self._done = self._shown = self._samples = 0
        if self.verbose == 1:
            self._bar = tqdm(total=steps, unit="step", file=sys.stdout)
            if hasattr(self.model, "_at_exit"):
                self.model._at_exit(self._drop_bar)

    def _advance(self, logs: Logs) -> None:
        self._done += 1
        self._samples += logs.get("batch_size") or 0
        if self.verbose and self._done % self.log_freq == 0:
            self._show(logs)

    def _close(self, logs: Logs) -> None:
        if self.verbose and self._shown < self._done:
            self._show(logs)
        self._drop_bar()

    def _drop_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _show(self, logs: Logs) -> None:
        values = [f"{k}: {_format(v)}" for k, v in logs.items() if k not in ("step", "batch_size")]
        if self._bar is not None:
            self._bar.set_postfix_str(" - ".join(values), refresh=False)
            self._bar.update(self._done - self._shown)
        else:
            place = f"step {self._done}" + (f"/{self._steps}" if self._steps else "")
            pace = 1000 * (time.monotonic() - self._started) / self._done
            self._say(" - ".join([place, *values, f"{pace:.0f}ms/step"]))
        self._shown = self._done


def _format(value: npt.ArrayLike) -> str:
    numbers = np.ravel(value)
    if numbers.dtype.kind != "f":
        return str(value)
    return " ".join(f"{n:.4e}" if 0 < abs(n) < 1e-3 else f"{n:.4f}" for n in numbers)
