"""Runs a compiled model over batches: to train, to evaluate and to predict."""

from collections.abc import Callable, Collection, Container, Sequence
from typing import Any

import numpy as np

from compat._legacy.keras.training.batches import Batches, Feeds
from compat._legacy.keras.training.logs import Logs
from compat.runtime.internals.keras2.parts import v1

Step = Callable[[Feeds], list[np.ndarray]]


class Listeners:
    """The callbacks of one run. Each gets the very same logs, so that one can add to them."""

    def __init__(self, callbacks: Sequence[v1.callbacks.Callback] | None, model: v1.Model) -> None:
        self.callbacks = list(getattr(callbacks, "callbacks", callbacks) or ())
        self.tell("set_model", model)

    def tell(self, event: str, *args: object) -> None:
        for callback in self.callbacks:
            older = event.replace("_train_batch", "_batch")
            if method := getattr(callback, event, None) or getattr(callback, older, None):
                method(*args)


class _Means:
    """Averages results over samples. A stateful metric has done so itself."""

    def __init__(self, names: Sequence[str], stateful: Container[str]) -> None:
        self._names, self._stateful = names, stateful
        self._totals: dict[int, Any] = {}
        self._samples = 0

    def add(self, results: Sequence[np.ndarray], size: int) -> None:
        self._samples += size
        for index, (name, value) in enumerate(zip(self._names, results)):
            if name in self._stateful:
                self._totals[index] = np.float64(value)
            else:
                self._totals[index] = self._totals.get(index, 0) + np.float64(value) * size

    def values(self) -> list[np.float64]:
        return [
            total if self._names[index] in self._stateful else total / self._samples
            for index, total in self._totals.items()
        ]


class _Progress:
    def __init__(self, batches: Batches, verbose: int, stateful: Collection[str] = ()) -> None:
        self._by_sample, self._seen = batches.samples is not None, 0
        self._total = batches.samples if self._by_sample else batches.steps
        self._bar = None
        if verbose:
            self._bar = v1.utils.Progbar(self._total, verbose=verbose, stateful_metrics=stateful)

    def advance(self, size: int, logs: Sequence[tuple[str, Any]] = ()) -> None:
        self._seen += size if self._by_sample else 1
        if self._bar and self._seen != self._total:
            self._bar.update(self._seen, logs)

    def finish(self, logs: Sequence[tuple[str, Any]] = ()) -> None:
        if self._bar:
            self._bar.target = self._seen
            self._bar.stateful_metrics.update(name for name, _ in logs)  # Averaged already.
            self._bar.update(self._seen, [(name, np.mean(x)) for name, x in logs], finalize=True)


def measure(
    model: v1.Model, step: Step, phase: str, batches: Batches, listeners: Listeners, bar: _Progress
) -> list[np.float64]:
    """Makes one pass, and returns the mean of each of the model's metrics."""
    model.reset_metrics()
    means = _Means(model.metrics_names, model.stateful_metric_names)
    for index, (feeds, size) in enumerate(batches.epoch()):
        logs = Logs(batch=index, size=size)
        listeners.tell(f"on_{phase}_batch_begin", index, logs)
        results = step(feeds)
        means.add(results, size)
        named = list(zip(model.metrics_names, results))
        logs.update(named)
        listeners.tell(f"on_{phase}_batch_end", index, logs)
        bar.advance(size, named if phase == "train" else ())
        if phase == "train" and model.callback_target().stop_training:
            break
    return means.values()


def evaluate(
    model: v1.Model, batches: Batches, verbose: int, listeners: Listeners
) -> list[np.float64]:
    bar = _Progress(batches, verbose == 1)
    listeners.tell("on_test_begin", Logs())
    results = measure(model, model.test_feeds, "test", batches, listeners, bar)
    bar.finish()
    listeners.tell("on_test_end", Logs(zip(model.metrics_names, results)))
    return results


def predict(
    model: v1.Model, batches: Batches, verbose: int, listeners: Listeners
) -> list[np.ndarray]:
    bar, results = _Progress(batches, verbose == 1), []
    listeners.tell("on_predict_begin", Logs())
    for index, (feeds, size) in enumerate(batches.epoch()):
        listeners.tell("on_predict_batch_begin", index, Logs(batch=index, size=size))
        outputs = model.predict_feeds(feeds)
        if batches.samples is not None:  # One row for each sample, even of a single number.
            outputs = [_one_row_each(output, size) for output in outputs]
        results.append(outputs)
        listeners.tell("on_predict_batch_end", index, Logs(batch=index, size=size, outputs=outputs))
        bar.advance(size)
    bar.finish()
    listeners.tell("on_predict_end", Logs())
    return [np.concatenate([np.atleast_1d(x) for x in pieces]) for pieces in zip(*results)]


def _one_row_each(output: np.ndarray, size: int) -> np.ndarray:
    shape = np.shape(output)
    return np.broadcast_to(output, (size, *shape[1:])) if shape[:1] in ((), (1,)) else output


def fit(
    model: v1.Model,
    batches: Batches,
    validation: Batches | None,
    epochs: range,
    validation_freq: int | Container[int],
    verbose: int,
    listeners: Listeners,
) -> None:
    """Trains for `epochs`, or until a callback sets `stop_training`."""
    target = model.callback_target()
    target.stop_training = False
    listeners.tell("on_train_begin", Logs())
    for epoch in epochs:
        if verbose:
            print(f"Epoch {epoch + 1}/{epochs.stop}")
        listeners.tell("on_epoch_begin", epoch, Logs())
        bar = _Progress(batches, verbose, model.stateful_metric_names)
        results = measure(model, model.train_feeds, "train", batches, listeners, bar)
        logs = Logs()
        if validation and not target.stop_training and _is_due(validation_freq, epoch + 1):
            scores = evaluate(model, validation, 0, listeners)
            logs.update((f"val_{name}", x) for name, x in zip(model.metrics_names, scores))
        own = list(zip(model.metrics_names, results))
        bar.finish([*own, *logs.items()])
        logs.update(own)
        listeners.tell("on_epoch_end", epoch, logs)
        if target.stop_training:
            break
    listeners.tell("on_train_end", Logs())


def _is_due(frequency: int | Container[int], epoch: int) -> bool:
    return epoch % frequency == 0 if isinstance(frequency, int) else epoch in frequency
