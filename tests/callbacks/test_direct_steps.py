"""Under Keras's loops, a batch of a known signature goes straight to its trace."""

import collections

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat.callbacks import as_keras_callback
from compat.runtime.internals import callbacks as internals
from tests.callbacks.support import HookRecorder, X, Y, assert_same, fit, keras_model


@pytest.fixture
def direct(monkeypatch):
    """Has an entry for each trace that is called directly."""
    calls, call = [], internals.call_trace
    monkeypatch.setattr(internals, "call_trace", lambda *args: calls.append(1) or call(*args))
    return calls


@pytest.mark.parametrize("fetches", [None, ["loss", "hidden"]], ids=["untapped", "tapped"])
def test_smaller_last_batch_trains_as_without_a_hook(fetches, direct):
    model, plain, hook = keras_model(), keras_model(), HookRecorder(fetches=fetches)

    history = fit(model, [as_keras_callback(hook)], epochs=3, batch_size=4)

    assert history.history == fit(plain, epochs=3, batch_size=4).history
    assert_same(model.get_weights(), plain.get_weights())
    assert not fetches or [len(hidden) for _, hidden in hook.results] == [4, 2] * 3
    assert len(direct) == 4


def test_batches_of_another_structure_get_another_trace(direct):
    inputs = {name: keras.Input((1,), name=name) for name in "ab"}
    model = keras.Model(inputs, inputs["a"] - 2 * inputs["b"])
    model.compile(loss="mse")
    a, b = X[:, :1], X[:, 1:]
    errors = (a - 2 * b - Y) ** 2

    for x, weights in [({"a": a, "b": b}, None), ({"b": b, "a": a}, np.full(6, 3, "float32"))]:
        hook = HookRecorder(fetches="loss")
        model.evaluate(x, Y, 2, 0, weights, callbacks=[as_keras_callback(hook)])
        assert_same(hook.results, errors.reshape(3, 2).mean(1) * (1 if weights is None else 3))
    assert len(direct) == 4


def test_predictions_are_those_of_their_batch(direct):
    model, hook = keras_model(), HookRecorder(fetches="hidden")

    outputs = model.predict(X, batch_size=2, verbose=0, callbacks=[as_keras_callback(hook)])

    assert_same([outputs, np.concatenate(hook.results)], [model(X), model.layers[0](X)])
    assert len(direct) == 2


@pytest.mark.parametrize("fetches", [None, "loss"], ids=["untapped", "tapped"])
def test_a_models_own_train_function_is_called_on_every_step(fetches, direct):
    model, calls = keras_model(), []
    make = model.make_train_function

    def make_counting(force=False):
        make(force=True)
        one_step_on_data = model.train_function
        model.train_function = lambda data: calls.append(1) or one_step_on_data(data)

    model.make_train_function = make_counting
    fit(model, [as_keras_callback(HookRecorder(fetches=fetches))])

    assert (len(calls), direct) == (3, [])


def test_functions_that_run_eagerly_later_are_still_tapped(direct):
    model, hook = keras_model(), HookRecorder(fetches="hidden")
    fit(model, [as_keras_callback(hook)])
    expected = model.layers[0](X[:2])

    tf.config.run_functions_eagerly(True)
    try:
        with pytest.warns(UserWarning, match="tf.data"):
            fit(model, [as_keras_callback(hook)])
    finally:
        tf.config.run_functions_eagerly(False)

    assert_same(hook.results[3], expected)
    assert len(direct) == 2


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: (x, x + 1),
        lambda x: x,
        lambda x: ({"a": x}, (x, None)),
        lambda x: (tf.sparse.from_dense([x]), x),
        collections.namedtuple("Batch", "x"),
    ],
    ids=["flat", "bare", "nested", "sparse", "named"],
)
def test_batches_and_their_end_are_those_of_the_iterator(shape):
    data = tf.data.Dataset.range(2).map(lambda x: shape(x))
    iterator = iter(data)

    assert repr([internals.next_batch(iterator) for _ in range(2)]) == repr(list(data))
    with pytest.raises(StopIteration):
        internals.next_batch(iterator)
