"""The checkpoints, and the outputs that they are held to, were written by TensorFlow 1.15.5."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from compat.migrate.weights import load_weights

DATA = Path(__file__).with_name("test_weights_data")
LAYERS = DATA / "layers"
ARRAYS = dict(np.load(DATA / "arrays.npz"))
WORDS = np.array([0, 4, 2, 1])
ALL_STEPS = {"return_sequences": True}


def sequential(inputs, *stack, name="model"):
    return keras.Sequential([keras.Input(ARRAYS[inputs].shape[1:]), *stack], name=name)


def assert_gives(model, inputs, recorded):
    inputs = ARRAYS[inputs] if isinstance(inputs, str) else inputs
    np.testing.assert_allclose(model(inputs), ARRAYS[recorded], rtol=1e-4, atol=1e-5)


def tower(name="tower", units=2):
    return sequential(
        "images",
        layers.Conv2D(3, 2, activation="relu", name="conv"),
        layers.BatchNormalization(name="norm"),
        layers.SeparableConv2D(2, 2, name="separable"),
        layers.Conv2DTranspose(3, 2, name="up"),
        layers.Flatten(),
        layers.Dense(units, name="logits"),
        name=name,
    )


def test_tf_layers_give_the_same_outputs_and_everything_is_accounted_for():
    model = tower()

    report = load_weights(model, LAYERS)

    assert_gives(model, "images", "tower")
    assert report.loaded["norm/moving_mean"] == ("tower/norm/moving_mean",)
    slots = ["Adam", "Adam_1", "ExponentialMovingAverage"]
    assert report.training_state == ["beta1_power", "beta2_power", "global_step"] + [
        f"tower/logits/{weight}/{slot}" for weight in ("bias", "kernel") for slot in slots
    ]
    used = [name for names in report.loaded.values() for name in names]
    everything = [name for name, _ in tf.train.list_variables(str(LAYERS))]
    assert sorted(used + report.unused + report.training_state) == everything
    assert not report.missing and not report.complete


def test_slim_names_and_a_1x1_convolution_as_a_dense_layer():
    model = sequential(
        "images",
        layers.Conv2D(3, 2, padding="same", use_bias=False, name="stem"),
        layers.BatchNormalization(scale=False, name="stem_BatchNorm"),
        layers.ReLU(),
        layers.DepthwiseConv2D(2, 1, "same", 2, activation="relu", name="depthwise"),
        layers.Dense(2, name="logits"),
    )
    load_weights(model, LAYERS, {"model": "slim"})
    assert_gives(model, "images", "slim")


def test_partitioned_embedding_and_convolution_with_layer_norm():
    model = sequential(
        "ids",
        layers.Embedding(5, 4, name="embedding"),
        layers.Conv1D(3, 2, name="window"),
        layers.LayerNormalization(epsilon=1e-12, name="LayerNorm"),
    )
    load_weights(model, LAYERS)
    assert_gives(model, "ids", "text")


def old_hard_sigmoid(x):
    return keras.ops.clip(0.2 * x + 0.5, 0, 1)


def stack(**options):
    return layers.RNN([layers.LSTMCell(2), layers.GRUCell(2, reset_after=False)], **options)


RECURRENT = {
    "basic_lstm": lambda **options: layers.LSTM(2, **options),
    "lstm": lambda **options: layers.RNN(layers.LSTMCell(2), **options),
    "block_lstm": lambda **options: layers.LSTM(2, **options),
    "cudnn_lstm": lambda **options: layers.LSTM(2, **options),
    "gru": lambda **options: layers.GRU(2, reset_after=False, **options),
    "block_gru": lambda **options: layers.GRU(2, reset_after=False, **options),
    "cudnn_gru": lambda **options: layers.GRU(2, **options),
    "simple": lambda **options: layers.SimpleRNN(2, **options),
    "stack": stack,
    "both": lambda name, **options: layers.Bidirectional(layers.LSTM(2, **options), name=name),
    "old_keras": lambda **options: layers.LSTM(2, recurrent_activation=old_hard_sigmoid, **options),
}


@pytest.mark.parametrize("mapped", [False, True], ids=["by name", "mapped"])
@pytest.mark.parametrize("scope", RECURRENT)
def test_recurrent_cells_give_the_same_outputs(scope, mapped):
    model = sequential("sequences", RECURRENT[scope](name="new" if mapped else scope, **ALL_STEPS))
    load_weights(model, LAYERS, {"new": scope} if mapped else None)
    assert_gives(model, "sequences", scope)


def test_forget_bias_is_the_users_to_give_and_is_reported():
    model = sequential("sequences", layers.LSTM(2, name="half_forget", **ALL_STEPS))
    report = load_weights(model, LAYERS, forget_bias=0.5)
    assert_gives(model, "sequences", "half_forget")
    assert report.notes == ["half_forget: forget_bias is taken to be 0.5"]


@pytest.mark.parametrize(
    ("make", "scope", "message"),
    [
        (lambda **k: layers.LSTM(2, **k), "peepholes", "peepholes or a projection"),
        (lambda **k: layers.LSTM(2, **k), "projected", "peepholes or a projection"),
        (lambda **k: layers.GRU(2, **k), "gru", "Use reset_after=False"),
        (lambda **k: layers.GRU(2, reset_after=False, **k), "cudnn_gru", "Use reset_after=True"),
        (lambda **k: layers.LSTM(3, **k), "lstm", "of 3 units needs 12 columns"),
        (lambda **k: layers.LSTM(2, **k), "gru", "no kernel for a LSTMCell"),
        (lambda **k: layers.GRU(2, **k), "lstm", "no GRU cell"),
        (lambda **k: layers.SimpleRNN(2, **k), "other", "fit .*'simple/rnn/basic_rnn_cell'"),
        (lambda **k: layers.LSTM(2, use_bias=False, **k), "lstm", "Use use_bias=True"),
    ],
)
def test_cells_that_cannot_be_equal_are_refused(make, scope, message):
    with pytest.raises(ValueError, match=message):
        load_weights(sequential("sequences", make(name="new")), LAYERS, {"new": scope})


def test_canned_dnn():
    row, word = keras.Input((3,)), keras.Input((), dtype="int32")
    x = layers.Concatenate()([row, layers.Embedding(5, 2, name="word_embedding")(word)])
    x = layers.Dense(4, activation="relu", name="hiddenlayer_0")(x)
    x = layers.BatchNormalization(name="batchnorm_0")(x)
    model = keras.Model([row, word], layers.Dense(3, name="logits")(x))

    report = load_weights(model, DATA / "dnn")

    assert report.complete
    assert_gives(model, [ARRAYS["rows"], WORDS], "dnn")


def test_canned_linear_model_joins_its_columns():
    inputs = np.hstack([ARRAYS["rows"], np.eye(5)[WORDS]])
    layer = layers.Dense(3, name="all")
    layer.build(inputs.shape)
    columns = [f"linear/linear_model/{name}/weights" for name in ("row", "word")]

    report = load_weights(layer, DATA / "linear", {"all": "linear/linear_model", "kernel": columns})

    assert report.complete
    assert_gives(layer, inputs, "linear")


def test_weights_map_to_names_and_to_functions():
    model = sequential("rows", layers.Dense(2, name="out"))
    mapping = {"out/kernel": "Variable:0", "out/bias": lambda read: read("Variable_1")[0]}
    report = load_weights(model, LAYERS, mapping)
    assert_gives(model, "rows", "unnamed")
    assert report.loaded == {"out/kernel": ("Variable",), "out/bias": ("Variable_1",)}


def test_moving_averages_stand_in_where_there_are_any():
    model = tower()
    report = load_weights(model, LAYERS, moving_averages=True)
    average = "tower/logits/bias/ExponentialMovingAverage"
    assert report.loaded["logits/bias"] == (average,)
    assert report.loaded["conv/bias"] == ("tower/conv/bias",)
    np.testing.assert_array_equal(model.weights[-1], tf.train.load_variable(str(LAYERS), average))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": 7}, r"logits/bias: it has shape \(7,\), but tower/logits/bias gives \(2,\)"),
        ({"name": "other"}, "could be any of slim/logits, tower/logits"),
    ],
)
def test_a_mismatch_changes_nothing_unless_that_is_allowed(options, message):
    model = tower(**options)
    before = model.get_weights()

    with pytest.raises(ValueError, match=message):
        load_weights(model, LAYERS)
    np.testing.assert_equal(model.get_weights(), before)

    report = load_weights(model, LAYERS, strict=False)
    assert list(report.missing) == ["logits/kernel", "logits/bias"]
    assert not np.array_equal(model.get_weights()[0], before[0])
    assert load_weights(model, LAYERS, {"logits": None}).skipped == list(report.missing)


def test_two_layers_share_a_scope_only_when_told_to():
    def branch(name):
        return sequential("images", layers.Conv2D(3, 2, name="conv"), name=name)

    images = keras.Input((5, 5, 2))
    model = keras.Model(images, [branch("tower")(images), branch("twin")(images)])

    assert list(load_weights(model, LAYERS, strict=False).missing) == [
        "twin/conv/kernel",
        "twin/conv/bias",
    ]
    load_weights(model, LAYERS, {"tower/conv": "tower/conv", "twin/conv": "tower/conv"})
    np.testing.assert_equal(model.get_weights()[:2], model.get_weights()[2:])
    with pytest.raises(ValueError, match="any of tower/conv, twin/conv"):
        load_weights(model, LAYERS, {"conv": "tower/conv"})


def test_every_way_of_naming_a_checkpoint(tmp_path):
    folder, export = tmp_path / "lr=[0.1] 模型", tmp_path / "export"
    folder.mkdir()
    (export / "variables").mkdir(parents=True)
    for file in DATA.glob("layers.*"):
        shutil.copy(file, folder)
        shutil.copy(file, export / "variables" / file.name.replace("layers", "variables"))
    model = tower()

    for path in (folder, folder / "layers", bytes(folder / "layers.index"), export):
        assert len(load_weights(model, path).loaded) == len(model.weights)

    data = next(folder.glob("*.data-*"))
    data.write_bytes(data.read_bytes()[:-20])
    with pytest.raises(tf.errors.DataLossError, match=r"layers\.data"):
        load_weights(model, folder)


def test_object_based_checkpoint(tmp_path):
    old = tf.Module()
    old.w, old.b = tf.Variable(tf.ones((3, 2))), tf.Variable([1.0, 2.0])
    model = sequential("rows", layers.Dense(2, name="head"))

    report = load_weights(model, tf.train.Checkpoint(head=old).save(tmp_path / "ckpt"))

    assert report.complete
    assert model.get_weights()[1].tolist() == [1, 2]


def test_bad_arguments_name_the_way_out(tmp_path):
    model = tower()
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(FileNotFoundError, match="no checkpoint at"):
            load_weights(model, path)
    with pytest.raises(ValueError, match="no weights yet"):
        load_weights(keras.Sequential([layers.Dense(1)]), LAYERS)
    with pytest.raises(TypeError, match="Keras 3 model"):
        load_weights(tf.Module(), LAYERS)
    with pytest.raises(ValueError, match="Keys are the Keras names"):
        load_weights(model, LAYERS, {"old/scope": "conv"})
    with pytest.raises(TypeError, match="for one weight"):
        load_weights(model, LAYERS, {"conv": ["a", "b"]})
    with pytest.raises(ValueError, match="has no variable 'absent'"):
        load_weights(model, LAYERS, {"conv/bias": "absent"})
    with pytest.raises(ValueError, match="no variable in"):
        load_weights(model, DATA / "dnn", moving_averages=True)


def test_subclassed_compiled_model_with_wrappers_and_weights_of_its_own(tmp_path):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.gain = self.add_weight(shape=(), name="gain")
            self.norm = layers.Normalization(name="norm")
            self.norm.build((1, 1, 1))
            self.blocks = [layers.TimeDistributed(layers.Dense(1, use_bias=False), name="each")]

        def call(self, x):
            return self.gain * self.blocks[0](self.norm(x))

    old = {"gain": 3.0, "norm/mean": [1.0], "norm/variance": [4.0], "norm/count": 9}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        for name, value in {**old, "each/kernel": [[5.0]]}.items():
            session.run(tf.Variable(value, name=name).initializer)
        tf.compat.v1.train.Saver().save(session, str(tmp_path / "old"), write_meta_graph=False)
    model, x = Net(), np.full((1, 1, 1), 5.0)
    model.compile("adam", "mse", metrics=["mae"])
    model(x)

    assert load_weights(model, tmp_path).complete
    assert model(x).numpy().item() == pytest.approx(3 * 5 * (5 - 1) / 2)
