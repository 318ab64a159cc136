"""tf.contrib's lookup, data, training, summary, learn, estimator and predictor, and the MNIST reader."""
# api: 1
import glob
import gzip
import os
import struct

import numpy as np
import tensorflow as tf
from tensorflow.contrib import data, learn, lookup, predictor, summary, training
from tensorflow.contrib.learn.python.learn.datasets import base
from tensorflow.examples.tutorials.mnist import input_data


def plain(value):
    if isinstance(value, dict):
        return "{%s}" % ", ".join("%s: %s" % (key, plain(value[key])) for key in sorted(value))
    if isinstance(value, (list, tuple)) or getattr(value, "ndim", 0):
        return "[%s]" % " ".join(map(plain, value))
    return "%.5g" % value if isinstance(value, (float, np.floating)) else str(value)


def show(label, *values):
    print(label, *map(plain, values))


def attempt(label, function, *args, **kwargs):
    try:
        show(label, function(*args, **kwargs))
    except Exception as error:
        print(label, "raises", type(error).__name__)


def scenario(function):
    print("--", function.__name__)
    with tf.Graph().as_default(), tf.Session() as session:
        function(session)


def drain(session, tensors):
    found = []
    try:
        while True:
            found.append(session.run(tensors))
    except tf.errors.OutOfRangeError:
        return found


@scenario
def tables(session):
    with open("words.txt", "w") as file:
        file.write("b\na\n")
    words, ids = tf.constant(["a", "b", "z"]), tf.constant([1, 0, 5], tf.int64)
    table = lookup.HashTable(lookup.KeyValueTensorInitializer(["a", "b"], [3, 4]), -1, "shared")
    mutable = lookup.MutableHashTable(tf.string, tf.int64, -2)
    found = [table.lookup(words), mutable.lookup(words), lookup.string_to_index(words, ["b", "a"]),
             lookup.index_to_string(ids, ["x", "y"]), lookup.index_table_from_tensor(mapping=["a"], num_oov_buckets=3).lookup(words),
             lookup.index_to_string_table_from_tensor(mapping=["x", "y"]).lookup(ids),
             lookup.string_to_index_table_from_file("words.txt", 2).lookup(words),
             lookup.index_to_string_table_from_file("words.txt").lookup(ids)]
    session.run([table.init, mutable.insert(words[:1], ids[:1])])
    session.run(tf.tables_initializer())
    show("found", session.run(found), table.resource_handle.op.get_attr("shared_name"))


@scenario
def datasets(session):
    numbers = tf.data.Dataset.range(7)
    pairs, ragged = numbers.map(lambda x: (x, {"twice": 2 * x})), numbers.map(tf.range)
    for dataset in (numbers.apply(data.batch_and_drop_remainder(3)),
                    ragged.apply(data.padded_batch_and_drop_remainder(4, [None])),
                    numbers.apply(data.sliding_window_batch(3, 2)),
                    pairs.apply(data.sliding_window_batch(2, window_shift=3, window_stride=2)),
                    numbers.take(2).apply(data.sloppy_interleave(lambda x: tf.data.Dataset.range(2), 1)),
                    ragged.skip(2).take(1).apply(data.assert_element_shape(tf.TensorShape([2]))),
                    numbers.apply(data.group_by_window(lambda x: x % 2, lambda _, d: d.batch(2), 2))):
        show("dataset", [s.as_list() for s in tf.nest.flatten(dataset.output_shapes)],
             drain(session, dataset.make_one_shot_iterator().get_next()))
    wrong = ragged.apply(data.assert_element_shape(tf.TensorShape([2])))
    attempt("wrong shape", session.run, wrong.make_one_shot_iterator().get_next())
    show("reduced", session.run(data.reduce_dataset(numbers, data.Reducer(lambda _: np.int64(0), lambda a, b: a + b, lambda a: a))))
    with tf.python_io.TFRecordWriter("records") as writer:
        for value in range(3):
            example = tf.train.Example()
            example.features.feature["x"].int64_list.value.append(value)
            writer.write(example.SerializeToString())
    spec = {"x": tf.FixedLenFeature([], tf.int64)}
    show("read", drain(session, data.read_batch_features("records", 2, spec, randomize_input=False, num_epochs=1)))


