"""`Model`: Paddle's high-level training interface, over a Keras layer or a `tf.Module`."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.builtin.checkpoint import ModelCheckpoint
from compat.callbacks.builtin.progress import ProgBarLogger
from compat.callbacks.builtin.scheduler import LRScheduler
from compat.callbacks.callback import Callbacks, Logs, StrPath, fire, flatten, style_of
from compat.callbacks.checks import one_of, whole_number
from compat.callbacks.data import Arrays, Batches, Data, as_fields, as_tensors
from compat.callbacks.model import replicas
from compat.callbacks.model.passes import Passes, output_arrays
from compat.callbacks.model.stateful import ModelState
from compat.callbacks.model.steps import Outcome, Steps
from compat.callbacks.model.summary import InputSize, inputs_of, summarize
from compat.callbacks.network.inputs import Specs, describe, zeros_of
from compat.callbacks.network.members import Network, is_built, symbolic_inputs
from compat.callbacks.network.objectives import AnyMetric, Metrics, as_loss
from compat.callbacks.network.optimizer import OptimizerView
from compat.runtime.logs import warn_once
from compat.train.sessions.termination import TerminationGuard


class Model(ModelState):
    """Trains, evaluates and runs a network, and tells Paddle-style callbacks about it.

    If it or its network is made in a `tf.distribute` strategy's scope, each batch is split among
    the replicas.

    Args:
        network: A Keras layer or model, or a callable `tf.Module`. It is given `training=` if it
            takes it.
        inputs: A `tf.TensorSpec` or `keras.Input` for each input. Without them, the network's
            signature says how many of a batch's leading fields are inputs; the rest are labels.
        labels: The same for the labels.

    Raises:
        TypeError: `network` is something else.
        ValueError: Keras has another back end than TensorFlow.

    Examples:
        >>> import keras
        >>> import numpy as np
        >>> from compat import callbacks
        >>> x = np.array([[-1.0], [1.0]], "float32")
        >>> model = callbacks.Model(keras.Sequential([keras.Input([1]), keras.layers.Dense(1)]))
        >>> model.prepare(keras.optimizers.SGD(0.5), "mse")
        >>> model.fit((x, 2 * x), batch_size=2, epochs=3, verbose=0)
        >>> model.predict_batch(x)[0].round(3).tolist()
        [[-2.0], [2.0]]
    """

    def __init__(
        self, network: Network, inputs: Specs | None = None, labels: Specs | None = None
    ) -> None:
        if not isinstance(network, (keras.Layer, tf.Module)) or not callable(network):
            raise TypeError(
                f"network must be a Keras layer or a tf.Module with __call__, but is {network!r}."
            )
        if keras.backend.backend() != "tensorflow":
            raise ValueError(
                f"Model needs Keras's TensorFlow back end, not {keras.backend.backend()}. Use "
                "Keras's fit with as_keras_callback, or set KERAS_BACKEND=tensorflow."
            )
        super().__init__(network, inputs, labels)
        self._made_under = tf.distribute.get_strategy()
        self._passes: Passes | None = None
        self._uninterrupted: Any = contextlib.nullcontext()
        self.prepare()
        if self._inputs.described and not is_built(network):
            self._build(zeros_of(self._inputs.described))
            self._steps.look_at_weights()

    def prepare(
        self,
        optimizer: keras.Optimizer | OptimizerView | str | None = None,
        loss: str | Callable[..., Any] | None = None,
        metrics: AnyMetric | str | Sequence[AnyMetric | str] | None = None,
        amp_configs: str | dict[str, str] | None = None,
        *,
        run_eagerly: bool = False,
        jit_compile: bool = False,
    ) -> None:
        """Says how to train and what to measure, in place of any earlier call.

        Args:
            optimizer: A Keras optimizer. During `fit`, `LRScheduler` advances its schedule.
            loss: A Keras loss or its name, or a function `loss(*outputs, *labels)` that returns
                one loss or a list of them.
            metrics: One or a list of Keras metrics, their names, and objects like `Metric`.
            amp_configs: Only None and "O0". Keras's dtype policy decides about mixed precision.
            run_eagerly: Whether steps run without `tf.function`, for `print` and `pdb`.
            jit_compile: Whether XLA compiles them.

        Raises:
            TypeError: `optimizer` is not of Keras 3.
            ValueError: `amp_configs` is another, or `jit_compile` is combined with `run_eagerly` or
                with several replicas.
        """
        if amp_configs not in (None, "O0", {"level": "O0"}):
            raise ValueError(
                f"amp_configs={amp_configs!r} is not supported. Build the network after "
                'keras.mixed_precision.set_global_policy("mixed_float16"), and wrap the optimizer '
                "in keras.optimizers.LossScaleOptimizer."
            )
        if run_eagerly and jit_compile:
            raise ValueError("run_eagerly and jit_compile are both true. Choose one.")
        if isinstance(optimizer, OptimizerView):
            optimizer = optimizer.keras_optimizer
        optimizer = keras.optimizers.get(optimizer) if isinstance(optimizer, str) else optimizer
        if optimizer is not None and not isinstance(optimizer, keras.Optimizer):
            raise TypeError(f"optimizer must be a Keras 3 optimizer, but is {optimizer!r}.")
        strategy = replicas.strategy_for(self.network, optimizer, self._made_under)
        if strategy is not None and jit_compile:
            raise ValueError(
                "XLA cannot compile a step of several replicas. Leave out jit_compile."
            )

        def compile(step: Callable[..., Any]) -> Callable[..., Any]:
            # TensorFlow warns of retracing by code object, which all our steps share. A partial
            # is counted by itself.
            return tf.function(
                functools.partial(step),
                autograph=False,
                reduce_retracing=True,
                jit_compile=jit_compile or None,
            )

        view = None if optimizer is None else OptimizerView(optimizer)
        self._steps = Steps(
            self.network,
            view,
            None if loss is None else as_loss(loss),
            Metrics(metrics),
            (lambda step: step) if run_eagerly else compile,
            strategy,
        )
        self._optimizer, self._rising = view, self._steps.metrics.rising()
        self._metrics = self._steps.metrics.members
        if view is not None:
            view.take_over_schedule()

    def fit(
        self,
        train_data: Data | None = None,
        eval_data: Data | None = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: StrPath | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks | None = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Trains for `epochs` passes, evaluating after those where `epoch % eval_freq == 0`.

        Args:
            train_data: A tuple of arrays, or examples with `__len__` and `__getitem__`; or ready
                batches from a `tf.data.Dataset` or other iterable, which are not shuffled.
            eval_data: The same, or None.
            batch_size: One size, or a pair for training and evaluation.
            log_freq, verbose: For the default `ProgBarLogger`.
            save_dir: Where the default `ModelCheckpoint`, and `EarlyStopping`, save.
            save_freq: The default `ModelCheckpoint`'s interval, in epochs.
            drop_last: Whether to leave out a last training batch that is smaller than the rest.
            shuffle: Whether each epoch takes the training examples in a new order.
            num_workers: Has no effect, and any other than 0 warns.
            callbacks: They come after the default `ProgBarLogger`, and before the default
                `ModelCheckpoint` and `LRScheduler`. Each default is left out if one is given.
            accumulate_grad_batches: Gradients are summed over this many batches for each update.
            num_iters: Stops after this many batches, counting evaluation's. It replaces `epochs`
                if the data's length is known.

        Raises:
            RuntimeError: `prepare` has not been given both an optimizer and a loss.
            TypeError: A callback is of another style. Wrap it in `as_paddle_callback`.
            ValueError: The data has no batches, or they do not fit the network.
        """
        optimizer = self._require_training()
        sizes = as_fields(batch_size)
        if len(sizes) not in (1, 2):
            raise ValueError(f"batch_size must be one size or two, but is {batch_size!r}.")
        train = Batches("train_data", train_data, sizes[0], shuffle=shuffle, drop_last=drop_last)
        held_out = None if eval_data is None else Batches("eval_data", eval_data, sizes[-1])
        epochs, steps = whole_number("epochs", epochs, least=0), train.steps
        eval_freq = whole_number("eval_freq", eval_freq)
        group = whole_number("accumulate_grad_batches", accumulate_grad_batches)
        if num_iters is not None and whole_number("num_iters", num_iters) and steps:
            epochs, steps = num_iters // steps + 1, min(num_iters, steps)
        listed = _with_progress(callbacks, log_freq, verbose, num_workers)
        for default in (ModelCheckpoint(save_freq, save_dir), LRScheduler()):
            if not _includes(listed, type(default)):
                listed.append(default)
        params = _params(sizes[0], epochs, steps, verbose, self._metrics_name())
        self.stop_training = False
        with self._call(listed, params, num_iters, save_dir) as passes, optimizer.schedule_held():
            passes.fit(train, held_out, epochs, eval_freq, group)

    def evaluate(
        self,
        eval_data: Data,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks | None = None,
        num_iters: int | None = None,
    ) -> Logs:
        """Returns the metrics over all batches, and as `loss` a list with the last batch's.

        Args:
            eval_data, batch_size, log_freq, verbose, num_workers: As for `fit`.
            callbacks: They come after the default `ProgBarLogger`.
            num_iters: Stops after this many batches.
        """
        batches = Batches("eval_data", eval_data, batch_size)
        steps = batches.steps
        if num_iters is not None and whole_number("num_iters", num_iters) and steps:
            steps = min(num_iters, steps)
        listed = _with_progress(callbacks, log_freq, verbose, num_workers)
        params = _params(batch_size, None, None, verbose, self._metrics_name())
        with self._call(listed, params, num_iters) as passes:
            logs = passes.evaluate(batches, steps)
        return {key: logs[key] for key in ("loss", *passes.outcome.metrics) if key in logs}

    def predict(
        self,
        test_data: Data,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks | None = None,
    ) -> list[Any]:
        """Returns, for each output, a tuple of its batches, or with `stack_outputs` one array.

        Args:
            test_data: As the data of `fit`. Any labels in it are left aside.
            batch_size, num_workers, verbose, callbacks: As for `evaluate`.
        """
        batches = Batches("test_data", test_data, batch_size, labelled=False)
        listed = _with_progress(callbacks, 1 if verbose == 1 else 10, verbose, num_workers)
        with self._call(listed, _params(batch_size, None, None, verbose, [])) as passes:
            outputs = list(zip(*passes.predict(batches)))
        return [np.concatenate(each) for each in outputs] if stack_outputs else outputs

    def train_batch(
        self, inputs: Arrays, labels: Arrays | None = None, update: bool = True
    ) -> list[Any] | tuple[list[np.ndarray], list[Any]]:
        """Takes one training step, of which no callback hears.

        Args:
            inputs, labels: Each an array, or a list of them.
            update: If false, the gradients are kept and added to those of the next update.

        Returns:
            The list of losses, paired with the metrics' list if there are metrics.

        Raises:
            RuntimeError: `prepare` has not been given both an optimizer and a loss.
        """
        self._require_training()
        self._steps.look_at_weights()
        return _report(self._step("train", as_fields(inputs), as_fields(labels), update=update))

    def eval_batch(
        self, inputs: Arrays, labels: Arrays | None = None
    ) -> list[Any] | tuple[list[np.ndarray], list[Any]]:
        """Scores `inputs` against `labels`, without training.

        Returns:
            What `train_batch` does, or the metrics' list alone if there is no loss.
        """
        return _report(self._step("eval", as_fields(inputs), as_fields(labels)))

    def predict_batch(self, inputs: Arrays) -> list[np.ndarray]:
        """Returns an array for each output, given `inputs` as one array or a list of them."""
        return output_arrays(self._step("predict", as_fields(inputs), []))

    def summary(
        self, input_size: InputSize | None = None, dtype: str | Sequence[str] | None = None
    ) -> dict[str, int]:
        """Prints each Keras layer's shapes and number of parameters, from a pass over zeros.

        Args:
            input_size: A shape with its batch axis, or a `tf.TensorSpec`, or a list with one for
                each input. None and -1 count as 1. By default, the model's `inputs`, or the form
                of the first batch that it has seen.
            dtype: That of the inputs given as shapes, or a list. By default, float32.

        Returns:
            `total_params` and `trainable_params`.

        Raises:
            TypeError: `input_size` holds something else.
            ValueError: The shapes of the inputs are not known.
        """
        described = self._inputs.described or describe(symbolic_inputs(self.network))
        if input_size is not None:
            described = inputs_of(input_size, dtype)
        if not described:
            raise ValueError(
                "summary needs the shapes of the inputs. Pass input_size=(None, ...), or make the "
                "model as Model(network, inputs=[tf.TensorSpec(...)])."
            )
        return summarize(self.network, lambda: self._build(zeros_of(described)))

    def save(self, path: StrPath, training: bool = True) -> None:
        """Writes the weights and the optimizer's state, whole or not at all.

        It is a TensorFlow checkpoint, keyed by attribute path, such as `network/blocks/0/kernel`.
        Weights that have turned NaN or infinite replace no finite ones: they go to
        `<path>.non-finite`, with a warning.

        Args:
            path: The checkpoint's prefix.
            training: If false, it writes a SavedModel with a `serve` function instead, in the
                directory `path`. Other files there are left alone.

        Raises:
            DirectoryInUseError: Another process is writing checkpoints to that directory.
            ValueError: An export is asked for before the shapes of the inputs are known.
        """
        with self._uninterrupted:
            super().save(path, training)

    def _build(self, inputs: Sequence[Nest | None]) -> None:
        strategy = self._steps.strategy
        with contextlib.nullcontext() if strategy is None else strategy.scope():
            super()._build(inputs)

    def _step(
        self,
        phase: str,
        inputs: list[Any],
        labels: list[Any],
        names: frozenset[str] = frozenset(),
        update: bool = True,
    ) -> Outcome:
        self.mode = "test" if phase == "predict" else phase
        with self._uninterrupted:
            outcome = self._steps.run(phase, inputs, labels, names, update)
            if self._inputs.described is None:
                self._inputs.note([as_tensors(each, self._steps.float_dtype) for each in inputs])
        return outcome

    def _metrics_name(self) -> list[str]:
        return self._steps.log_names

    def _require_training(self) -> OptimizerView:
        if self._optimizer is None or self._steps.loss is None:
            raise RuntimeError("Training needs both: call model.prepare(optimizer, loss) first.")
        return self._optimizer

    @contextlib.contextmanager
    def _call(
        self,
        callbacks: list[Any],
        params: Logs,
        num_iters: int | None = None,
        save_dir: StrPath | None = None,
    ) -> Iterator[Passes]:
        """A callback may itself call `evaluate` or `predict`, so the outer call's state is kept."""
        outer = self._passes, self._cleanup, self._save_dir, self._uninterrupted
        self._passes = Passes(
            callbacks,
            num_iters,
            control=self,
            layout=self._inputs,
            steps=lambda: self._steps,
            take_step=self._step,
        )
        self._cleanup, self._save_dir = contextlib.ExitStack(), save_dir
        try:
            with self._cleanup:
                fire(callbacks, "set_model", self)
                fire(callbacks, "set_params", params)
                yield self._passes
        finally:
            self._passes, self._cleanup, self._save_dir, self._uninterrupted = outer

    def _on_termination(self, save: Callable[[], None]) -> None:
        if not isinstance(self._uninterrupted, TerminationGuard):
            self._uninterrupted = TerminationGuard(save)
            self._uninterrupted.install()
            self._at_exit(self._uninterrupted.uninstall)


