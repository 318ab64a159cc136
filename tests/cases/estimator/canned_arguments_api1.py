"""The arguments of the 1.15 canned Estimators, and contrib's heads, SDCA, k-means and RNNs."""
# api: 1
import glob
import traceback
import zlib

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
fc = tf.feature_column


def text(value):
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, dict):
        return "{%s}" % ", ".join("%s=%s" % (k, text(value[k])) for k in sorted(value))
    if isinstance(value, (list, tuple)):
        return "[%s]" % ", ".join(text(item) for item in value)
    return "%.5g" % (value + 0.0) if isinstance(value, float) else str(value)


def show(label, value):
    print("%s: %s" % (label, text(value)))


def scenario(function):
    try:
        function()
    except Exception as error:
        traceback.print_exc()
        show(function.__name__, "UNEXPECTED " + type(error).__name__)


class FixedWeights(tf.estimator.SessionRunHook):
    """Replaces random first weights with ones that depend only on their names."""

    def begin(self):
        random = ("kernel", "embedding")
        self.variables = [v for v in v1.global_variables() if any(word in v.name for word in random)
                          and v in v1.trainable_variables()]

    def after_create_session(self, session, coord):
        for variable in self.variables:
            draw = np.random.RandomState(zlib.crc32(variable.op.name.encode()))
            variable.load(draw.normal(0, 0.4, variable.shape.as_list()), session)


DATA = {
    "size": np.random.RandomState(1).uniform(-1, 1, (8, 2)).astype(np.float32),
    "age": np.array([3, 25, 70, 41, 18, 9, 66, 30], np.float32),
    "colour": np.array([b"red", b"blue", b"green", b"", b"pink", b"blue", b"green", b"blue"]),
    "floor": np.array([0, 2, -1, 1, 7, 2, 0, 1]),
    "tags": np.array([["a", "b"], ["c", ""], ["", ""], ["b", "b"], ["z", "a"], ["c", "a"], ["b", ""], ["a", "c"]]),
    "share": np.random.RandomState(2).uniform(0.5, 2, (8, 2)).astype(np.float32),
    "w": np.array([1, 2, 0, 0.5, 1, 3, 1, 1], np.float32),
    "id": np.array(list("abcdefgh")),
}
DATA["share"][DATA["tags"] == ""] = 0
SOLD = np.array([1, 0, 0, 1, 1, 0, 1, 1])
GRADE = np.array([0, 1, 2, 0, 2, 1, 1, 0])
PRICE = np.random.RandomState(3).uniform(-1, 2, (8, 2)).astype(np.float32)

size = fc.numeric_column("size", shape=[2])
band = fc.bucketized_column(fc.numeric_column("age"), [10, 40])
colour = fc.categorical_column_with_vocabulary_list("colour", ["red", "green", "blue"])
hashed = fc.categorical_column_with_hash_bucket("colour", 7)
floor = fc.categorical_column_with_identity("floor", 3, default_value=1)
tags = fc.categorical_column_with_vocabulary_list("tags", ["a", "b", "c"])
weighted = fc.weighted_categorical_column(tags, "share")
crossed = fc.crossed_column([band, "colour"], 5)


def batches(labels, data=DATA):
    return lambda: tf.data.Dataset.from_tensor_slices((data, labels)).batch(4).repeat(2)


def summaries(folder):
    """The first value of each scalar, and the tags of the rest."""
    found = {}
    for path in sorted(glob.glob(folder + "/events*")):
        for event in v1.train.summary_iterator(path):
            for value in event.summary.value:
                scalar = value.WhichOneof("value") == "simple_value" and "zero_weights" not in value.tag
                found.setdefault(value.tag, value.simple_value if scalar and "bias" not in value.tag else "-")
    return {tag: value for tag, value in found.items() if "/sec" not in tag and "queue" not in tag}