@scenario
def buckets(session):
    length = tf.cast(tf.data.Dataset.from_tensor_slices([1, 4, 2, 5, 3, 1, 9]).make_one_shot_iterator().get_next(), tf.int32)
    lengths, batch = training.bucket_by_sequence_length(
        length, {"ids": tf.range(length) + 1, "twice": 2 * length}, 2, [3], dynamic_pad=True, allow_smaller_final_batch=True, keep_input=length < 9)
    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    print(batch["ids"].shape.as_list(), sorted(map(plain, drain(session, [lengths, batch]))))
    coordinator.request_stop()
    coordinator.join(threads)
    attempt("boundaries", training.bucket_by_sequence_length, length, [length], 2, [3, 3])


@scenario
def placement_and_settings(session):
    for strategy in (training.GreedyLoadBalancingStrategy(3, training.byte_size_load_fn), training.RandomStrategy(3, 1)):
        with tf.Graph().as_default(), tf.device(tf.train.replica_device_setter(3, ps_strategy=strategy)):
            print([tf.Variable(tf.zeros([size])).device for size in (9, 1, 3, 3, 2)])
    kinds = {"a": int, "b": float}
    for text in ("a=1,b=[2,3]", "a[2]=1,a[0]=5", "a=1,a[0]=1", "a[0]=[1]", "c=1"):
        attempt(text, training.parse_values, text, kinds)
    show("ignored", training.parse_values("c=1,a=2", kinds, ignore_unknown=True))
    print(tf.contrib.distribute.MirroredStrategy(num_gpus=0).num_replicas_in_sync)


@scenario
def train_evaluate_and_summarise(session):
    weight, step = tf.Variable(2.0), tf.train.get_or_create_global_step()
    operation = training.create_train_op(tf.square(weight), tf.train.GradientDescentOptimizer(0.1))
    with summary.create_file_writer("events").as_default(), summary.record_summaries_every_n_global_steps(2):
        summary.scalar("weight", weight)
        summary.histogram("spread", weight)
        session.run(tf.global_variables_initializer())
        summary.initialize(graph=session.graph)
        for _ in range(4):
            session.run(summary.all_summary_ops())
            session.run(operation)
        session.run(summary.flush())
    events = tf.train.summary_iterator(glob.glob("events/*")[0])
    show("events", sorted((e.step, v.tag, v.simple_value) for e in events for v in e.summary.value))
    with tf.Graph().as_default():
        operation = training.create_train_op(tf.exp(tf.Variable(2.0)), tf.train.GradientDescentOptimizer(0.1))
        show("trained", training.train(operation, "trained", hooks=[tf.train.StopAtStepHook(3)]))
    with tf.Graph().as_default():
        value, update = tf.metrics.mean(tf.Variable(0.0))
        hooks = [training.StopAfterNEvalsHook(2)]
        show("evaluated", training.evaluate_repeatedly("trained", eval_ops=update, final_ops=value, hooks=hooks, max_number_of_evaluations=1))


@scenario
def loss_scaling(session):
    scaling = tf.contrib.mixed_precision
    weight, slope = tf.Variable(1.0), tf.placeholder(tf.float32, [])
    for manager in (scaling.FixedLossScaleManager(8), scaling.ExponentialUpdateLossScaleManager(8, 2)):
        step = scaling.LossScaleOptimizer(tf.train.MomentumOptimizer(0.1, 0.5), manager).minimize(weight * slope)
        session.run(tf.global_variables_initializer())
        history = []
        for value in (1, 1, np.inf, 1, np.nan, 1, np.inf, 1, 1, np.inf, 1):
            session.run(step, {slope: value})
            history.append(session.run([weight, manager.get_loss_scale()]))
        show("history", history, [v.op.name for v in tf.global_variables()])


