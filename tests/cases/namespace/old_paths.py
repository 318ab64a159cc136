"""The private import paths that programs and libraries used, and Keras's positional arguments."""
# api: 1
import collections
import inspect
import os

import numpy as np
import tensorflow as tf
import tensorflow.python.keras.backend as K
from tensorflow.python import keras, pywrap_tensorflow
from tensorflow.python.estimator import estimator, gc, model_fn, run_config, util
from tensorflow.python.estimator.canned import head, metric_keys, optimizers
from tensorflow.python.estimator.export import export_output
from tensorflow.python.framework import graph_util, op_def_registry, ops, tensor_shape
from tensorflow.python.keras.engine.base_layer import Layer
from tensorflow.python.keras.layers import BatchNormalization, LSTM
from tensorflow.python.keras.layers.core import Dense
from tensorflow.python.keras.utils import generic_utils, np_utils, tf_utils
from tensorflow.python.layers import core
from tensorflow.python.ops import gen_nn_ops, rnn_cell_impl, variables
from tensorflow.python.ops.rnn_cell import GRUCell
from tensorflow.python.training import training_ops
from tensorflow.python.training.tracking import base, tracking
from tensorflow.python.util import tf_inspect
from tensorflow_estimator.python.estimator import estimator as estimator_file
from tensorflow_estimator.python.estimator import util as estimator_util
from tensorflow_estimator.python.estimator.canned import dnn
from tensorflow_estimator.python.estimator.head import base_head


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


@scenario
def the_same_objects(session):
    print(Layer is tf.keras.layers.Layer, Dense is keras.layers.Dense is tf.keras.layers.Dense, keras.Model is tf.keras.Model)
    print(BatchNormalization is tf.keras.layers.BatchNormalization, LSTM is tf.keras.layers.LSTM, K.get_session() is session)
    print(core.Dense is tf.layers.Dense, rnn_cell_impl.LSTMStateTuple is tf.nn.rnn_cell.LSTMStateTuple, GRUCell is tf.nn.rnn_cell.GRUCell)
    print(estimator.Estimator is estimator_file.Estimator is tf.estimator.Estimator, dnn.DNNClassifier is tf.estimator.DNNClassifier)
    print(model_fn.ModeKeys.EVAL, model_fn.LOSS_METRIC_KEY, run_config.TaskType.EVALUATOR, metric_keys.MetricKeys.AUC)
    print(export_output.PredictOutput is tf.estimator.export.PredictOutput, issubclass(tracking.AutoTrackable, base.Trackable))
    print(type(optimizers.get_optimizer_instance("Adam", 0.1)).__name__, head._regression_head().logits_dimension)
    print(np_utils.to_categorical([1], 2), generic_utils.serialize_keras_object(tf.keras.regularizers.l1_l2(1, 2))["class_name"])
    print(tf_utils.smart_cond(True, lambda: 1, lambda: 2), rnn_cell_impl._concat(2, 3, static=True))


@scenario
def moved_functions(session):
    weight = tf.Variable([1.0], name="weight")
    session.run(weight.initializer)
    show("applied", session.run(training_ops.apply_gradient_descent(weight, 0.5, [4.0])), isinstance(weight, variables.RefVariable))
    print([node.op for node in graph_util.convert_variables_to_constants(session, session.graph_def, ["weight"]).node])
    print(tensor_shape.scalar().as_list(), tensor_shape.vector(2).as_list(), tensor_shape.matrix(2, None).as_list())
    print(op_def_registry.get_registered_ops()["Relu"].input_arg[0].name, gen_nn_ops.relu([1.0]).op.type)
    print([tf_inspect.getfullargspec(f)[::3] for f in (tf.zeros, tf.compat.v2.shape, tf.compat.v2.equal)])

    class Wrapped(object):
        name = dtype = property(lambda self: None)

    before = ops.is_dense_tensor_like(Wrapped())
    ops.register_dense_tensor_like_type(Wrapped)
    print(before, ops.is_dense_tensor_like(Wrapped()), ops.is_dense_tensor_like(weight), isinstance(weight + 1, ops._TensorLike))
    writer = pywrap_tensorflow.EventsWriter(b"./events")
    writer.WriteEvent(tf.Event(step=3))
    writer.Close()
    print([event.step for event in tf.train.summary_iterator(tf.gfile.Glob("events.*")[0])])


