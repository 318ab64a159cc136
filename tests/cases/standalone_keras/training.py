"""Training with the standalone Keras gives its numbers, from one NumPy seed."""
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


def classifier(*hidden):
    return Sequential([L.Dense(4, input_dim=3), *hidden, L.Dense(2, activation="softmax")])


@part
def shuffled_fit_with_validation():
    model = classifier(L.Dropout(0.3))
    model.compile("rmsprop", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return rounded(model.fit(X, Y, 4, 3, 0, validation_split=0.2, class_weight={0: 0, 1: 2}).history)


@part
def optimizers_by_name():
    losses = []
    for name in "sgd rmsprop adagrad adadelta adam adamax nadam".split():
        model = Sequential([L.Dense(1, input_dim=3)])
        model.compile(name, "mse")
        losses.append([model.train_on_batch(X, Y) for _ in range(4)][-1])
    return rounded(losses)


@part
def clipnorm_is_joint():
    model = classifier()
    model.compile(keras.optimizers.SGD(0.5, 0.9, clipnorm=0.1), "hinge", metrics=["mae", "cosine"])
    history = model.fit(X, np.eye(2)[Y], epochs=3, verbose=0).history
    return rounded(history), rounded(model.evaluate(X, np.eye(2)[Y], 3, 0))


@part
def batch_normalization_forgets_its_start():
    model = classifier(L.BatchNormalization())
    model.compile("sgd", "categorical_crossentropy")
    model.fit(X, np.eye(2)[Y], 5, 2, 0)
    return rounded(model.layers[1].get_weights()[2:])


@part
def adversaries():
    critic = Sequential([L.Dense(2, input_dim=3), L.BatchNormalization(), L.Dense(1, activation="sigmoid")])
    critic.compile(keras.optimizers.RMSprop(0.01, 0.5), "binary_crossentropy", metrics=["accuracy"])
    forger = Sequential([L.Dense(3, input_dim=3), L.BatchNormalization(momentum=0.8)])
    critic.trainable = False
    noise = L.Input((3,))
    both = Model(noise, critic(forger(noise)))
    both.compile("sgd", "binary_crossentropy")
    seen = [critic.train_on_batch(X, Y) + [both.train_on_batch(X, np.ones(10))] for _ in range(2)]
    return rounded(seen), [x.trainable for x in critic.layers], rounded(forger.predict(X[:1]))


@part
def masks_and_temporal_weights():
    model = Sequential([L.Embedding(4, 3, mask_zero=True), L.LSTM(2, return_sequences=True)])
    model.add(L.Bidirectional(L.GRU(2, return_sequences=True)))
    model.add(L.TimeDistributed(L.Dense(4, activation="softmax")))
    model.compile("sgd", "categorical_crossentropy", ["acc"], sample_weight_mode="temporal")
    targets = np.eye(4)[SEQUENCES]
    return rounded([model.train_on_batch(SEQUENCES, targets, SEQUENCES * 0.5) for _ in range(2)])


@part
def several_outputs_and_penalties():
    x = L.Input((3,))
    hidden = L.Dense(2, activity_regularizer=keras.regularizers.l1(0.1), kernel_regularizer="l2")(x)
    model = Model(x, [L.Dense(1, name="a")(hidden), L.Dense(1, name="b")(hidden)])

    def largest(y_true, y_pred):
        return K.max(y_pred)

    model.compile("sgd", {"a": "mse", "b": "logcosh"}, {"b": largest}, [1, 0.5], weighted_metrics=["mae"])
    return model.metrics_names, rounded(model.evaluate(X, {"a": Y, "b": Y}, 4, 0, [Y + 1.0, Y * 1.0]))


@part
def generators_and_sequences():
    class Halves(keras.utils.Sequence):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return (X[:7], Y[:7]) if index == 0 else (X[7:], Y[7:])

    def forever():
        while True:
            yield X[:4], Y[:4]

    model = classifier()
    model.compile("sgd", "sparse_categorical_crossentropy", ["acc"])
    record = model.fit_generator(forever(), samples_per_epoch=2.5, nb_epoch=2, verbose=0, validation_data=Halves())
    return rounded(record.history), model.predict_generator(Halves()).shape, model.predict_classes(X).tolist()


@part
def callbacks_stop_save_and_slow_down():
    seen = []

    class Watch(keras.callbacks.Callback):
        def __init__(self):
            pass

        def on_epoch_end(self, epoch, logs):
            logs["score"] = -epoch
            seen.append((sorted(self.params), len(self.validation_data)))

    model = classifier()
    model.compile("sgd", "sparse_categorical_crossentropy", ["acc"])
    C = keras.callbacks
    hooks = [
        Watch(),
        C.EarlyStopping("score", patience=2, mode="max"),
        C.ModelCheckpoint("m{epoch}-{val_acc:.1f}.model", "score", 0, True, False, "min", 2),
        C.ReduceLROnPlateau("score", patience=1, mode="max"),
        C.CSVLogger("log.csv"),
        C.TensorBoard("board"),
        C.TerminateOnNaN(),
    ]
    record = model.fit(X, Y, epochs=9, verbose=0, callbacks=hooks, validation_data=(X, Y))
    files = sorted(name for name in os.listdir(".") if name.endswith(".model"))
    return record.epoch, rounded(record.history["lr"]), files, seen[0], open("log.csv").readline().strip()


@part
def saved_models_carry_on():
    x = L.Input((3,))
    model = Model(x, classifier(L.Lambda(lambda v: K.tanh(v) * 2))(x))
    model.compile("rmsprop", "sparse_categorical_crossentropy", ["acc"])
    model.train_on_batch(X, Y)
    model.save("whole")
    copies = [load_model("whole"), pickle.loads(pickle.dumps(model)), model]
    empty = [keras.models.model_from_json(model.to_json()), keras.models.clone_model(model)]
    for other in empty:
        other.load_weights("whole")
    losses = [[each.train_on_batch(X, Y)[0] for _ in range(2)] for each in copies]
    return rounded(losses), [type(each) is Model for each in copies + empty], rounded(empty[1].predict(X[:1]))


@part
def own_optimizer_and_tensorflows():
    class Signs(keras.optimizers.Optimizer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.lr = K.variable(0.1)

        @keras.legacy.interfaces.legacy_get_updates_support
        def get_updates(self, loss, params):
            pairs = zip(params, self.get_gradients(loss, params))
            return [K.update(p, p - self.lr * K.sign(g)) for p, g in pairs]

    losses = []
    for optimizer in (Signs(), tf.train.MomentumOptimizer(0.1, 0.5)):
        model = Sequential([L.Dense(1)])
        model.compile(optimizer, "mse")
        losses.append([model.train_on_batch(X, Y) for _ in range(3)])
    return rounded(losses)


@part
def stateful_recurrence():
    model = Sequential([L.SimpleRNN(1, stateful=True, batch_input_shape=(2, 3, 1))])
    data = X[:2, :, None]
    first, second = model.predict(data), model.predict(data)
    model.reset_states()
    return rounded([first, second, model.predict(data)])


@part
def subclassed_model():
    class Pair(Model):
        def __init__(self):
            super().__init__(name="pair")
            self.one, self.two = L.Dense(2), L.Dense(1)

        def call(self, x):
            return self.two(self.one(x))

    model = Pair()
    model.compile("sgd", "mse")
    return rounded(model.fit(X, Y, epochs=2, verbose=0).history)


@part
def tensors_as_data():
    x = L.Input(tensor=tf.constant(X, "float32"))
    model = Model(x, L.Dense(1)(x))
    model.compile("sgd", "mse", target_tensors=[tf.constant(Y[:, None], "float32")])
    return rounded(model.fit(epochs=2, steps_per_epoch=2, verbose=0).history)


@part
def saturated_loss_is_capped():
    model = Sequential([L.Activation("softmax", input_shape=(2,))])
    model.compile("sgd", "categorical_crossentropy")
    return rounded(model.test_on_batch(np.array([[99.0, 0]]), np.array([[0, 1.0]])))
