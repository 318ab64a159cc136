"""Canned Estimators in an ordinary eager process with Keras 3."""

import json
import re
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import estimator
from compat.estimator import v1
from compat.estimator.canned import columns
from compat.estimator.heads import contrib, optimizers
from tests import programs

fc = tf.feature_column

X = np.random.RandomState(0).uniform(-1, 1, (16, 2)).astype(np.float32)
WORDS = np.array(["a", "b", "", "z"] * 4)
LABELS = (X.sum(1) > 0).astype(np.int64)
POINT = fc.numeric_column("x", [2])
WORD = fc.categorical_column_with_vocabulary_list("word", ["a", "b"])

PLAIN_SERVER = """
import json, sys
sys.modules["compat"] = None
import tensorflow as tf
example = tf.train.Example()
example.features.feature["x"].float_list.value.extend(json.loads(sys.argv[1]))
example.features.feature["word"].bytes_list.value.append(b"a")
for folder in sys.argv[2:]:
    loaded = tf.saved_model.load(folder)
    answer = loaded.signatures["predict"](examples=tf.constant([example.SerializeToString()]))
    print(json.dumps([float(answer["logistic"][0, 0]), answer["classes"][0, 0].numpy().decode()]))
"""


def batches(labels=LABELS):
    return lambda: tf.data.Dataset.from_tensors(({"x": X, "word": WORDS}, labels))


def test_exports_of_both_flavours_answer_without_this_library(tmp_path):
    input_fn = batches(np.array(["no", "yes"])[LABELS])
    spec = fc.make_parse_example_spec([POINT, WORD])
    folders, expected = [], []
    for flavour in (estimator, v1):
        model = flavour.DNNLinearCombinedClassifier(
            tmp_path / flavour.__name__,
            linear_feature_columns=[WORD],
            dnn_feature_columns=[POINT, fc.embedding_column(WORD, 2)],
            dnn_hidden_units=[3],
            label_vocabulary=["no", "yes"],
            batch_norm=True,
        ).train(input_fn)
        receiver = flavour.export.build_parsing_serving_input_receiver_fn(spec)
        folders.append(model.export_saved_model(tmp_path / "export", receiver).decode())
        first = next(model.predict(input_fn))
        expected.append([pytest.approx(first["logistic"][0], 1e-5), first["classes"][0].decode()])

    done = programs.python("-c", PLAIN_SERVER, X[0].tolist(), *folders, cwd=tmp_path)

    assert [json.loads(line) for line in done.stdout.splitlines()] == expected, done.stderr
    assert tf.executing_eagerly() and tf.keras.Model is keras.Model


@pytest.mark.parametrize("make", [lambda f: f(), lambda f: f], ids=["instance", "callable"])
def test_keras_3_optimizer_serves_every_train_call(make, tmp_path):
    optimizer = make(lambda: keras.optimizers.SGD(0.25))
    model = estimator.BaselineRegressor(tmp_path, optimizer=optimizer)

    model.train(batches(np.ones(16))).train(batches(np.ones(16)))

    assert model.get_variable_value("global_step") == 2
    assert not [name for name in model.get_variable_names() if name.startswith("SGD")]
    assert model.get_variable_value("baseline/bias") == pytest.approx([0.75])


def test_head_trains_keras_3_layers(tmp_path):
    def model_fn(features, labels, mode):
        layer = keras.layers.Dense(1, kernel_initializer="zeros")
        logits = layer(tf.zeros_like(features["x"]))
        return estimator.RegressionHead().create_estimator_spec(
            features, mode, logits, labels, keras.optimizers.SGD(0.25), layer.trainable_variables
        )

    input_fn = batches(np.ones(16))
    metrics = (
        estimator.Estimator(model_fn, tmp_path).train(input_fn).train(input_fn).evaluate(input_fn)
    )

    assert (metrics["global_step"], metrics["prediction/mean"]) == (2, pytest.approx(0.75))


@pytest.mark.parametrize("flavour", [estimator, v1], ids=["2.15", "1.15"])
def test_model_takes_a_head_of_the_other_flavour(flavour, tmp_path):
    head = estimator.RegressionHead() if flavour is v1 else contrib.regression_head()
    input_fn = batches(np.ones(16))

    model = flavour.LinearEstimator(head, [POINT], tmp_path, "SGD").train(input_fn)

    assert model.get_variable_value("linear/linear_model/bias_weights") == pytest.approx([0.4])


def test_legacy_optimizer_instance_serves_every_train_call(tmp_path):
    import tf_keras

    model = estimator.BaselineRegressor(tmp_path, optimizer=tf_keras.optimizers.legacy.SGD(0.25))

    model.train(batches(np.ones(16))).train(batches(np.ones(16)))

    assert model.get_variable_value("baseline/bias") == pytest.approx([0.75])