def _with_progress(
    callbacks: Callbacks | None, log_freq: int, verbose: int, num_workers: int
) -> list[Any]:
    if num_workers:
        warn_once("num_workers has no effect. To load in parallel, use tf.data's map and prefetch.")
    listed = list(flatten(callbacks))
    for callback in listed:
        if style_of(callback) != "paddle":
            raise TypeError(
                f"{type(callback).__name__} is not a Paddle-style callback. Wrap it in "
                "compat.callbacks.as_paddle_callback."
            )
    if one_of("verbose", verbose, (0, 1, 2)) and not _includes(listed, ProgBarLogger):
        listed.insert(0, ProgBarLogger(log_freq, verbose))
    return listed


def _includes(callbacks: list[Any], cls: type) -> bool:
    members = (each for callback in callbacks for each in getattr(callback, "_adapted", [callback]))
    return any(isinstance(each, cls) for each in members)


def _params(
    batch_size: int, epochs: int | None, steps: int | None, verbose: int, metrics: list[str]
) -> Logs:
    return {
        "batch_size": batch_size,
        "epochs": epochs,
        "steps": steps,
        "verbose": verbose,
        "metrics": metrics,
    }


def _report(outcome: Outcome) -> list[Any] | tuple[list[np.ndarray], list[Any]]:
    losses = [np.asarray(loss) for loss in outcome.losses]
    if losses and outcome.metric_returns:
        return losses, outcome.metric_returns
    return losses or outcome.metric_returns
