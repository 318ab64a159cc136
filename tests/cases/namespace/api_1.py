"""`import tensorflow` gives TensorFlow 1.15's names and ways, in every form of import."""
# api: 1
import importlib
import pickle

import numpy as np
import tensorflow as tf
import tensorflow.compat.v1 as tf1
import tensorflow.compat.v2 as tf2
import tensorflow.contrib.layers
import tensorflow.keras.backend as K
import tensorflow.python.ops.math_ops
from tensorflow import contrib, gfile, layers
from tensorflow.compat.v1 import estimator
from tensorflow.contrib import slim
from tensorflow.contrib.training import HParams
from tensorflow.core.framework import summary_pb2
from tensorflow.estimator import ModeKeys
from tensorflow.keras.layers import Dense
from tensorflow.nn import relu
from tensorflow.python.client import session as session_module
from tensorflow.python.framework import ops
from tensorflow.python.ops import array_ops, control_flow_ops
from tensorflow.python.training import basic_session_run_hooks, monitored_session, session_run_hook, training
from tensorflow.train import AdamOptimizer


def attempt(label, function, *args, **kwargs):
    try:
        print(label, function(*args, **kwargs))
    except Exception as error:
        print(label, "raises", type(error).__name__)


def scenario(function):
    print("--", function.__name__)
    with tf.Graph().as_default():
        function()


print(tf.__name__, tf.__version__, tf.VERSION, tf.version.VERSION, tf1.__version__, tf1.VERSION)
print("eager:", tf.executing_eagerly())


@scenario
def every_import_agrees():
    print(importlib.import_module("tensorflow") is tf, __import__("tensorflow") is tf, tensorflow is tf)
    print(importlib.import_module("tensorflow.contrib.layers").layer_norm is contrib.layers.layer_norm)
    print(tf1.Session is tf.Session is session_module.Session is tf.compat.v1.Session is tf2.compat.v1.Session)
    print(estimator.Estimator is tf.estimator.Estimator, ModeKeys.TRAIN, tf.contrib.tpu.TPUEstimator is estimator.tpu.TPUEstimator)
    print(Dense is tf.keras.layers.Dense, relu is tf.nn.relu, AdamOptimizer is tf.train.AdamOptimizer)
    print(layers.dense is tf.layers.dense, gfile.Exists("."), summary_pb2.Summary is tf.Summary)
    print(monitored_session.MonitoredSession is tf.train.MonitoredSession is training.MonitoredSession)
    print(basic_session_run_hooks.StopAtStepHook is tf.train.StopAtStepHook)
    print(session_run_hook.SessionRunHook is tf.train.SessionRunHook is tf.estimator.SessionRunHook)
    print(isinstance(array_ops.stack([1, 2]), ops.Tensor), control_flow_ops.cond is tf.cond)
    print(hasattr(tf2, "Session"), hasattr(tf, "no_such_name"), hasattr(tf.contrib, "no_such_name"))
    attempt("unknown module", importlib.import_module, "tensorflow.no_such_module")
    scope = {}
    exec("from tensorflow import *", scope)
    print("star:", "placeholder" in scope, "train" in scope)
    print("pickle:", pickle.loads(pickle.dumps(tf.float32)).name)


@scenario
def behaviour():
    variable = tf.get_variable("v", [2])
    x = tf.placeholder(tf.float32, [None, 3])
    print(variable.dtype.name, variable.op.type, repr(x.shape[1]), x.shape[0].value, x.shape)
    print(x == x, len({x, x}), tf.cond(x[0, 0] > 0, lambda: x, lambda: -x).op.type)
    print(tf.matmul(x, x, False, True, False, False, False, False, "product").name)
    print(tf.nn.top_k(x, 1, True, "best").values.name)
    options = tf.data.Options()
    options.experimental_distribute.auto_shard = False
    options.experimental_optimization.autotune = False
    print(options.experimental_distribute.auto_shard, options.experimental_optimization.autotune)
    print(tf.data.Dataset.range(3).with_options(options).batch(2).output_shapes)


