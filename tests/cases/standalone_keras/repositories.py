"""What well-known `import keras` repositories do, each in a few lines."""
# api: 1
# needs: scipy==1.15.3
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
def variational_autoencoder():
    x = L.Input(batch_shape=(None, 3))
    mean = L.Dense(2)(x)
    z = L.Lambda(lambda m: m + K.random_normal((K.shape(m)[0], 2)), output_shape=(2,))(mean)
    encoder = Model(x, [mean, z])
    back = Sequential([L.Dense(3, input_dim=2)])(encoder(x)[0])
    model = Model(x, back)
    model.add_loss(K.mean(keras.losses.mse(x, back) + K.sum(K.square(mean), -1)))
    model.compile("sgd")
    slopes = K.function([x], K.gradients(model.total_loss, model.trainable_weights))([X])
    record = model.fit(X, verbose=0, validation_data=(X, None)).history
    return rounded([slope.sum() for slope in slopes]), rounded(record["loss"]), sorted(record), len(model.layers)


@part
def gradient_penalty():
    from functools import partial

    from keras.layers.merge import _Merge

    class Between(_Merge):
        def _merge_function(self, inputs):
            return 0.25 * inputs[0] + 0.75 * inputs[1]

    def penalty(y_true, y_pred, samples):
        return K.mean(K.square(1 - K.sqrt(K.sum(K.square(K.gradients(y_pred, samples)[0]), axis=np.arange(1, 2)))))

    critic = Sequential([L.Dense(2, input_dim=3), L.advanced_activations.LeakyReLU(0.2), L.Dense(1)])
    real, fake = L.Input((3,)), L.Input((3,))
    mixed = Between()([real, fake])
    loss = partial(penalty, samples=mixed)
    loss.__name__ = "penalty"
    model = Model([real, fake], [critic(real), critic(mixed)])
    model.compile("rmsprop", [lambda t, p: K.mean(t * p), loss], loss_weights=[1, 10])
    return rounded([model.train_on_batch([X, -X], [Y, Y]) for _ in range(2)])


@part
def sequence_to_sequence():
    source, target = L.Input((None,)), L.Input((None,))
    embed = L.Embedding(4, 2, mask_zero=True)
    _, h, c = L.LSTM(2, return_state=True)(embed(source))
    decoder = L.LSTM(2, return_sequences=True, return_state=True)
    model = Model([source, target], L.Dense(4, activation="softmax")(decoder(embed(target), initial_state=[h, c])[0]))
    model.compile("sgd", "sparse_categorical_crossentropy")
    loss = model.train_on_batch([SEQUENCES, SEQUENCES], SEQUENCES[..., None])
    states = [L.Input((2,)), L.Input((2,))]
    step = Model([target] + states, decoder(embed(target), initial_state=states))
    model.save("s2s.h5")
    again = load_model("s2s.h5").test_on_batch([SEQUENCES, SEQUENCES], SEQUENCES[..., None])
    return rounded([loss, again]), rounded(step.predict([SEQUENCES[:1], X[:1, :2], X[:1, :2]])[1])


@part
def connectionist_loss():
    x, labels, sizes = L.Input((4, 2)), L.Input([1]), L.Input([1], dtype="int64")
    scores = L.Dense(3, activation="softmax")(x)
    cost = L.Lambda(lambda a: K.ctc_batch_cost(a[1], a[0], a[2] * 4, a[2]), (1,), name="ctc")([scores, labels, sizes])
    model = Model([x, labels, sizes], cost)
    model.compile("sgd", {"ctc": lambda y_true, y_pred: y_pred})
    return rounded([model.train_on_batch([np.ones((2, 4, 2)), np.ones(2), np.ones(2)], np.zeros(2)) for _ in "12"])


@part
def style_transfer():
    picture = K.placeholder((1, 4, 4, 1))
    both = L.Input(tensor=K.concatenate([K.variable(np.ones((1, 4, 4, 1))), picture], axis=0))
    model = Model(both, L.Conv2D(1, 3, name="features")(both))
    features = model.get_layer("features").output
    loss = K.variable(0.0) + K.sum(K.square(features[0] - features[1]))
    return rounded(K.function([picture], [loss] + K.gradients(loss, picture))([np.zeros((1, 4, 4, 1))])[0])


