"""With tf_random_seed, a canned DNN starts from the weights that TensorFlow 1.15 drew."""

# api: 1
import numpy as np
import tensorflow as tf

fc = tf.feature_column
FEATURES = {
    "row": np.ones((4, 3), "float32"),
    "number": np.arange(4, dtype="float32"),
    "picture": np.ones((4, 2, 2), "float32"),
    "id": np.arange(4) % 3,
    "word": np.array(list("abca")),
    "words": np.array([list("ab")] * 4),
}
row, number = fc.numeric_column("row", 3), fc.numeric_column("number")
ids = fc.categorical_column_with_identity("id", 3)
listed = fc.categorical_column_with_vocabulary_list("word", list("abc"))
hashed = fc.categorical_column_with_hash_bucket("word", 5)
several = fc.categorical_column_with_hash_bucket("words", 5)
buckets = fc.bucketized_column(number, [1.0])
config = tf.estimator.RunConfig(tf_random_seed=1)


def input_fn():
    return tf.data.Dataset.from_tensor_slices((FEATURES, np.arange(4) % 2)).batch(4)


class Seen(Exception):
    pass


class FirstWeights(tf.train.SessionRunHook):
    def after_create_session(self, session, coord):
        drawn = [v for v in tf.trainable_variables() if "kernel" in v.name or "embed" in v.name]
        raise Seen([round(float(value.flat[0]), 4) for value in session.run(drawn)])


def dnn(*columns, **options):
    return tf.estimator.DNNClassifier([4, 4], columns, config=config, **options)


for name, model in [
    ("numbers", dnn(row, number, fc.numeric_column("picture", (2, 2)))),
    ("dropout and normalisation", dnn(row, dropout=0.5, batch_norm=True)),
    ("buckets", dnn(buckets, fc.embedding_column(buckets, 2))),
    ("identity", dnn(fc.embedding_column(ids, 2), fc.indicator_column(ids))),
    ("vocabulary", dnn(fc.embedding_column(listed, 2), fc.indicator_column(listed))),
    ("hashes", dnn(row, fc.embedding_column(hashed, 2), fc.embedding_column(several, 2))),
    ("regressor", tf.estimator.DNNRegressor([4], [row], config=config)),
    (
        "combined",
        tf.estimator.DNNLinearCombinedClassifier(
            None, [ids], dnn_feature_columns=[row], dnn_hidden_units=[4], config=config
        ),
    ),
]:
    try:
        model.train(input_fn, hooks=[FirstWeights()])
    except Seen as weights:
        print(name, weights)
