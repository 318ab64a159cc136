"""Layers, shapes and backend functions of the standalone Keras, beside an unchanged `tf.keras`."""
# api: 1
# Recorded with Keras 2.2.4 beside TensorFlow 1.15.5.
import os
import pickle
import traceback
import warnings

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras import layers as L
from keras.models import Model, Sequential, load_model

warnings.simplefilter("ignore")


def rounded(value):
    if isinstance(value, dict):
        return [(key, rounded(value[key])) for key in sorted(value)]
    return (np.round(np.asarray(value, "float64"), 4) + 0.0).tolist()


def part(function):
    K.clear_session()
    np.random.seed(1)
    try:
        print("%s: %s" % (function.__name__, function()), flush=True)
    except Exception as error:
        traceback.print_exc()
        print("%s: raised %s" % (function.__name__, type(error).__name__), flush=True)


X = np.random.RandomState(0).randn(10, 3)
Y = (X.sum(1) > 0).astype("int32")
SEQUENCES = np.array([[1, 2, 0], [3, 0, 0], [2, 2, 1], [1, 3, 0]])


@part
def names_count_from_one():
    model = Sequential([L.Conv2D(1, 1, input_shape=(2, 2, 1)), L.MaxPool2D(), L.Flatten(), L.Dense(1)])
    model.layers[0].name = "renamed"
    return model.name, [x.name for x in model.layers], model.weights[-1].name


@part
def tf_keras_is_left_alone():
    layer = tf.keras.layers.Conv2D(4, 3, 3)
    return layer.name, layer.strides, L.Conv2D(4, 3, 3).strides


@part
def keras_1_arguments():
    made = [
        L.Convolution1D(nb_filter=2, filter_length=3, subsample_length=2, input_dim=4, input_length=9),
        L.Convolution2D(2, nb_row=1, nb_col=2, subsample=(2, 1), dim_ordering="tf", input_shape=(4, 4, 1)),
        L.Convolution3D(2, 1, 2, 3, bias=False, input_shape=(4, 4, 4, 1)),
        L.Deconvolution2D(2, 3, 3, (None, 6, 6, 2), input_shape=(4, 4, 1)),
        L.AtrousConvolution2D(2, 2, 2, atrous_rate=(2, 2), input_shape=(4, 4, 1)),
        L.LSTM(output_dim=2, input_dim=3, input_length=5, dropout_W=0.1, consume_less="gpu", inner_init="one"),
        L.MaxPooling1D(pool_length=2, stride=1, border_mode="same", input_shape=(4, 1)),
        L.ZeroPadding2D({"top_pad": 2}, input_shape=(1, 1, 1)),
        L.Embedding(5, 2, init="zero", input_length=3, dropout=0.1),
        L.BatchNormalization(mode=0, gamma_init="one", input_shape=(2,)),
        L.Dropout(p=0.2, input_shape=(2,)),
    ]
    return [Sequential([layer]).output_shape for layer in made]


@part
def classes_keep_their_family():
    lstm = L.LSTM(1)
    return isinstance(lstm, L.RNN), isinstance(lstm.cell, L.LSTMCell), isinstance(Sequential(), L.Layer), isinstance(Sequential(), Model)


@part
def declared_shapes_reach_later_layers():
    class Opaque(L.Layer):
        def call(self, x):
            twice = tf.py_func(lambda v: np.stack([v, v], 1), [x], tf.float32)
            return tf.reshape(twice, tf.shape(twice)[:3] * [1, 1, 1])

        def compute_output_shape(self, shape):
            return shape[:1] + (2,) + shape[1:]

    x = L.Input((3,))
    y = L.TimeDistributed(L.Dense(2))(Opaque()(x))
    y = L.Reshape((K.int_shape(y)[1] * 2,))(L.Lambda(K.square)(y))
    return y._keras_shape, L.Dense(5).compute_output_shape((None, 2)), rounded(Model(x, y).predict(X[:1]))


@part
def untrue_shapes_change_no_result():
    class Positive(L.Layer):
        def call(self, x):
            return tf.boolean_mask(x[0], x[0] > 0)[None]

        def compute_output_shape(self, shape):
            return (None, 1)

    x = L.Input((3,))
    count = L.Lambda(lambda v: tf.to_float(tf.shape(v))[None])(L.Activation("relu")(Positive()(x)))
    return rounded(Model(x, count).predict(X[:1]))