def report(estimator, input_fn, serve=None):
    label = estimator.model_dir
    estimator.train(input_fn, hooks=[FixedWeights()])
    show(label + " variables", estimator.get_variable_names())
    show(label + " summaries", summaries(label))
    show(label + " metrics", estimator.evaluate(input_fn))
    show(label + " prediction", list(estimator.predict(input_fn))[1])
    if serve:
        receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(fc.make_parse_example_spec(serve))
        with v1.Session(graph=tf.Graph()) as session:
            loaded = v1.saved_model.loader.load(session, ["serve"], estimator.export_saved_model(label + "_export", receiver))
        for name, signature in sorted(loaded.signature_def.items()):
            outputs = {key: [info.dtype] + [d.size for d in info.tensor_shape.dim] for key, info in signature.outputs.items()}
            show("%s signature %s" % (label, name), [signature.method_name, sorted(signature.inputs), outputs])


E = tf.estimator
Reduction = tf.losses.Reduction


@scenario
def linear():
    columns = [size, band, colour, floor, weighted, crossed]
    weight = fc.numeric_column("w", normalizer_fn=lambda w: w + 1)
    report(E.LinearClassifier(columns, "linear", 4, weight, optimizer=lambda: tf.train.RMSPropOptimizer(0.1, momentum=0.5),
                              partitioner=tf.fixed_size_partitioner(2), loss_reduction=Reduction.MEAN,
                              sparse_combiner="sqrtn"), batches(GRADE), [size, band, colour, floor, weighted])
    report(E.LinearRegressor([hashed, tags] + fc.shared_embedding_columns([tags, colour], 2), "old_columns", 2, "w",
                             optimizer="Adam"), batches(PRICE))


@scenario
def deep():
    columns = [size, band, fc.embedding_column(colour, 2, max_norm=0.5), fc.embedding_column(weighted, 3), fc.indicator_column(floor)]
    report(E.DNNClassifier([4, 3], columns, "dnn", 2, "w", ["no", "yes"], tf.train.AdamOptimizer(0.05), tf.tanh, 0.0,
                           tf.fixed_size_partitioner(2), loss_reduction=Reduction.SUM_BY_NONZERO_WEIGHTS, batch_norm=True),
           batches(np.array(["no", "yes"])[SOLD]), columns)
    report(E.DNNRegressor([2], [size] + fc.shared_embedding_columns([tags, colour], 2), "shared", 2, optimizer="SGD"), batches(PRICE))
    report(E.DNNLinearCombinedRegressor("both", [hashed, band], "Adam", [size], "Adam", [3], label_dimension=2, weight_column="w",
                                        batch_norm=True), batches(PRICE))
    report(E.DNNLinearCombinedClassifier("wide_only", [floor]), batches(SOLD))
    warm = E.DNNRegressor([2], [size] + fc.shared_embedding_columns([tags, colour], 2), "warm", 2, warm_start_from="shared")
    show("warm metrics", warm.evaluate(batches(PRICE)))


@scenario
def contrib_heads():
    heads = tf.contrib.estimator
    head = heads.multi_head([
        heads.multi_label_head(3, "w", [0.4], ["a", "b", "c"], classes_for_class_based_metrics=["b"], name="tags"),
        heads.poisson_regression_head("w", name="count"),
        heads.binary_classification_head(thresholds=[0.5], name="sold"),
        heads.logistic_regression_head(name="rate")], [1, 0.5, 2, 1])

    def input_fn():
        def sparse(features, labels):
            where = tf.where(tf.equal(features["tags"], "a") | tf.equal(features["tags"], "b"))
            names = tf.SparseTensor(where, tf.gather_nd(features["tags"], where), tf.shape(features["tags"], out_type=tf.int64))
            return features, dict(labels, tags=names)
        return batches({"count": GRADE, "sold": SOLD, "rate": GRADE / 2})().map(sparse)

    report(E.DNNEstimator(head, [3], [size], "multi", "Adam"), input_fn, [size])
    report(E.BaselineEstimator(heads.multi_class_head(3, "w", name="grade"), "baseline", "Adam"), batches(GRADE))