@part
def detector_fine_tuning():
    def body():
        x = L.Input((None, None, 1))
        y = L.BatchNormalization()(L.Conv2D(2, (3, 3), padding="same", use_bias=False, kernel_regularizer=keras.regularizers.l2(5e-4))(x))
        return Model(x, L.Concatenate()([L.UpSampling2D(2)(L.MaxPooling2D()(y)), L.ZeroPadding2D(((0, 0), (0, 0)))(y)]))

    def loss(args, scale):
        _, total = K.control_flow_ops.while_loop(lambda i, t: i < 2, lambda i, t: (i + 1, t + K.sum(K.square(args[0][i] - args[1][i]))), [0, 0.0])
        return total * scale

    body().save_weights("body.h5")
    K.clear_session()
    net, truth = body(), L.Input((2, 2, 4))
    net.load_weights("body.h5", by_name=True, skip_mismatch=True)
    model = Model([net.input, truth], L.Lambda(loss, (1,), name="loss", arguments={"scale": 0.1})([net.output, truth]))
    data, seen = [X[:8, 0].reshape(2, 2, 2, 1), np.ones((2, 2, 2, 4))], []
    for trainable in (False, True):
        model.layers[2].trainable = trainable
        model.compile("sgd", {"loss": lambda y_true, y_pred: y_pred})
        seen += [model.train_on_batch(data, np.zeros(2)) for _ in "12"]
    return rounded(seen), rounded(K.get_session().run(net.output, {net.input: data[0], K.learning_phase(): 0}).sum())


@part
def fixed_learning_phase():
    K.set_learning_phase(0)
    model = Sequential([L.Dropout(0.5, input_shape=(3,)), L.Dense(1)])
    model.compile("sgd", "mse")
    return rounded([model.train_on_batch(X, Y), model.predict(X)[0, 0]]), model.uses_learning_phase


@part
def own_recurrent_cell_and_wrapper():
    class Cell(L.Layer):
        state_size = 2

        def build(self, shape):
            self.kernel = self.add_weight(shape=(shape[-1], 2), initializer="uniform", name="kernel")

        def call(self, x, states):
            y = K.dot(x, self.kernel) + states[0]
            return y, [y]

    class Halved(L.Wrapper):
        def build(self, shape):
            self.layer.build(shape)
            super().build()

        def call(self, x):
            return self.layer.call(x) / 2

        def compute_output_shape(self, shape):
            return self.layer.compute_output_shape(shape)

    model = Sequential([L.RNN([Cell(), L.GRUCell(2)], input_shape=(2, 3)), Halved(L.Dense(1))])
    return rounded(model.predict(X[None, :2])), model.output_shape, len(model.trainable_weights)


@part
def updates_made_by_hand():
    actor = Sequential([L.Dense(2, input_dim=3, activation="softmax", kernel_constraint=keras.constraints.maxnorm(0.5))])
    loss = -K.mean(K.log(actor.output[:, 0]))
    optimizer = keras.optimizers.RMSprop(lr=0.1)
    train = K.function([actor.input], [], updates=optimizer.get_updates(actor.trainable_weights, [], loss))
    K.set_value(optimizer.lr, 0.2)
    return train([X]), rounded(actor.get_weights()[0][0])


@part
def augmented_pictures_and_histograms():
    pictures = X[:8].reshape(2, 2, 2, 3)
    flow = keras.preprocessing.image.ImageDataGenerator(rescale=0.5).flow(pictures, Y[:2], shuffle=False)
    model = Sequential([L.Convolution2D(1, 1, 1, input_shape=(2, 2, 3)), L.GlobalAveragePooling2D()])
    model.compile("sgd", "mse")
    hooks = [keras.callbacks.TensorBoard("board", histogram_freq=1), keras.callbacks.LearningRateScheduler(lambda epoch: 0.1)]
    return rounded(model.fit_generator(flow, 1, epochs=2, verbose=0, validation_data=(pictures, Y[:2]), callbacks=hooks).history)


@part
def layers_are_moved_to_another_model():
    x = L.Input((3,))
    old = Model(x, L.Dense(1)(L.Dense(2)(x)))
    new = Sequential()
    for layer in old.layers:
        new.add(layer)
    new.add(L.Dense(4))
    lines = []
    new.summary(print_fn=lines.append)
    return new.output_shape, new.count_params(), old.layers[1].get_output_shape_at(1), bool(lines)


@part
def weight_decay_by_replacing_update():
    class Decaying(keras.optimizers.SGD):
        def get_updates(self, loss, params):
            plain = K.update
            K.update = lambda x, new: plain(x, new * 0.5 if any(x is p for p in params) else new)
            try:
                return super().get_updates(loss, params)
            finally:
                K.update = plain

    model = Sequential([L.Dense(1, input_dim=3)])
    model.compile(Decaying(), "mse")
    return rounded([model.train_on_batch(X, Y) for _ in range(3)])
