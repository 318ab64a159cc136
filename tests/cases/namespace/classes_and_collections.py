"""The classes of tensors and variables, and of what the collections hold."""

# api: 1
import copy
import functools

import tensorflow as tf
from tensorflow.python.framework import ops

x = tf.placeholder(tf.float32, [None, 2], "x")
imported = tf.import_graph_def(x.graph.as_graph_def(), return_elements=["x:0"])[0]
tensors = [x, x + 1, imported, copy.copy(x), tf.gradients(x * x, x)[0], tf.split(x, 2, 1)[1]]
tf.data.Dataset.range(1).map(lambda item: tensors.append(item) or item)
print([type(tensor) is tf.Tensor is ops.Tensor is tf.compat.v2.Tensor for tensor in tensors])
print({tf.Tensor: "by class"}[x.__class__], isinstance(1, tf.Tensor), issubclass(int, tf.Tensor))


@functools.singledispatch
def kind(value):
    return "other"


kind.register(tf.Tensor, lambda value: "tensor")
tf.Tensor.doubled = lambda self: self * 2
print(kind(x), kind(1), tf.Session().run(x.doubled(), {x: [[1, 2]]}).tolist())
del tf.Tensor.doubled
print(hasattr(x, "doubled"))

for resource in (False, True):
    variable = tf.Variable(1.0, use_resource=resource)
    print("variable", isinstance(variable, tf.Variable), isinstance(variable, tf.Tensor))

calls = []


def penalty(weight):
    calls.append(weight.op.name)
    return tf.nn.l2_loss(weight)


with tf.variable_scope("model", regularizer=penalty, reuse=tf.AUTO_REUSE):
    tf.get_variable("shared", [2])
    tf.get_variable("shared", [2])
    tf.get_variable("parts", [4], partitioner=tf.fixed_size_partitioner(2))
    tf.get_variable("resource", [2], use_resource=True)
    tf.get_variable("free", [2], regularizer=lambda weight: None)
    tf.cond(x[0, 0] > 0, lambda: tf.get_variable("branch", [2]) * 1, lambda: x[0])
print(calls)
tf.layers.dense(x, 1, kernel_regularizer=tf.nn.l2_loss)
tf.contrib.layers.fully_connected(x, 1, weights_regularizer=tf.contrib.layers.l2_regularizer(0.1))
tf.layers.batch_normalization(x, training=True)
tf.losses.mean_squared_error(x, x)
tf.summary.scalar("total", tf.losses.get_total_loss())
for key in ("regularization_losses", "losses", "update_ops", "summaries"):
    print(key, [type(item) is tf.Tensor for item in tf.get_collection(key)])
print([loss.name for loss in tf.losses.get_regularization_losses("model")])
