"""The arguments of the 2.15 canned Estimators and heads, SDCA, RNNs and model_to_estimator."""
# api: 2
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
legacy = tf.keras.optimizers.legacy


@scenario
def linear():
    report(E.LinearClassifier([size, band, colour, floor, weighted, crossed], "linear", 3, "w", ["x", "y", "z"],
                              legacy.RMSprop(0.1, momentum=0.5), loss_reduction="sum", sparse_combiner="mean"),
           batches(np.array(["x", "y", "z"])[GRADE]), [size, band, colour, floor, weighted])


@scenario
def deep():
    columns = [size, band, fc.embedding_column(hashed, 2), fc.embedding_column(tags, 3, trainable=False, initializer=tf.ones_initializer())]
    schedule = tf.keras.optimizers.schedules.ExponentialDecay(0.1, 2, 0.5)
    report(E.DNNRegressor([4, 3], columns, "dnn", 2, "w", lambda: legacy.Adam(schedule), "tanh", 0.0, batch_norm=True), batches(PRICE), columns)
    report(E.DNNLinearCombinedClassifier("both", [hashed], "Adam", [size], "Adam", [3], batch_norm=True), batches(SOLD))


@scenario
def shared_embeddings():
    with tf.Graph().as_default():
        shared = fc.shared_embeddings([tags, colour], 2)
    report(E.DNNClassifier([2], [size] + shared, "shared"), batches(SOLD))
    report(E.LinearClassifier([size] + shared, "shared_linear"), batches(SOLD))


@scenario
def heads():
    head = E.MultiHead([
        E.MultiLabelHead(2, "w", [0.4], classes_for_class_based_metrics=[1], name="pair"),
        E.LogisticRegressionHead("w", name="rate"),
        E.RegressionHead(2, "share", loss_fn=lambda labels, logits: tf.abs(labels - logits), inverse_link_fn=tf.tanh, name="price")])
    labels = {"pair": np.stack([SOLD, GRADE % 2], 1), "rate": GRADE / 2, "price": PRICE}
    report(E.LinearEstimator(head, [size, colour], "multi"), batches(labels), [size, colour])
    head = E.BinaryClassHead("w", name="h")
    features, logits, penalty = {"w": DATA["w"]}, tf.constant(PRICE[:, :1]), [tf.constant(0.25)]
    metrics = head.update_metrics(head.metrics(penalty), features, logits, tf.constant(SOLD), penalty)
    show("eager metrics", {key: metric.result().numpy() for key, metric in metrics.items()})
    show("eager loss", head.loss(tf.constant(SOLD), logits, features, regularization_losses=penalty).numpy())


@scenario
def sdca():
    model = E.LinearRegressor([size, floor, band], "sdca", optimizer=E.experimental.LinearSDCA("id", symmetric_l2_regularization=2.0))
    single = lambda: tf.data.Dataset.from_tensor_slices((DATA, PRICE[:, :1])).batch(1)
    model.train(single).train(single)
    show("sdca variables", model.get_variable_names())
    show("sdca summaries", sorted(summaries("sdca")))
    show("sdca metrics", model.evaluate(single))


@scenario
def recurrent():
    words = fc.embedding_column(fc.sequence_categorical_column_with_hash_bucket("tags", 5), 2)
    RNN = E.experimental.RNNClassifier
    report(RNN([words], [size, fc.embedding_column(colour, 2)], [3, 2], "gru", model_dir="gru", n_classes=3), batches(GRADE))
    steps = np.stack([SOLD, GRADE % 2], 1)
    report(RNN([words], units=2, cell_type="lstm", return_sequences=True, weight_column="share", model_dir="steps"), batches(steps))


@scenario
def keras_model():
    layers = tf.keras.layers
    left, right = tf.keras.Input([2], name="size"), tf.keras.Input([2], name="share")
    hidden = layers.Dense(3, name="hidden", kernel_regularizer="l2")(layers.concatenate([left, right]))
    model = tf.keras.Model([left, right], [layers.Dense(1, "sigmoid", name="sold")(hidden), layers.Dense(2, name="price")(hidden)])
    model.set_weights([np.random.RandomState(5).uniform(-1, 1, w.shape) for w in model.get_weights()])
    model.compile(tf.keras.optimizers.Adam(0.1), {"sold": "bce", "price": "mse"}, {"sold": ["accuracy"]}, [1, 0.5])
    names = {"sold_accuracy": "hits"}
    converted = tf.keras.estimator.model_to_estimator(model, model_dir="keras", metric_names_map=names, checkpoint_format="saver",
                                                      export_outputs={"sold": E.export.RegressionOutput})
    data = {"features": {"size": DATA["size"], "share": DATA["share"]}, "sample_weights": {"price": DATA["w"], "sold": np.ones(8, np.float32)}}
    input_fn = batches({"sold": SOLD.astype(np.float32)[:, None], "price": PRICE}, data)
    show("keras metrics", converted.train(input_fn).evaluate(input_fn))
    show("keras variables", converted.get_variable_names())
    show("keras prediction", list(converted.predict(batches(SOLD, data["features"])))[0])
