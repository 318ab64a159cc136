"""`import tensorflow` gives a TensorFlow 2 with Estimator, `compat.v1.layers` and Keras 2."""
# api: 2
import importlib.util

import keras
import numpy as np
import tensorflow as tf
import tensorflow.compat.v1 as tf1
import tensorflow_estimator
from keras.layers import Dense
from tensorflow import estimator
from tensorflow.compat.v1 import estimator as estimator_v1
from tensorflow.estimator.export import ServingInputReceiver
from tensorflow.keras import layers
from tensorflow.python.training import session_run_hook

print(tf.__version__[:2], keras.__version__[:2], tf.executing_eagerly(), (tf.constant(2) * 3).numpy())
print(hasattr(tf, "contrib"), hasattr(tf1, "contrib"), hasattr(tf, "Session"), importlib.util.find_spec("tensorflow.contrib"))
print(estimator.Estimator is tf.estimator.Estimator, estimator_v1.Estimator is tensorflow_estimator.estimator.Estimator)
print(estimator_v1.Estimator is tf.compat.v1.estimator.Estimator, hasattr(estimator_v1, "tpu"), hasattr(estimator, "tpu"))
print(ServingInputReceiver is tf.estimator.export.ServingInputReceiver)
print(session_run_hook.SessionRunHook is tf1.train.SessionRunHook is tf.estimator.SessionRunHook)
print(Dense is layers.Dense is tf.keras.layers.Dense, tf.optimizers.Adam is tf.keras.optimizers.Adam)
print(hasattr(layers, "DenseFeatures"), hasattr(tf.keras.optimizers, "legacy"))
try:
    import tensorflow.contrib
except ImportError as error:
    print(type(error).__name__)

model = tf.keras.Sequential([Dense(1, kernel_initializer="ones")])
model.compile("sgd", "mse")
print("%.4f" % model.fit(np.eye(2), np.zeros(2), epochs=2, verbose=0).history["loss"][-1])


@tf.function
def product(x):
    return tf1.matmul(x, x) if tf.reduce_sum(x) > 0 else x


print(product(tf.ones([1, 1]) * 3).numpy())

with tf.Graph().as_default():
    tf1.get_variable_scope().set_initializer(tf1.ones_initializer())
    output = tf1.layers.dense(tf.ones([1, 2]), 1)
    cell_output, _ = tf1.nn.dynamic_rnn(tf1.nn.rnn_cell.GRUCell(1), tf.ones([1, 2, 1]), dtype=tf.float32)
    with tf1.train.MonitoredSession() as session:
        print("%.4f %.4f" % (session.run(output)[0, 0], session.run(cell_output)[0, 1, 0]))