@scenario
def logit_fns():
    def model_fn(features, labels, mode, config):
        deep = E.experimental.dnn_logit_fn_builder(2, [2], [size], tf.nn.relu, None, None, False)
        wide = E.experimental.linear_logit_fn_builder(2, [colour])
        logits = sum(E.experimental.call_logit_fn(fn, features, mode, None, config) for fn in (deep, wide))
        optimizer = tf.contrib.estimator.clip_gradients_by_norm(tf.train.AdamOptimizer(0.1), 0.1)
        return tf.contrib.estimator.regression_head(label_dimension=2).create_estimator_spec(
            features, mode, logits, labels, optimizer, regularization_losses=[0.1 * tf.nn.l2_loss(logits)])

    def absolute_error(labels, predictions):
        return {"mae": tf.metrics.mean_absolute_error(labels, predictions["predictions"])}

    model = tf.contrib.estimator.forward_features(E.Estimator(model_fn, "built"), "id")
    report(E.add_metrics(model, absolute_error), batches(PRICE))


@scenario
def sdca():
    optimizer = E.experimental.LinearSDCA("id", num_table_shards=2, symmetric_l1_regularization=0.05)
    model = E.LinearClassifier([size, colour, tags], "sdca", weight_column="w", optimizer=optimizer,
                               partitioner=tf.fixed_size_partitioner(2))
    # One example at a time, as the kernel visits a batch in no fixed order.
    single = lambda: tf.data.Dataset.from_tensor_slices((DATA, SOLD)).batch(1)
    model.train(single).train(single)
    show("sdca variables", model.get_variable_names())
    show("sdca summaries", sorted(summaries("sdca")))
    show("sdca metrics", model.evaluate(batches(SOLD)))
    show("sdca weights", model.get_variable_value("linear/linear_model/colour/weights"))


@scenario
def kmeans():
    KMeans = E.experimental.KMeans
    points = np.random.RandomState(4).normal(size=(12, 2)).astype(np.float32) + 4 * np.eye(2, dtype=np.float32)[np.arange(12) % 2]
    once = lambda: tf.data.Dataset.from_tensors({"b": points[:, 1:], "a": points[:, :1]})
    for name, options in [("full", dict(use_mini_batch=False, relative_tolerance=1e-3)),
                          ("cosine", dict(use_mini_batch=False, distance_metric=KMeans.COSINE_DISTANCE))]:
        model = KMeans(2, name, points[[0, 2]], **options).train(lambda: once().repeat(), steps=6)
        show(name + " variables", model.get_variable_names())
        show(name + " centres", [model.cluster_centers(), model.get_variable_value("global_step"), model.score(once)])
        show(name + " assignment", [list(model.predict_cluster_index(once)), list(model.transform(once))[3]])
    # The original races between reading and updating its counts, so only the names are stable.
    model = KMeans(2, "mini", mini_batch_steps_per_iteration=2).train(lambda: once().repeat(), steps=2)
    show("mini variables", model.get_variable_names())
    model = KMeans(2, "plus", KMeans.KMEANS_PLUS_PLUS_INIT, seed=3, use_mini_batch=False).train(lambda: once().repeat(), steps=5)
    show("plus centres", sorted(model.cluster_centers().tolist()))


@scenario
def recurrent():
    words = fc.embedding_column(fc.sequence_categorical_column_with_hash_bucket("tags", 5), 2)
    data = dict(DATA, tags=np.where(np.arange(8)[:, None] == 2, [["a", ""]], DATA["tags"]))
    report(tf.contrib.estimator.RNNClassifier([words], [size], [3, 2], "lstm", model_dir="rnn"), batches(SOLD, data))


@scenario
def keras_model():
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Dense(3, input_shape=[2], name="a"), layers.BatchNormalization(name="n"), layers.Dense(2, name="b")])
    model.compile(tf.keras.optimizers.SGD(0.1), "mse", ["mae"])
    model.set_weights([np.random.RandomState(5).uniform(0.1, 1, w.shape) if "moving" not in v.name else w
                       for v, w in zip(model.weights, model.get_weights())])
    converted = tf.keras.estimator.model_to_estimator(model, model_dir="keras")
    input_fn = batches(PRICE, {"a_input": DATA["size"]})
    show("keras metrics", converted.train(input_fn).evaluate(input_fn))
    show("keras variables", converted.get_variable_names())
    show("keras prediction", list(converted.predict(input_fn))[0])