@scenario
def layer_objects():
    x = tf.placeholder(tf.float32, [None, 3])
    dense = tf.layers.Dense(2, kernel_regularizer=tf.nn.l2_loss, activity_regularizer=tf.nn.l2_loss)
    print(dense.apply(x).name, len(dense.get_losses_for(None)), len(dense.get_losses_for(x)))
    norm = tf.keras.layers.BatchNormalization()
    norm.apply(x, training=True)
    print(len(norm.get_updates_for(x)), len(norm.get_updates_for(None)))
    with slim.arg_scope([slim.fully_connected], normalizer_fn=slim.batch_norm):
        slim.dropout(slim.fully_connected(x, 2, scope="fc"))
    print([v.op.name for v in tf.global_variables("fc")])


@scenario
def keras_recurrent_weight_names():
    x, layers = tf.placeholder(tf.float32, [None, 2, 3]), tf.keras.layers
    stacked = layers.RNN([layers.GRUCell(1), layers.SimpleRNNCell(1)])
    for layer in (layers.LSTM(2), layers.Bidirectional(layers.GRU(2)), stacked):
        layer(x)
        print([weight.op.name for weight in layer.weights])
    print([cell.name for cell in stacked.cell.cells])


@scenario
def keras_in_graph_mode():
    model = tf.keras.Sequential([Dense(2, input_shape=(2,), kernel_initializer="ones", activation="softmax")])
    model.compile(tf.keras.optimizers.SGD(lr=0.5, decay=0.1), "sparse_categorical_crossentropy", ["accuracy"])
    x, y = np.eye(2, dtype="float32"), np.arange(2)
    history = model.fit(x, y, epochs=3, verbose=0, shuffle=False).history
    print(sorted(history), "%.4f" % history["loss"][-1], model.predict_classes(x), model.predict_proba(x).shape)
    print(type(K.get_session()) is tf.Session, "%.4f" % K.get_session().run(model.weights[0])[0, 0])
    model.save("model.h5")
    print(tf.keras.models.load_model("model.h5").predict_classes(x))


@scenario
def helpers_build_sessions():
    step = tf.train.get_or_create_global_step()
    with tf.train.Supervisor(logdir="supervised").managed_session() as session:
        print(type(session) is tf.Session, session.run(step))

    class Case(tf.test.TestCase):
        def runTest(self):
            with self.cached_session() as cached, self.test_session():
                print(isinstance(cached, tf.Session), tf.constant(3).eval(), self.evaluate(tf.constant(4)))

    with tf.Graph().as_default():
        Case().runTest()


@scenario
def hyperparameters():
    hparams = HParams(rate=0.1, units=[4, 2], name="a", on=False, steps=3)
    print(hparams.parse("rate=1,units=[8, 9],name=b c,on=true"), "rate" in hparams, hparams.get("other", 5))
    print(hparams.parse_json('{"steps": 4}').to_json(sort_keys=True))
    for text in ("other=1", "steps=1.5", "steps=1,steps=2", "units=3", "rate=[1]", "rate", "on=maybe",
                 "units[1]=7,units[0]=6", "units[0]=1,units[0]=2"):
        attempt(text, hparams.parse, text)
    attempt("wrong type", hparams.set_hparam, "steps", "many")
    attempt("twice", hparams.add_hparam, "steps", 1)


tf.flags.DEFINE_integer("steps", 2, "")
tf.app.flags.DEFINE_string("name", "x", "")


def main(argv):
    tf.logging.set_verbosity(tf.logging.INFO)
    print(argv, tf.flags.FLAGS.steps, tf.app.flags.FLAGS.name, tf.logging.get_verbosity())


tf.app.run(argv=["program", "--steps=5", "rest", "--unknown"])
