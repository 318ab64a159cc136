"""What hooks that were written for a graph fetch and feed under `fit`."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import train
from compat.callbacks import as_keras_callback, as_paddle_callback
from tests.callbacks.support import (
    HOSTS,
    HookRecorder,
    NativeLoop,
    X,
    Y,
    assert_same,
    by_hand,
    fit,
    keras_model,
    network,
    network_of,
    paddle_model,
)

v1 = tf.compat.v1
RATES = [0.3, 0.0, 0.2]


def feeding(key, values):
    """None leaves a step unfed."""
    remaining = iter(values)
    return train.FeedFnHook(lambda: {} if (value := next(remaining)) is None else {key: value})


def column(hook, index):
    return np.concatenate([result[index] for result in hook.results])


@HOSTS
def test_hook_fetches_the_batch_and_the_outputs(make, adapt):
    model, weights = make(keras.optimizers.SGD(0.0)), np.arange(6, dtype="float32")
    hook = HookRecorder(
        fetches=["inputs", "labels:0", "sample_weights", "IteratorGetNext:1", "outputs", "loss"]
    )
    data = tf.data.Dataset.from_tensor_slices((X, Y, weights)).batch(4)

    model.fit(data, verbose=0, shuffle=False, callbacks=[adapt(hook)])

    assert_same([column(hook, n) for n in range(5)], [X, Y, weights, Y, network()(X)])
    assert_same([hook.results[0][5]], [np.mean(((network()(X) - Y)[:, 0] ** 2 * weights)[:4])])


def test_members_of_a_batch_answer_to_their_keys_and_their_inputs_names():
    inputs = [keras.Input((2,), name="a"), keras.Input((1,), name="b")]
    model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.concatenate(inputs)))
    model.compile("sgd", "mse", run_eagerly=True)
    by_place = HookRecorder(fetches=["a:0", "inputs/1", "sample_weights"])
    by_key = HookRecorder(fetches=["features/a", "b"])

    model.fit([X, Y], Y, shuffle=False, verbose=0, callbacks=[as_keras_callback(by_place)])
    model.predict({"a": X, "b": Y}, verbose=0, callbacks=[as_keras_callback(by_key)])

    assert_same([*by_place.results[0], *by_key.results[0]], [X, Y, np.ones(6), X, Y])


@HOSTS
def test_fed_rate_is_in_force_for_its_step_alone(make, adapt):
    model, seen = make(), HookRecorder(fetches="learning_rate:0")

    fit(model, [adapt([feeding("learning_rate:0", [0.3, None, 0.2]), seen])])

    assert_same(network_of(model).get_weights(), by_hand(3, [0.3, 0.1, 0.2])[1])
    assert_same([seen.results, model.optimizer.learning_rate.numpy()], [[0.3, 0.1, 0.2], 0.1])


def test_fed_rate_reaches_the_optimizer_inside_loss_scaling():
    model = keras_model(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1)))

    fit(model, [as_keras_callback(feeding("learning_rate", RATES))])

    assert_same(model.get_weights(), by_hand(3, RATES)[1])


def test_native_step_is_given_the_feeds_that_it_names_and_variables_take_the_rest():
    loop = NativeLoop()

    loop.run([feeding("learning_rate", RATES)], limit=3)

    assert_same(loop.network.get_weights(), by_hand(3, RATES)[1])


@HOSTS
@pytest.mark.parametrize("mode", [{}, {"jit_compile": True}], ids=str)
def test_declared_value_is_fed_without_another_trace(make, adapt, mode):
    weight, traces = train.feedable("term_weight", 1.0), []

    def loss(y_true, y_pred):
        traces.append(1)
        return weight * (y_true - y_pred) ** 2

    model = make()
    (getattr(model, "prepare", None) or model.compile)(keras.optimizers.SGD(0.1), loss, **mode)
    fit(model)
    traced = len(traces)
    fit(model, [adapt(feeding("term_weight", [3.0, 0, 2.0]))])

    assert_same(network_of(model).get_weights(), by_hand(6, [0.1] * 3 + RATES)[1])
    assert len(traces) == traced


def test_hook_feeds_tensors_variables_and_its_own_placeholders():
    class Feeder(train.SessionRunHook):
        def __init__(self, find):
            self.find, self.doubled = find, []

        def begin(self):
            self.key, self.own = self.find(), v1.placeholder(tf.float32)
            self.twice = 2 * self.own

        def before_run(self, run_context):
            return train.SessionRunArgs(self.twice, {self.key: 0.0, self.own: len(self.doubled)})

        def after_run(self, run_context, run_values):
            self.doubled.append(run_values.results)

    model = keras_model(keras.optimizers.SGD(0.1, name="sgd"), run_eagerly=True)
    for find in [
        lambda: v1.get_default_graph().get_tensor_by_name("learning_rate:0"),
        lambda: v1.get_default_graph().get_tensor_by_name("sgd/learning_rate:0"),
        lambda: v1.global_variables("sgd/learning_rate")[0],
    ]:
        fit(model, [as_keras_callback(hook := Feeder(find))])

        assert_same(model.get_weights(), network().get_weights())
        assert hook.doubled == [0, 2, 4]


def test_rate_of_a_dropout_layer_is_fed():
    def run(hooks):
        layers = [keras.layers.Dropout(0.5, seed=3, name="drop"), keras.layers.Dense(1)]
        model, seen = keras.Sequential([keras.Input((200,)), *layers]), HookRecorder(fetches="drop")
        model.compile("sgd", "mse")
        listed = [as_keras_callback([*hooks, seen])]
        model.fit(np.ones((3, 200)), Y[:3], batch_size=1, verbose=0, callbacks=listed)
        return seen.results

    fed, unfed = run([feeding("drop/rate", [0.0, 0.75, None])]), run([])

    assert [set(np.unique(each)) for each in fed] == [{1}, {0, 4}, {0, 2}]
    assert_same(fed[2], unfed[2])


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"learning_rate": 0.0, "hidden/bias": [0, 0, 0]}, "hidden/bias is trainable"),
        ({"learning_rate": [0.0, 0.0]}, r"shape \(2,\)"),
        ({"learning_rate": 0.0, "keep_prob": 1}, "feeds keep_prob.*On offer.*learning_rate"),
    ],
)
def test_bad_feed_is_refused_before_the_step_and_leaves_nothing_behind(feeds, message):
    model = keras_model()

    with pytest.raises(ValueError, match=message):
        fit(model, [as_keras_callback(train.FeedFnHook(lambda: feeds))])

    assert_same(
        [model.optimizer.iterations.numpy(), model.optimizer.learning_rate.numpy()], [0, 0.1]
    )


def test_feedable_is_a_placeholder_in_a_graph_and_is_refused_inside_a_step():
    with pytest.raises(RuntimeError, match="__init__"):
        tf.function(lambda: train.feedable("rate", 1.0), autograph=False)()
    with tf.Graph().as_default(), tf.name_scope("layer"):
        rate = train.feedable("rate", 1.0)
        with train.MonitoredSession() as session:
            assert [session.run(rate), session.run(rate, {"rate:0": 2.0})] == [1, 2]


@pytest.mark.parametrize("name", [None, "net"])
def test_weights_and_layers_answer_to_the_names_of_tf1(name):
    class Finder(HookRecorder):
        def begin(self):
            super().begin()
            self.scoped = [v.name for v in v1.trainable_variables("hidden")]
            with v1.variable_scope("hidden", reuse=True):
                reused = v1.get_variable("kernel")
            find = v1.get_default_graph().get_tensor_by_name
            self.fetches = [reused, tf.norm(find("hidden/kernel:0")), "hidden/kernel:0"]
            self.fetches += [find("hidden/BiasAdd:0"), "hidden/Relu:0"]

    hidden = keras.layers.Dense(3, "relu", name="hidden")
    model = keras.Sequential([keras.Input((2,)), hidden, keras.layers.Dense(1)], name=name)
    model.compile(keras.optimizers.SGD(0.0), "mse")

    fit(model, [as_keras_callback(hook := Finder())])

    kernel, scope = hidden.kernel.numpy(), "net/" if name else ""
    assert hook.scoped == [f"{scope}hidden/kernel:0", f"{scope}hidden/bias:0"]
    before = X[:2] @ kernel
    assert_same(hook.results[0], [kernel, np.linalg.norm(kernel), kernel, before, before.clip(0)])


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize("host", ["keras", "model"])
def test_expose_works_under_xla_with_a_short_last_batch(host, watched):
    def loss(y_true, y_pred):
        return train.expose("residual", y_pred - y_true) ** 2

    model = keras_model() if host == "keras" else paddle_model()
    adapt = as_keras_callback if host == "keras" else as_paddle_callback
    (getattr(model, "prepare", None) or model.compile)("sgd", loss, jit_compile=True)
    hook = HookRecorder(fetches="residual" if watched else None)

    fit(model, [adapt(hook)], batch_size=4)

    assert [len(each) for each in hook.results] == ([4, 2] if watched else [0, 0])


def test_train_step_with_two_optimizers_gives_both_gradients_and_its_steps_count():
    class Two(keras.Model):
        def __init__(self):
            super().__init__()
            self.net = network()
            self.first, self.second = keras.optimizers.SGD(0.1), keras.optimizers.SGD(0.1)

        def train_step(self, data):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((self.net(data[0]) - data[1]) ** 2)
            pairs = list(zip(tape.gradient(loss, self.net.weights), self.net.weights))
            self.first.apply_gradients(pairs[:2])
            self.second.apply_gradients(pairs[2:])
            return {"loss": loss}

    model = Two()
    model.compile()
    hook = HookRecorder(fetches=["loss", "gradients/hidden/kernel", "gradients/out/bias", "labels"])

    fit(model, [as_keras_callback(hook)])
    fit(model, [as_keras_callback(hook)])

    assert hook.steps == [1, 2, 3, 4, 5, 6]
    for result, expected in zip(hook.results, by_hand(6)[0]):
        assert_same(result[:2], [expected["loss"], expected["gradient"]])


def test_hook_sees_the_whole_batch_of_several_replicas_and_changes_them_all(mirrored):
    class Halve(HookRecorder):
        def begin(self):
            super().begin()
            self.halve = [v.assign(v / 2) for v in v1.trainable_variables()]

        def end(self, session):
            session.run(self.halve)

    def loss(y_true, y_pred):
        return train.expose("residual", y_pred - y_true) ** 2

    with mirrored.scope():
        model = network()
        model.compile(keras.optimizers.SGD(0.1), loss)
        hook = Halve(fetches=["loss", "hidden", "labels", "residual", "hidden/bias"])
        listed = [as_keras_callback([hook, feeding("learning_rate", [0, 0])])]
        model.fit(X[:5], Y[:5], 4, verbose=0, shuffle=False, callbacks=listed)

    residual = network()(X[:5]).numpy() - Y[:5]
    assert_same([r[0] for r in hook.results], [np.mean(residual[:4] ** 2), residual[4, 0] ** 2])
    assert_same([column(hook, n) for n in (1, 2, 3)], [network().layers[0](X[:5]), Y[:5], residual])
    for weight, first in zip(model.weights, network().get_weights()):
        assert_same([part.numpy() for part in weight.value.values], [first / 2] * 2)
