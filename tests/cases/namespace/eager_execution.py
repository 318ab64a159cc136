"""After enable_eager_execution, functions, Keras and threads all see an eager process."""

# api: 1
import threading

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()
made = []


@tf.function
def count(amount):
    with tf.init_scope():
        print("init_scope is eager", tf.executing_eagerly())
    if not made:
        made.append(tf.Variable(1.0))
    return made[0].assign_add(amount)


print([float(count(tf.constant(2.0))) for _ in range(2)], float(made[0].numpy()))
print("tensor", isinstance(tf.ones(1), tf.Tensor), type(tf.ones(1)) is tf.Tensor)
print("variable", isinstance(made[0], tf.Variable), isinstance(made[0], tf.Tensor))


def fit():
    points = tf.keras.Input((2,))
    model = tf.keras.Model(points, tf.keras.layers.Dense(1, kernel_initializer="ones")(points))
    model.compile("sgd", "mse")
    losses = model.fit(np.ones((4, 2)), np.zeros((4, 1)), epochs=2, verbose=0).history["loss"]
    print("fit", [round(float(loss), 3) for loss in losses], model(tf.ones([1, 2])).numpy().shape)


fit()
thread = threading.Thread(target=fit)
thread.start()
thread.join()

layer = tf.keras.layers.Dense(1, kernel_initializer="ones")
optimizer = tf.train.GradientDescentOptimizer(0.1)


@tf.function
def step(points):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(layer(points))
    optimizer.apply_gradients(zip(tape.gradient(loss, layer.variables), layer.variables))
    return loss


print("steps", [round(float(step(tf.ones([1, 2]))), 3) for _ in range(2)])
scaled = tf.data.Dataset.range(2).map(lambda i: tf.cast(i, tf.float32) * made[0])
print("dataset", [float(value) for value in scaled])

with tf.Graph().as_default(), tf.Session() as session:
    weight = tf.get_variable("weight", initializer=3.0)
    session.run(weight.initializer)
    with tf.init_scope():
        print("graph", tf.executing_eagerly(), session.run(weight))
