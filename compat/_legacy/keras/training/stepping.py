"""A model that can be compiled, and run on one batch."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from compat._legacy.keras import backend, layers, optimizers
from compat._legacy.keras.training import compiling
from compat._legacy.keras.training.batches import Feeds
from compat.runtime.internals.keras2.network import Network
from compat.runtime.internals.keras2.parts import backend as today
from compat.runtime.internals.keras2.parts import training_utils
from compat.runtime.internals.keras2.shapes import shape_of

Data = np.ndarray | Sequence[Any] | Mapping[str, Any] | None  # For one or several placeholders.
Results = np.ndarray | list[np.ndarray]


def one_or_list(values: Sequence[Any]) -> Results:
    return values[0] if len(values) == 1 else list(values)


def _is_tensors(data: Data) -> bool:
    return any(map(tf.is_tensor, data if isinstance(data, list | tuple) else [data]))


def _arrays(data: Data, names: list[str], shapes: list[Any] | None, what: str) -> Feeds:
    if _is_tensors(data):
        return [x if tf.is_tensor(x) else np.asarray(x) for x in tf.nest.flatten(data)]
    if isinstance(data, tuple):
        data = list(data)
    return training_utils.standardize_input_data(data, names, shapes, False, what)


class Steppable(Network):
    """Keeps what `compile` made in the attributes that programs read and change.

    A program may append to `metrics_names` and `metrics_tensors`, or replace `total_loss`, until
    the first step. It may also replace `train_function`, `test_function` and `predict_function`.
    """

    # Keras 2 computes these. Here they are plain values.
    metrics: Any = ()
    metrics_names: Any = ()
    sample_weights: Any = ()
    _feed_targets: Any = ()
    _feed_sample_weights: Any = ()
    _settings: dict[str, Any] | None = None
    _outcome: compiling.Compiled | None = None

    def compile(
        self,
        optimizer: object,
        loss: object = None,
        metrics: object = None,
        loss_weights: object = None,
        sample_weight_mode: object = None,
        weighted_metrics: object = None,
        target_tensors: object = None,
        **kwargs: Any,
    ) -> None:
        """Sets the model up for training. `kwargs` are for the session's `run`."""
        settings = {
            "loss": loss or [],
            "metrics": metrics or [],
            "loss_weights": loss_weights,
            "sample_weight_mode": sample_weight_mode,
            "weighted_metrics": weighted_metrics,
            "target_tensors": target_tensors,
        }
        chosen = optimizers.get(optimizer)
        self.__dict__.update(settings, optimizer=chosen, _settings=settings, _outcome=None)
        self.__dict__.update(_function_kwargs=kwargs)
        if self.outputs:
            self._compiled()

    def _compiled(self) -> compiling.Compiled:
        if self._settings is None:
            raise RuntimeError("Compile the model before training or evaluating it.")
        if self._outcome is not None:
            return self._outcome
        made = compiling.build(self, self._settings)
        weights = [output.weights for output in made.outputs]
        self.__dict__.update(
            _outcome=made,
            _is_compiled=True,
            _collected_trainable_weights=self.trainable_weights,
            _feed_targets=[output.target for output in made.outputs if output.is_fed],
            _feed_sample_weights=weights,
            sample_weights=weights,
            targets=[output.target for output in made.outputs],
            loss_functions=made.losses,
            total_loss=made.total_loss,
            metrics_names=made.names,
            metrics_tensors=made.tensors,
            metrics_updates=made.updates,
            stateful_metric_names=list(made.stateful),
            stateful_metric_functions=list(made.stateful.values()),
            train_function=None,
            test_function=None,
            predict_function=None,
        )
        return made

    def add_metric(self, value: tf.Tensor, name: str | None = None, **kwargs: object) -> None:
        super().add_metric(value, name, **kwargs)
        if self._outcome is not None and name is not None:
            self._outcome.report(name, tf.reduce_mean(value))

    def reset_metrics(self) -> None:
        for metric in getattr(self, "stateful_metric_functions", ()):
            metric.reset_states()

    def _function(
        self, name: str, fed: list[tf.Tensor], outputs: list[tf.Tensor], updates: list[Any]
    ) -> None:
        options = getattr(self, "_function_kwargs", {})
        inputs = [*self.fed_inputs().values(), *fed, today.learning_phase()]
        self.__dict__[name] = backend.function(inputs, outputs, updates, name=name, **options)

    def _measuring_function(self, name: str, updates: list[Any]) -> None:
        fed = [*self._feed_targets, *self._feed_sample_weights]
        outputs = [self.total_loss, *self.metrics_tensors]
        self._function(name, fed, outputs, [*updates, *self.metrics_updates])

    def _make_train_function(self) -> None:
        self._compiled()
        if self.train_function is None:
            weights = self._collected_trainable_weights
            with tf.compat.v1.name_scope(f"training/{type(self.optimizer).__name__.strip('_')}"):
                steps = self.optimizer.get_updates(params=weights, loss=self.total_loss)
            self._measuring_function("train_function", [*self.updates_on(self.inputs), *steps])

    def _make_test_function(self) -> None:
        self._compiled()
        if self.test_function is None:
            updates = self.updates_on(self.inputs, stateful_only=True)
            self._measuring_function("test_function", updates)

    def _make_predict_function(self) -> None:
        if getattr(self, "predict_function", None) is None:
            updates = self.updates_on(self.inputs, stateful_only=True)
            self._function("predict_function", [], list(self.outputs), updates)

    def _dense(self, feeds: Feeds) -> Feeds:
        sparse = [today.is_sparse(x) for x in self.fed_inputs().values()] + [False] * len(feeds)
        return [
            x.toarray() if hasattr(x, "toarray") and not keep else x
            for x, keep in zip(feeds, sparse)
        ]

    def train_feeds(self, feeds: Feeds) -> list[np.ndarray]:
        self._make_train_function()
        return self.train_function([*self._dense(feeds), 1])

    def test_feeds(self, feeds: Feeds) -> list[np.ndarray]:
        self._make_test_function()
        return self.test_function([*self._dense(feeds), 0])

    def predict_feeds(self, feeds: Feeds) -> list[np.ndarray]:
        self._make_predict_function()
        return self.predict_function([*self._dense(feeds), 0])

    def input_feeds(self, x: Data) -> Feeds:
        """Returns an array for each input. A model that has no inputs yet is built for `x`."""
        if not self.inputs:
            several = isinstance(x, list | tuple) and all(hasattr(part, "shape") for part in x)
            arrays: Any = x if several else [x]
            shapes = [np.shape(array)[1:] or (1,) for array in arrays]
            self(one_or_list([layers.Input(shape) for shape in shapes]))
        fed = self.fed_inputs()
        return _arrays(x, list(fed), [shape_of(tensor) for tensor in fed.values()], "input")

    def _standardize_user_data(
        self,
        x: Data,
        y: Data = None,
        sample_weight: Data = None,
        class_weight: object = None,
        check_array_lengths: bool = True,
        batch_size: int | None = None,
    ) -> tuple[Feeds, Feeds, Feeds]:
        inputs = self.input_feeds(x)
        outputs = self._compiled().outputs
        fed = [output for output in outputs if output.is_fed]
        names = [output.name for output in fed]
        if y is None and fed:
            raise ValueError(f"The outputs {names} have a loss, so they need targets.")
        targets = _arrays(y, names, [output.target_shape for output in fed], "target")
        by_sample = training_utils.standardize_sample_weights(sample_weight, names)
        by_class = training_utils.standardize_class_weights(class_weight, names)
        given = dict(zip(map(id, fed), zip(targets, by_sample, by_class)))
        weights = [_weights(x, *given[id(x)]) if x.is_fed else _ones(x) for x in outputs]
        if check_array_lengths and not _is_tensors([*inputs, *targets]):
            training_utils.check_array_lengths(inputs, targets)
        if len(fed) < len(outputs) and inputs and not _is_tensors(inputs):
            weights = [np.broadcast_to(x, (inputs[0].shape[0], *x.shape[1:])) for x in weights]
        if self.stateful and batch_size and inputs[0].shape[0] % batch_size:
            raise ValueError(
                f"A stateful model needs whole batches, but {inputs[0].shape[0]} samples do not "
                f"divide into batches of {batch_size}."
            )
        return inputs, targets, weights

    def all_feeds(self, *data: Any, **options: Any) -> Feeds:
        """Returns the inputs, targets and weights in one list."""
        return [x for part in self._standardize_user_data(*data, **options) for x in part]

    def train_on_batch(
        self,
        x: Data,
        y: Data = None,
        sample_weight: Data = None,
        class_weight: object = None,
        reset_metrics: bool = True,
    ) -> Results:
        results = self.train_feeds(self.all_feeds(x, y, sample_weight, class_weight))
        if reset_metrics:
            self._reset_metric_objects()
        return one_or_list(results)

    def test_on_batch(
        self, x: Data, y: Data = None, sample_weight: Data = None, reset_metrics: bool = True
    ) -> Results:
        results = self.test_feeds(self.all_feeds(x, y, sample_weight))
        if reset_metrics:
            self._reset_metric_objects()
        return one_or_list(results)

    def _reset_metric_objects(self) -> None:
        # Keras 2.2's stateful layers kept counting from one call to the next.
        for metric in self.stateful_metric_functions:
            if hasattr(metric, "update_state"):
                metric.reset_states()

    def predict_on_batch(self, x: Data) -> Results:
        return one_or_list(self.predict_feeds(self.input_feeds(x)))


def _ones(output: compiling.Output) -> np.ndarray:
    return np.ones((1, 1) if output.weight_mode else 1, today.floatx())


def _weights(
    output: compiling.Output, target: np.ndarray, by_sample: Data, by_class: object
) -> np.ndarray:
    if by_class is not None and (by_sample is not None or not isinstance(by_class, dict)):
        reason = "beside sample_weight" if by_sample is not None else "unless it is a dictionary"
        warnings.warn(f"class_weight is ignored {reason}.", stacklevel=2)
        by_class = None
    if tf.is_tensor(target):
        return _ones(output)
    if by_sample is None and by_class is None:
        return np.ones(target.shape[: 2 if output.weight_mode else 1], today.floatx())
    by_sample = None if by_sample is None else np.asarray(by_sample)
    return training_utils.standardize_weights(target, by_sample, by_class, output.weight_mode)
