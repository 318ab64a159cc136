"""A TF2-style model_fn gives the numbers of the same code in a hand-written loop."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import train
from compat.estimator import Estimator, EstimatorSpec, ModeKeys, RunConfig, export

X = np.random.RandomState(0).normal(size=(8, 3)).astype(np.float32)
Y = X.sum(axis=1, keepdims=True)
v1 = tf.compat.v1


def one_batch():
    return tf.data.Dataset.from_tensors(({"x": X}, Y))


def forever():
    return one_batch().repeat()


def network():
    def dense(units, seed):
        return keras.layers.Dense(units, kernel_initializer=keras.initializers.GlorotUniform(seed))

    middle = [keras.layers.BatchNormalization(momentum=0.5), keras.layers.Dropout(0.25, seed=3)]
    return keras.Sequential([dense(4, 1), *middle, dense(1, 2)])


def step(model, optimizer, x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x, training=True) - y))
    gradients = tape.gradient(loss, model.trainable_variables)
    return loss, optimizer.apply_gradients(zip(gradients, model.trainable_variables))


def model_fn_over(parts, train_op=lambda applied: applied):
    def model_fn(features, labels, mode):
        model, optimizer = parts()
        if mode == ModeKeys.TRAIN:
            loss, applied = step(model, optimizer, features["x"], labels)
            return EstimatorSpec(mode, loss=loss, train_op=train_op(applied))
        output = model(features["x"], training=False)
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, {"y": output})
        error = keras.metrics.MeanAbsoluteError()
        error.update_state(labels, output)
        loss = tf.reduce_mean(tf.square(output - labels))
        return EstimatorSpec(mode, loss=loss, eval_metric_ops={"error": error})

    return model_fn


def inside():
    # The gradient of a bias before batch norm is rounding noise, which a small epsilon magnifies.
    return network(), keras.optimizers.Adam(0.05, epsilon=1e-3)


def outside():
    parts = inside()
    return lambda: parts


class Losses(train.SessionRunHook):
    def __init__(self):
        self.seen = []

    def before_run(self, run_context):
        return train.SessionRunArgs(v1.get_collection(v1.GraphKeys.LOSSES)[-1])

    def after_run(self, run_context, run_values):
        self.seen.append(run_values.results)


@pytest.fixture(scope="module")
def by_hand():
    model, optimizer = inside()
    losses = [float(step(model, optimizer, X, Y)[0]) for _ in range(4)]
    return losses, model(X).numpy()


def close(got, want):
    np.testing.assert_allclose(got, want, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("place", "options"),
    [
        (lambda: inside, {}),
        (outside, {}),
        (lambda: inside, {"run_eagerly": True}),
        (outside, {"run_eagerly": True}),
    ],
    ids=["inside", "outside", "inside-eager", "outside-eager"],
)
def test_trains_resumes_evaluates_predicts_and_exports(tmp_path, by_hand, place, options):
    losses, (want_losses, want) = Losses(), by_hand
    Estimator(model_fn_over(place()), tmp_path).train(forever, [losses], steps=2)
    # New objects, which Keras numbers differently when they are made outside.
    model = Estimator(model_fn_over(place()), tmp_path, RunConfig(**options))
    model.train(forever, [losses], steps=2)

    close(losses.seen, want_losses)
    results = model.evaluate(forever, steps=2)
    assert results["global_step"] == 4
    close(results["error"], np.abs(want - Y).mean())
    close([row["y"] for row in model.predict(one_batch)], want)
    receiver = export.build_raw_serving_input_receiver_fn({"x": tf.TensorSpec([1, 3])})
    served = tf.saved_model.load(model.export_saved_model(tmp_path / "export", receiver))
    close(served.signatures["serving_default"](x=tf.constant(X))["y"], want)


@pytest.mark.parametrize(
    "train_op",
    [
        lambda _: None,
        lambda _: tf.no_op(),
        lambda applied: tf.group(applied, v1.train.get_global_step().assign_add(1)),
        lambda _: [v1.train.get_or_create_global_step().assign_add(1), None][1],
    ],
    ids=["none", "no_op", "own-step", "own-step-dropped"],
)
@pytest.mark.parametrize("eager", [False, True])
def test_each_way_of_saying_train_op(tmp_path, by_hand, train_op, eager):
    losses = Losses()
    model = Estimator(model_fn_over(inside, train_op), tmp_path, RunConfig(run_eagerly=eager))
    model.train(forever, [losses], steps=3)

    close(losses.seen, by_hand[0][:3])


def test_jit_compile_gives_the_same_losses(tmp_path):
    def parts():  # XLA draws other random numbers, so there is no dropout.
        model, optimizer = inside()
        model.layers[2].rate = 0
        return model, optimizer

    losses, twin = Losses(), parts()
    model = Estimator(model_fn_over(parts), tmp_path, RunConfig(jit_compile=True))
    model.train(forever, [losses], steps=3)

    close(losses.seen, [step(*twin, X, Y)[0] for _ in range(3)])


def test_objects_in_params_end_up_trained(tmp_path, by_hand):
    def model_fn(features, labels, mode, params):
        loss, _ = step(*params["parts"], features["x"], labels)
        return EstimatorSpec(mode, loss=loss)

    parts = inside()
    model = Estimator(model_fn, tmp_path, params={"parts": parts}).train(forever, steps=4)
    close(parts[0](X), by_hand[1])

    # The update is built in every mode here, and must run in only one.
    model.evaluate(forever, steps=3)
    assert int(parts[1].iterations.numpy()) == 4


@pytest.mark.parametrize("made_outside", [False, True])
@pytest.mark.parametrize("eager", [False, True])
def test_plain_variables_and_a_tape(tmp_path, made_outside, eager):
    shared, target = tf.Variable(0.0, name="w"), tf.constant(1.0)
    unrelated = tf.function(lambda: train.expose("of another step", target))
    unrelated()

    def model_fn(features, labels, mode):
        w = shared if made_outside else tf.Variable(0.0, name="w")
        with tf.GradientTape() as tape:
            loss = tf.square(w - target)
        w.assign_sub(0.25 * tape.gradient(loss, w))
        return EstimatorSpec(mode, loss=loss, train_op=tf.no_op())

    model = Estimator(model_fn, tmp_path, RunConfig(run_eagerly=eager)).train(forever, steps=2)

    assert model.get_variable_value("w") == 0.75


@pytest.mark.parametrize("eager", [False, True])
def test_keras_3_layers_under_a_v1_optimizer(tmp_path, eager):
    def model_fn(features, labels, mode):
        model = network()
        loss = tf.reduce_mean(tf.square(model(features["x"], training=True) - labels))
        optimizer = v1.train.GradientDescentOptimizer(0.1)
        train_op = optimizer.minimize(loss, v1.train.get_global_step(), model.trainable_variables)
        return EstimatorSpec(mode, loss=loss, train_op=train_op)

    losses = Losses()
    model = Estimator(model_fn, tmp_path, RunConfig(run_eagerly=eager))
    model.train(forever, [losses], steps=3)

    twin, optimizer = network(), keras.optimizers.SGD(0.1)
    close(losses.seen, [step(twin, optimizer, X, Y)[0] for _ in range(3)])
    mean = model.get_variable_value("sequential/batch_normalization/moving_mean")
    close(mean, twin.layers[1].moving_mean.numpy())


@pytest.mark.parametrize("eager", [False, True])
def test_loaded_weights_are_first_values_and_the_rate_follows_the_code(tmp_path, eager):
    def model_fn(features, labels, mode, params):
        layer = keras.layers.Dense(2000, use_bias=False)
        layer.build((None, 3))
        layer.set_weights([np.ones((3, 2000), np.float32)])
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(layer.kernel)
        keras.optimizers.SGD(params["rate"]).apply(
            tape.gradient(loss, layer.weights), layer.weights
        )
        return EstimatorSpec(mode, loss=loss)

    for rate in (0.25, 1.0):
        model = Estimator(model_fn, tmp_path, RunConfig(run_eagerly=eager), {"rate": rate})
        model.train(forever, steps=2)

    assert (model.get_variable_value("dense/kernel") == -1.5).all()


def test_functional_model_with_embedding_lstm_and_accumulation(tmp_path):
    ids = np.random.RandomState(0).randint(0, 5, (8, 3))

    def parts():
        given = keras.Input((3,), dtype="int64")
        hidden = keras.layers.LSTM(2)(keras.layers.Embedding(5, 2)(given))
        optimizer = keras.optimizers.AdamW(0.1, gradient_accumulation_steps=2, clipnorm=1.0)
        return keras.Model(given, keras.layers.Dense(1)(hidden)), optimizer

    losses = Losses()
    model = Estimator(model_fn_over(parts), tmp_path, RunConfig(tf_random_seed=7))
    model.train(lambda: ({"x": tf.constant(ids)}, tf.constant(Y)), [losses], steps=5)

    keras.utils.set_random_seed(7)
    twin = parts()
    close(losses.seen, [step(*twin, ids, Y)[0] for _ in range(5)])


@pytest.mark.parametrize("eager", [False, True])
def test_a_model_that_would_not_learn_is_refused(tmp_path, eager):
    def model_fn(features, labels, mode):
        with tf.GradientTape() as tape:
            model = network()
            loss = tf.reduce_mean(model(features["x"], training=True))
        tape.gradient(loss, model.trainable_variables)
        return EstimatorSpec(mode, loss=loss, train_op=tf.no_op())

    with pytest.raises(ValueError, match="would never learn"):
        Estimator(model_fn, tmp_path, RunConfig(run_eagerly=eager)).train(forever, steps=1)


def test_run_eagerly_gives_real_values_and_the_users_own_exception(tmp_path, by_hand, caplog):
    seen, twice = [], train.LoggingTensorHook(["twice"], every_n_iter=1)

    def model_fn(features, labels, mode):
        loss, _ = step(*inside(), features["x"], labels)
        seen.append(float(loss))
        if int(v1.train.get_global_step()) == 2:
            raise KeyError("mine")
        train.expose("twice", 2 * loss)
        hook = train.LoggingTensorHook({"mine": loss}, every_n_iter=1)
        return EstimatorSpec(mode, loss=loss, training_hooks=[hook])

    with caplog.at_level("INFO", "tensorflow"), pytest.raises(KeyError, match="mine"):
        Estimator(model_fn, tmp_path, RunConfig(run_eagerly=True)).train(forever, [twice], steps=5)

    close(seen[1:], by_hand[0][:3])
    for name, factor in (("mine", 1), ("twice", 2)):
        logged = [float(m.split()[2]) for m in caplog.messages if m.startswith(f"{name} = ")]
        close(logged, factor * np.array(by_hand[0][:2]))


def test_a_metric_made_outside_starts_each_evaluation_from_nothing(tmp_path):
    total = keras.metrics.Sum()

    def model_fn(features, labels, mode):
        total.update_state(1.0)
        mean = keras.metrics.Mean()
        update = mean.update_state(labels)
        metrics = {"batches": total, "label": (mean.result(), update)}
        return EstimatorSpec(mode, loss=tf.constant(0.0), eval_metric_ops=metrics)

    for steps in (3, 2):
        results = Estimator(model_fn, tmp_path).evaluate(lambda n=steps: forever().take(n))
        assert results["batches"] == steps
        close(results["label"], Y.mean())


def test_comparisons_are_of_values_even_before_the_first_layer(tmp_path):
    def model_fn(features, mode):
        before = features == 1
        keras.layers.Dense(1)(tf.cast(features[:, None], tf.float32))
        return EstimatorSpec(mode, {"before": before, "after": features != 1})

    rows = Estimator(model_fn, tmp_path).predict(lambda: tf.data.Dataset.range(2).batch(2))

    assert [(row["before"], row["after"]) for row in rows] == [(False, True), (True, False)]
    assert "_value" not in vars(keras.Variable)  # Keras is left as it was.


def test_a_table_made_outside_is_refused_and_one_made_inside_works(tmp_path):
    def predict(lookup):
        def model_fn(features, mode):
            return EstimatorSpec(mode, lookup()(features))

        words = lambda: tf.data.Dataset.from_tensors(["b", "?"])  # noqa: E731
        return list(Estimator(model_fn, tmp_path).predict(words))

    def make():
        return keras.layers.StringLookup(vocabulary=["a", "b"])

    assert predict(make) == [2, 0]
    made = make()
    with pytest.raises(RuntimeError, match="inside model_fn"):
        predict(lambda: made)


def test_a_step_in_a_tf_function_is_traced_for_each_call(tmp_path, by_hand):
    model, optimizer = inside()
    compiled = tf.function(lambda x, y: step(model, optimizer, x, y)[0])

    def model_fn(features, labels, mode):
        return EstimatorSpec(mode, loss=compiled(features["x"], labels))

    losses = Losses()
    Estimator(model_fn, tmp_path).train(forever, [losses], steps=2).train(
        forever, [losses], steps=2
    )

    close(losses.seen, by_hand[0])