@scenario
def estimator_helpers(session):
    for name in ("3", "10", "7", "other"):
        os.makedirs(os.path.join("exports", name))
    number = lambda path: path._replace(export_version=int(path.path[8:])) if path.path[8:].isdigit() else None
    paths = gc._get_paths("exports", number)
    print(gc._largest_export_versions(2)(paths), gc._negation(gc._largest_export_versions(2))(paths))
    print(util.fn_args(lambda a, b=1: None), estimator._load_global_step_from_checkpoint_dir("exports"))
    config = estimator_file.maybe_overwrite_model_dir_and_session_config(None, "here")
    print(config.model_dir, config.session_config.allow_soft_placement)
    features, labels, hooks = estimator_util.parse_input_fn_result(tf.data.Dataset.from_tensors((1, 2.0)))
    print(features.dtype.name, labels.dtype.name, len(hooks), estimator_util.parse_iterator_result((1, 2)))


@scenario
def helpers_of_custom_heads(session):
    logits, labels = tf.constant([[1.0, 2.0], [3.0, 5.0]]), tf.constant([0.0, 1.0])
    column = head._check_dense_labels_match_logits_and_reshape(labels, logits, 1)
    show("checked", session.run([
        column, head._check_logits_final_dim(logits, 2), head._assert_range(labels, 2), head._all_class_ids(logits, 2),
        head._classification_output(logits, 2, ["a", "b"]).classes, base_head.all_classes(logits, 2),
        base_head.get_weights_and_check_match_logits({"w": [2, 3]}, "w", logits),
        base_head.call_loss_fn(lambda labels, logits: labels - logits, column, logits, {}, 2)]))
    attempt("wrong width", base_head.check_logits_final_dim, logits, 3)
    function, tensors = base_head.create_eval_metrics_tuple(lambda a, b: b, {"a": labels, "b": 4})
    print(sorted(tensors), function(**tensors))
    weight, mean = tf.Variable(1.0, use_resource=True), tf.keras.metrics.Mean()
    step = base_head.create_estimator_spec_train_op("head", tf.keras.optimizers.SGD(0.25), [weight], None, [], weight * 2)
    base_head.create_estimator_spec_summary(weight, [weight], str.upper)
    base_head.update_metric_with_broadcast_weights(mean, logits, [[1.0], [3.0]])
    session.run(tf.variables_initializer(tf.global_variables() + mean.variables))
    session.run([head._append_update_ops(step), mean.updates])
    show("trained", session.run([weight, mean.result()]), [s.op.name for s in tf.get_collection("summaries")])


@scenario
def keras_arguments_by_position(session):
    layer = tf.keras.layers.Conv2D(2, 3, 1, "same", None, 1, "relu", False)
    print(layer.activation.__name__, layer.use_bias, tf.keras.layers.Conv2D.from_config(layer.get_config()).use_bias)
    print(tf.keras.layers.DepthwiseConv2D(3, 1, "same", 1, None, "tanh").activation.__name__)
    print(tf.keras.losses.BinaryCrossentropy(True, 0, "sum", "mine").name, tf.keras.losses.SparseCategoricalCrossentropy(True, "sum").reduction)


@scenario
def peephole_cell(session):
    cell = tf.keras.experimental.PeepholeLSTMCell(2, kernel_initializer="ones", recurrent_initializer="ones")
    layer = tf.keras.layers.RNN(cell)
    output = layer(tf.constant([[[0.3], [-0.2], [0.1]]]))
    session.run([weight.initializer for weight in layer.weights])
    show("output", [weight.op.name for weight in layer.weights], session.run(output))


@scenario
def removed_names(session):
    values = np.arange(4, dtype=np.int)
    values.itemset(1, 7)
    print(np.float is float, np.object is object, np.NaN, -np.Inf, np.asscalar(values[1]), np.product(values + 1), np.alen(values))
    print(np.fromstring(values.tostring(), np.int), values.ptp(), np.in1d(values, [7]), np.asfarray(values).dtype, np.cast["f"](1).dtype)
    print(isinstance([], collections.Iterable), inspect.getargspec(lambda a, b=1, *c, **d: None))
