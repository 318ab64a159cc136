"""`Predictor`: a model that stays loaded between requests."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from compat import train
from compat.estimator.building import graphs
from compat.estimator.building.recipe import HasRecipe, Recipe
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.running import prediction
from compat.runtime.logs import logger
from compat.train.checkpoints import files, state_file

# Each kind of request has a graph and weights of its own, unless a receiver describes them all.
_MAX_MODELS = 4
_REMOTE_CHECK_SECS = 1.0


class Predictor:
    """Maps a batch of features to a batch of predictions. See `Estimator.predictor`.

    Any number of threads may call it. Each request is answered from one checkpoint, whole.

    Args:
        estimator: The model.
        receiver_fn, predict_keys, checkpoint_path: As for `Estimator.predictor`.
    """

    def __init__(
        self,
        estimator: HasRecipe,
        receiver_fn: Callable[[], Any] | None,
        predict_keys: Iterable[str] | None,
        checkpoint_path: str | None,
    ) -> None:
        recipe = self._recipe = estimator._graph_recipe()
        self._receiver_fn = receiver_fn
        self._keys = None if predict_keys is None else list(predict_keys)
        self._follows = checkpoint_path is None
        self._listing = os.path.join(recipe.config.model_dir, state_file.NAME)
        self._stamp = self._read_stamp() if self._follows else None
        self._checkpoint = checkpoint_path or recipe.checkpoint()
        self._models: dict[Any, _Model] = {}
        self._lock = threading.Lock()
        self._closed = False
        if receiver_fn is not None:
            self._model_for(None)

    @property
    def checkpoint_path(self) -> str:
        """The checkpoint whose weights are loaded."""
        return self._checkpoint

    def __call__(self, features: Any) -> Any:
        """Returns the predictions for `features`: one batch, as an array or a dict of them."""
        if self._follows and self._read_stamp() != self._stamp:
            self._reload()
        kind = None
        if self._receiver_fn is None:
            named = features if isinstance(features, dict) else {None: features}
            features = {name: _as_batch(name, value) for name, value in named.items()}
            kind = frozenset((name, _dtype(a), a.shape[1:]) for name, a in features.items())
        return (self._models.get(kind) or self._model_for(kind))(features)

    def close(self) -> None:
        """Frees the weights."""
        with self._lock:
            self._closed, self._follows = True, False
            while self._models:
                self._models.popitem()[1].close()

    def __enter__(self) -> Predictor:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def _read_stamp(self) -> Any:
        if not files.is_local(self._listing):
            return time.monotonic() // _REMOTE_CHECK_SECS
        with contextlib.suppress(OSError):
            return files.stamp(self._listing)
        return None

    def _reload(self) -> None:
        with self._lock:
            stamp = self._read_stamp()
            if stamp == self._stamp or self._closed:
                return
            try:
                newest = self._recipe.checkpoint()
                if newest != self._checkpoint or files.is_local(newest):
                    # Requests under way finish on the old models, which go with their last one.
                    self._models = {kind: self._load(kind, newest) for kind in self._models}
                    self._checkpoint = newest
            except (tf.errors.OpError, ValueError) as error:
                logger.warning("Still predicting from %s: %s", self._checkpoint, error)
            self._stamp = stamp

    def _model_for(self, kind: Any) -> _Model:
        with self._lock:
            if self._closed:
                raise RuntimeError("The predictor is closed. Call Estimator.predictor() again.")
            if kind not in self._models:
                self._models[kind] = self._load(kind, self._checkpoint)
                if len(self._models) > _MAX_MODELS:
                    del self._models[next(iter(self._models))]
                    logger.warning(
                        "The predictor loads the model again for each new shape of features. "
                        "Give it a serving_input_receiver_fn whose placeholders fit them all."
                    )
            return self._models[kind]

    def _load(self, kind: Any, checkpoint: str) -> _Model:
        def load(receiver_fn: Callable[[], Any]) -> _Model:
            return _Model(self._recipe, receiver_fn, self._keys, checkpoint)

        if self._receiver_fn is not None:
            return load(self._receiver_fn)
        # NumPy makes float64 unless told otherwise, and few models take it.
        if any(dtype == tf.float64 for _, dtype, _ in kind):
            with contextlib.suppress(TypeError, ValueError, tf.errors.InvalidArgumentError):
                return load(lambda: _Placeholders(kind, tf.float32))
        return load(lambda: _Placeholders(kind, tf.float64))


class _Placeholders:
    def __init__(self, kind: Any, doubles: tf.DType) -> None:
        self.receiver_tensors = {
            name: tf.compat.v1.placeholder(
                doubles if dtype == tf.float64 else dtype, (None, *shape)
            )
            for name, dtype, shape in sorted(kind, key=lambda entry: str(entry[0]))
        }
        self.features = self.receiver_tensors.get(None, dict(self.receiver_tensors))


class _Model:
    def __init__(
        self, recipe: Recipe, receiver_fn: Callable[[], Any], keys: Any, checkpoint: str
    ) -> None:
        with graphs.fresh_graph(recipe, fed=True) as self._graph:
            receiver = receiver_fn()
            self._inputs = receiver.receiver_tensors
            spec = recipe.model(receiver.features, None, ModeKeys.PREDICT)
            self._outputs = prediction.select(spec.predictions, keys)
            creator = train.ChiefSessionCreator(
                spec.scaffold,
                config=graphs.session_config(recipe.config),
                checkpoint_filename_with_path=checkpoint,
            )
            hooks = spec.prediction_hooks
            # Hooks are written for one thread.
            self._turn = threading.Lock() if hooks else None
            self._session: Any = (
                train.MonitoredSession(creator, hooks) if hooks else creator.create_session()
            )

    def __call__(self, features: Any) -> Any:
        if not isinstance(features, dict) and len(self._inputs) == 1:
            features = dict.fromkeys(self._inputs, features)
        if not isinstance(features, dict) or features.keys() != self._inputs.keys():
            given = list(features) if isinstance(features, dict) else type(features).__name__
            raise ValueError(f"The predictor takes a dict of {list(self._inputs)}, given: {given}.")
        feeds = {tensor: features[name] for name, tensor in self._inputs.items()}
        if self._turn is None:
            return self._session.run(self._outputs, feeds)
        with self._turn, self._graph.as_default():
            return self._session.run(self._outputs, feeds)

    def close(self) -> None:
        with self._graph.as_default():
            self._session.close()


def _as_batch(name: str | None, value: Any) -> np.ndarray:
    batch = np.asarray(value)
    if not batch.ndim:
        raise ValueError(
            f"The predictor takes batches, but {name or 'the feature'!r} is {value!r}. "
            "Put a single example in a list."
        )
    return batch


def _dtype(batch: np.ndarray) -> tf.DType:
    return tf.string if batch.dtype.kind in "OSU" else tf.as_dtype(batch.dtype)