@part
def wrappers_for_scikit_learn():
    from keras.wrappers.scikit_learn import KerasClassifier

    def build(width):
        model = Sequential([L.Dense(width, input_dim=3), L.Dense(2, activation="softmax")])
        model.compile("sgd", "categorical_crossentropy", ["accuracy"])
        return model

    labels = np.array(["no", "yes"])[Y]
    wrapper = KerasClassifier(build, width=2, epochs=2, verbose=0)
    wrapper.fit(X, labels)
    return wrapper.predict(X[:3]).tolist(), rounded(wrapper.score(X, labels)), sorted(wrapper.get_params())


@part
def weights_are_listed_by_hand():
    class Gate(L.Layer):
        def build(self, shape):
            self.fixed = K.variable([2.0])
            self.gain = K.variable([1.0], name="gain")
            self.trainable_weights = [self.gain]
            self.extra = K.ones((1,), name="extra")
            self.trainable_weights.append(self.extra)
            self.w = self.add_weight((shape[-1],), initializer="glorot_uniform", name="w")

        def call(self, x, mask=None):
            return x * self.fixed * self.gain * self.extra * self.w

    model = Sequential([Gate(input_shape=(3,))])
    return [x.name for x in model.weights], rounded(model.predict(X[:1]))


@part
def variables_of_tensorflow_are_initialized():
    x = L.Input((3,))
    return rounded(Model(x, L.Lambda(lambda v: v * tf.Variable(2.0))(x)).predict(X[:1]))


@part
def last_layer_is_popped():
    x = L.Input((3,))
    model = Model(x, L.Dense(1)(L.Dense(2)(x)))
    model.layers.pop()
    return Model(model.inputs, model.layers[-1].output).output_shape


@part
def layers_on_plain_tensors():
    x, other = tf.placeholder("float32", (None, 3)), tf.placeholder("float32", (None, 3))
    y = L.Dense(1)(tf.nn.relu(L.Dense(3)(x)) + other + L.Dense(3)(L.Input(tensor=other)))
    return rounded(K.function([x, other, K.learning_phase()], [y])([X[:1], X[:1], 0]))


@part
def batch_dot_over_leading_axes():
    pairs = [
        ((2, 3), (2, 3), 1), ((2, 3, 4), (2, 4, 5), None), ((2, 3, 4), (2, 4), [2, 1]),
        ((2, 3, 4), (2, 3, 5), 1), ((2, 3, 4, 5), (2, 3, 6, 5), [3, 3]), ((2, 3, 5), (2, 3, 4, 5), [2, 3]),
        ((2, 3, 4), (2, 3, 4, 5), [2, 2]),
    ]
    values = [K.eval(K.batch_dot(K.random_normal(a), K.random_normal(b), axes)) for a, b, axes in pairs]
    return [(value.shape, rounded(value.sum())) for value in values]


@part
def initializers_follow_numpy():
    names = "uniform normal truncated_normal he_normal he_uniform lecun_normal glorot_normal orthogonal identity"
    layers = [L.Dense(4, kernel_initializer=name, input_dim=2) for name in names.split()]
    return rounded([Sequential([layer]).get_weights()[0][0, 2] for layer in layers])


@part
def layers_of_keras_1():
    class Running(L.recurrent.Recurrent):
        units, states = 3, [None]

        def build(self, shape):
            self.states = [None]

        def step(self, x, states):
            return x + states[0], [x + states[0]]

    model = Sequential([Running(input_shape=(2, 3)), L.MaxoutDense(2, 3)])
    return rounded(model.predict(X[None, :2])), Sequential([L.Highway(input_dim=3)]).count_params()


@part
def applications_have_their_old_layers():
    model = keras.applications.MobileNet((32, 32, 3), 0.25, include_top=False, weights=None)
    scaled = keras.applications.resnet50.preprocess_input(np.ones((1, 1, 1, 3)))
    return len(model.layers), model.layers[-1].name, type(model) is Model, rounded(scaled)
