"""A model that runs over whole arrays and generators."""

import contextlib
from collections.abc import Container, Iterator, Sequence
from typing import Any, TypeAlias, cast

from compat._legacy.keras import callbacks as old_callbacks
from compat._legacy.keras.spellings import accepting
from compat._legacy.keras.training import batches, passes
from compat._legacy.keras.training.batches import Batches, Feeds, Queueing
from compat._legacy.keras.training.stepping import Data, Results, Steppable, one_or_list
from compat.runtime.internals.keras2.parts import v1

Callbacks = Sequence[v1.callbacks.Callback] | None
Stream: TypeAlias = Iterator[Any] | v1.utils.Sequence

_queue_spellings = accepting(
    max_q_size="max_queue_size", nb_worker="workers", pickle_safe="use_multiprocessing"
)


class Fittable(Steppable):
    """Adds `fit`, `evaluate`, `predict` and their forms for generators."""

    def callback_target(self) -> "Fittable":
        """Returns the model that callbacks see, which a wrapper can set as `callback_model`."""
        return getattr(self, "callback_model", None) or self

    def _labelled(self, item: Sequence[Data], class_weight: object = None) -> Feeds:
        if not isinstance(item, tuple | list) or len(item) not in (2, 3):
            raise ValueError(f"Expected (x, y) or (x, y, sample_weight), not {item!r:.200}.")
        return self.all_feeds(*item, class_weight=class_weight)

    def _unlabelled(self, item: Data) -> Feeds:
        return self.input_feeds(item[0] if isinstance(item, tuple) else item)

    @accepting(nb_epoch="epochs")
    def fit(
        self,
        x: Data | Stream = None,
        y: Data = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Callbacks = None,
        validation_split: float = 0.0,
        validation_data: Data | Stream = None,
        shuffle: bool | str = True,
        class_weight: object = None,
        sample_weight: Data = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_freq: int | Container[int] = 1,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> old_callbacks.History:
        """Trains on arrays, or on the batches that `x` yields."""
        queueing = Queueing(max_queue_size, workers, use_multiprocessing)
        held_out: Feeds = []
        with contextlib.ExitStack() as stack:
            if batches.is_stream(x):
                if y is not None or sample_weight is not None or validation_split:
                    raise ValueError("y, sample_weight and validation_split need x to be arrays.")
                training = stack.enter_context(
                    batches.of_stream(
                        x,
                        lambda item: self._labelled(item, class_weight),
                        steps_per_epoch,
                        queueing,
                        bool(shuffle),
                    )
                )
            else:
                feeds = self.all_feeds(x, y, sample_weight, class_weight, batch_size=batch_size)
                if not _is_given(validation_data) and 0 < validation_split < 1:
                    cut = int(feeds[0].shape[0] * (1 - validation_split))
                    feeds, held_out = [a[:cut] for a in feeds], [a[cut:] for a in feeds]
                training = batches.of_arrays(feeds, batch_size, steps_per_epoch, shuffle)
            validation: Batches | None = None
            if batches.is_stream(validation_data):
                validation = stack.enter_context(
                    batches.of_stream(validation_data, self._labelled, validation_steps, queueing)
                )
            else:
                if _is_given(validation_data):
                    held_out = self._labelled(validation_data)  # type: ignore[arg-type]
                by_steps = training.samples is None and not batches.is_stream(x)
                if held_out or (by_steps and validation_steps):
                    held_out = held_out or self.all_feeds(None)
                    steps = validation_steps if by_steps else None
                    size = batch_size or self._fixed_batch_size()
                    validation = batches.of_arrays(held_out, None if steps else size, steps)
            self.history = old_callbacks.History()
            listeners = passes.Listeners([*(callbacks or ()), self.history], self.callback_target())
            self._introduce(listeners, training, validation, batch_size, epochs, verbose, held_out)
            span = range(int(initial_epoch), int(epochs))
            passes.fit(self, training, validation, span, validation_freq, verbose, listeners)
        return self.history

    def _fixed_batch_size(self) -> int | None:
        return self.inputs[0].shape.as_list()[0] if self.stateful else None

    def _introduce(
        self,
        listeners: passes.Listeners,
        training: Batches,
        validation: Batches | None,
        batch_size: int | None,
        epochs: int,
        verbose: int,
        held_out: Feeds,
    ) -> None:
        if self.inputs:
            self._make_train_function()
        names = list(self.metrics_names)
        by_sample = training.samples is not None
        params = {
            "batch_size": (batch_size or 32) if by_sample else None,
            "epochs": epochs,
            "steps": None if by_sample else training.steps,
            "samples": training.samples,
            "verbose": verbose,
            "do_validation": validation is not None,
            "metrics": names + [f"val_{name}" for name in names if validation],
        }
        listeners.tell("set_params", params)
        phase = [0.0] if held_out and self.uses_learning_phase else []
        for callback in listeners.callbacks:
            callback.validation_data = [*held_out, *phase]

    @_queue_spellings
    @accepting(nb_epoch="epochs", nb_val_samples="validation_steps")
    def fit_generator(
        self,
        generator: Stream,
        steps_per_epoch: int | None = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Callbacks = None,
        validation_data: Data | Stream = None,
        validation_steps: int | None = None,
        class_weight: object = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        shuffle: bool = True,
        initial_epoch: int = 0,
        *,
        validation_freq: int | Container[int] = 1,
        samples_per_epoch: int | None = None,
    ) -> old_callbacks.History:
        if samples_per_epoch is not None:
            size = getattr(generator, "batch_size", None)
            steps_per_epoch = samples_per_epoch // size if size else samples_per_epoch
        return Fittable.fit(
            self,
            _as_stream(generator),
            epochs=epochs,
            verbose=verbose,
            callbacks=callbacks,
            validation_data=validation_data,
            shuffle=shuffle,
            class_weight=class_weight,
            initial_epoch=initial_epoch,
            steps_per_epoch=steps_per_epoch,
            validation_steps=validation_steps,
            validation_freq=validation_freq,
            max_queue_size=max_queue_size,
            workers=workers,
            use_multiprocessing=use_multiprocessing,
        )

    def evaluate(
        self,
        x: Data | Stream = None,
        y: Data = None,
        batch_size: int | None = None,
        verbose: int = 1,
        sample_weight: Data = None,
        steps: int | None = None,
        callbacks: Callbacks = None,
        **queueing: Any,
    ) -> Results:
        """Returns the mean of the loss, and of each metric if there are any."""
        if batches.is_stream(x):
            return self.evaluate_generator(
                x, steps, verbose=verbose, callbacks=callbacks, **queueing
            )
        Queueing(**queueing)  # Refuses other keywords.
        feeds = self.all_feeds(x, y, sample_weight, batch_size=batch_size)
        source = batches.of_arrays(feeds, batch_size, steps)
        listeners = passes.Listeners(callbacks, self)
        return one_or_list(passes.evaluate(self, source, verbose, listeners))

    @_queue_spellings
    @accepting(val_samples="steps")
    def evaluate_generator(
        self,
        generator: Stream,
        steps: int | None = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
        *,
        callbacks: Callbacks = None,
    ) -> Results:
        queueing = Queueing(max_queue_size, workers, use_multiprocessing)
        listeners = passes.Listeners(callbacks, self)
        with batches.of_stream(_as_stream(generator), self._labelled, steps, queueing) as source:
            return one_or_list(passes.evaluate(self, source, verbose, listeners))

    def predict(
        self,
        x: Data | Stream,
        batch_size: int | None = None,
        verbose: int = 0,
        steps: int | None = None,
        callbacks: Callbacks = None,
        **queueing: Any,
    ) -> Results:
        """Returns the model's output, or a list of them."""
        if batches.is_stream(x):
            return self.predict_generator(
                x, steps, verbose=verbose, callbacks=callbacks, **queueing
            )
        Queueing(**queueing)  # Refuses other keywords.
        source = batches.of_arrays(self.input_feeds(cast(Data, x)), batch_size, steps)
        return one_or_list(passes.predict(self, source, verbose, passes.Listeners(callbacks, self)))

    @_queue_spellings
    @accepting(val_samples="steps")
    def predict_generator(
        self,
        generator: Stream,
        steps: int | None = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
        *,
        callbacks: Callbacks = None,
    ) -> Results:
        queueing = Queueing(max_queue_size, workers, use_multiprocessing)
        listeners = passes.Listeners(callbacks, self)
        with batches.of_stream(_as_stream(generator), self._unlabelled, steps, queueing) as source:
            return one_or_list(passes.predict(self, source, verbose, listeners))


def _is_given(data: object) -> bool:
    return data is not None and not (isinstance(data, tuple | list) and not data)


def _as_stream(generator: Any) -> Stream:
    """Also takes an object that has `__next__` but no `__iter__`."""
    return generator if batches.is_stream(generator) else iter(generator.__next__, None)