@scenario
def sequence_columns(session):
    columns = tf.contrib.feature_column
    sparse = lambda values: tf.SparseTensor([[0, 0], [1, 0], [1, 1]], values, [2, 2])
    ids = columns.sequence_categorical_column_with_identity("id", 3)
    chosen = [columns.sequence_numeric_column("size"), tf.feature_column.indicator_column(ids),
              tf.feature_column.embedding_column(ids, 1, initializer=tf.constant_initializer([4, 5, 6]))]
    result = columns.sequence_input_layer({"id": sparse([2, 0, 1]), "size": sparse([0.5, 1.5, 2.5])}, chosen)
    session.run(tf.global_variables_initializer())
    show("sequence", session.run(result), result[0].shape.as_list()[-1], [v.op.name for v in tf.global_variables()])


@scenario
def vocabularies(session):
    texts = ["the cat's HTTPServer sat", "the well-fed CamelCase cat sat, the end", "zebra a a"]
    for least in (0, 1):
        processor = learn.preprocessing.VocabularyProcessor(5, min_frequency=least)
        rows = list(processor.fit_transform(texts))
        show("ids", rows, rows[0].dtype, len(processor.vocabulary_), list(processor.reverse(rows)), processor.vocabulary_._mapping)
    processor.save("vocabulary")
    for path in ("vocabulary", "vocabulary_from_1_15"):
        show("restored", list(learn.preprocessing.VocabularyProcessor.restore(path).transform(["a new sat"])))
    processor = learn.preprocessing.ByteProcessor(4)
    show("bytes", list(processor.fit_transform(["ab", "abcdef"])), list(processor.reverse(processor.transform(["ab"]))))


@scenario
def tutorial_data(session):
    os.mkdir("mnist")
    for split, count in (("train", 7), ("t10k", 2)):
        with gzip.open("mnist/%s-images-idx3-ubyte.gz" % split, "wb") as file:
            file.write(struct.pack(">4I", 2051, count, 2, 1) + bytes(range(2 * count)))
        with gzip.open("mnist/%s-labels-idx1-ubyte.gz" % split, "wb") as file:
            file.write(struct.pack(">2I", 2049, count) + bytes(range(count)))
    with open(os.devnull, "w") as silence, __import__("contextlib").redirect_stdout(silence):
        hot = input_data.read_data_sets("mnist", one_hot=True, validation_size=2, reshape=False, dtype=tf.uint8)
        mnist = input_data.read_data_sets("mnist", validation_size=2, seed=4)
    show("hot", hot.test.labels, hot.test.labels.dtype, hot.train.images.shape, hot.validation.num_examples)
    show("batches", [mnist.train.next_batch(2)[1] for _ in range(7)], mnist.train.epochs_completed, mnist.test.images, mnist.test.images.dtype)
    with open("iris.csv", "w") as file:
        file.write("2,2,a,b\n1.5,2,0\n3,4,1\n")
    show("csv", base.load_csv_with_header("iris.csv", np.int, np.float32))


@scenario
def estimators(session):
    def model_fn(features, labels, mode):
        logits = tf.layers.dense(features["x"], 1, kernel_initializer=tf.ones_initializer())
        return tf.contrib.estimator.regression_head().create_estimator_spec(
            features, mode, logits, labels, optimizer=tf.train.GradientDescentOptimizer(0.1))

    config = learn.RunConfig(model_dir="model", save_checkpoints_steps=5, num_cores=1)
    print(learn.ModeKeys.INFER, config.save_checkpoints_secs, learn.RunConfig().save_checkpoints_secs, repr(config.master),
          config.tf_config.intra_op_parallelism_threads)
    model = tf.estimator.Estimator(model_fn, config=config)
    model.train(lambda: ({"x": tf.constant([[1.0], [2.0]])}, tf.constant([[3.0], [5.0]])), steps=2)
    receiver = lambda: tf.estimator.export.ServingInputReceiver(*[{"x": tf.placeholder(tf.float32, [None, 1])}] * 2)
    show("from_estimator", predictor.from_estimator(model, receiver, "predict")({"x": [[3.0]]}))
    exported = tf.contrib.estimator.export_saved_model_for_mode(model, "export", receiver)
    show("from_saved_model", predictor.from_saved_model(exported, "predict")({"x": [[3.0]]}))