@pytest.mark.parametrize("name", ["Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "RMSprop"])
def test_keras_3_optimizer_keeps_its_settings(name):
    schedule = keras.optimizers.schedules.ExponentialDecay(0.5, 1, 0.5)
    given = getattr(keras.optimizers, name)(schedule, clipnorm=2.0)

    made = optimizers.get_optimizer_instance_v2(given)

    assert (type(made).__name__, made.clipnorm, float(made.learning_rate(2))) == (name, 2, 0.125)


@pytest.mark.parametrize("period", [1, 2])
def test_mini_batch_k_means_keeps_running_means(period, tmp_path):
    model = v1.experimental.KMeans(3, tmp_path, X[:3], mini_batch_steps_per_iteration=period)
    shown, centres, counts = X[:3].copy(), X[:3].copy(), np.full(3, float(period == 1))
    for step in range(6):
        nearest = np.square(X[:, None] - (centres if period == 1 else shown)).sum(2).argmin(1)
        if period == 2 and step in (2, 4):
            shown, counts = centres.copy(), np.zeros(3)
        for point, index in zip(X, nearest):
            counts[index] += 1
            centres[index] += (point - centres[index]) / counts[index]

    model.train(lambda: tf.data.Dataset.from_tensors(X).repeat(), steps=6)

    expected = centres if period == 1 else shown
    np.testing.assert_allclose(model.cluster_centers(), expected, atol=1e-5)


def test_dropout_acts_in_training_only():
    def spread(mode):
        with tf.Graph().as_default():
            build = v1.experimental.dnn_logit_fn_builder(1, [64], [POINT], None, 0.5, None, False)
            logits = build({"x": tf.ones([8, 2])}, mode)
            with tf.compat.v1.Session() as session:
                session.run(tf.compat.v1.global_variables_initializer())
                return np.ptp(session.run(logits))

    assert spread("eval") < 1e-5 < spread("train")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (WORD, ["b", "", "z", "b", "a"]),
        (fc.categorical_column_with_hash_bucket("word", 3), [["b"], [""], ["z"], ["b"]]),
        (fc.categorical_column_with_hash_bucket("word", 3, tf.int32), [4, -1, 0, 4]),
        (fc.categorical_column_with_identity("word", 3, default_value=2), [1, -1, 9, -5, 1]),
        (fc.categorical_column_with_identity("word", 3), [1, -1, 2, 1]),
    ],
)
def test_single_values_give_what_their_sparse_form_gives(column, values):
    def value_and_gradient(sparse):
        with tf.Graph().as_default():
            feature = tf.constant(values)
            if sparse:  # A second, empty value rules out the short way.
                gap = tf.fill([len(values), 1], "" if feature.dtype == tf.string else -1)
                feature = tf.concat([tf.reshape(feature, [-1, 1]), gap], 1)
            start = tf.compat.v1.constant_initializer(np.arange(1, 1 + 2 * column.num_buckets))
            embedded = fc.embedding_column(column, 2, initializer=start)
            rows = columns.input_layer({"word": feature}, [embedded], training=True)
            (gradient,) = tf.gradients(rows**2, tf.compat.v1.trainable_variables())
            with tf.compat.v1.Session() as session:
                session.run(tf.compat.v1.global_variables_initializer())
                session.run(tf.compat.v1.tables_initializer())
                rows, gradient = session.run([rows, gradient])
        return rows.tolist(), dict(zip(gradient.indices.tolist(), gradient.values.tolist()))

    assert value_and_gradient(sparse=False) == value_and_gradient(sparse=True)


def test_converted_keras_model_keeps_moving_averages_and_stays_usable(tmp_path):
    import tf_keras

    model = tf_keras.Sequential([tf_keras.layers.BatchNormalization(input_shape=[2], name="x")])
    model.compile(tf_keras.optimizers.legacy.SGD(), "mse", ["mae"])
    model.layers[0].moving_mean.assign([3.0, -3.0])

    converted = estimator.model_to_estimator(model, model_dir=tmp_path)
    rows = [row["x"] for row in converted.predict(lambda: tf.data.Dataset.from_tensors(X))]
    converted.train(lambda: tf.data.Dataset.from_tensors((X, X)))

    np.testing.assert_allclose(rows, model.predict(X, verbose=0), rtol=1e-5)
    assert model.evaluate(X, X, verbose=0)[1] == pytest.approx(3, 0.01)


SDCA = estimator.experimental.LinearSDCA("id")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: v1.BoostedTreesClassifier([POINT], 1), NotImplementedError, "XGBoost"),
        (lambda: v1.LinearClassifier(POINT), ValueError, "list of columns"),
        (lambda: v1.DNNClassifier(4, [POINT]), ValueError, "list of layer sizes"),
        (lambda: v1.LinearClassifier([POINT], n_classes=3, optimizer=SDCA), ValueError, "binary"),
        (lambda: v1.LinearRegressor([POINT], loss_reduction="sum"), ValueError, "weighted_sum"),
        (lambda: v1.experimental.KMeans(2, distance_metric="l1"), ValueError, "cosine"),
        (lambda: estimator.experimental.RNNClassifier([POINT]), ValueError, "units"),
        (lambda: estimator.add_metrics(None, lambda logits: {}), ValueError, "logits"),
        (lambda: estimator.model_to_estimator(keras.Sequential()), ValueError, "tf_keras"),
        (
            lambda: estimator.LinearRegressor([POINT], optimizer=keras.optimizers.AdamW()),
            ValueError,
            "weight_decay",
        ),
        (
            lambda: estimator.classifier_parse_example_spec([POINT], "x"),
            ValueError,
            "key of its own",
        ),
        (
            lambda: estimator.MultiClassHead(3).loss(tf.eye(3, dtype=tf.int32), tf.eye(3)),
            ValueError,
            "one-hot",
        ),
        (
            lambda: estimator.RegressionHead().loss(tf.ones([1, 1]), tf.ones([4, 1])),
            ValueError,
            "does not fit",
        ),
        (
            lambda: estimator.BinaryClassHead("w").loss([1], tf.ones([1, 1]), {}),
            ValueError,
            "'w' is not in features",
        ),
    ],
)
def test_mistake_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_examples_in_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    page = Path(programs.ROOT, "docs", "canned.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.S)
    assert examples
    for example in examples:
        exec(example, {})
