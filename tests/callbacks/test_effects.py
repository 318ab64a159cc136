"""What each style of callback brings about under each loop."""

import h5py
import keras
import numpy as np
import tensorflow as tf

from compat import callbacks, train
from tests.callbacks.loops import EACH_STYLE, LOOPS
from tests.callbacks.support import HookRecorder, assert_same, by_hand

RATES = [0.3, 0.05, 0.2]


def arrays_in(folder):
    found = []
    if (path := folder / "last.weights.h5").exists():
        with h5py.File(path) as file:
            file.visititems(
                lambda _, item: found.extend([item[()]] if hasattr(item, "shape") else [])
            )
        return found
    reader = tf.train.load_checkpoint(str(folder))
    return [reader.get_tensor(key) for key in reader.get_variable_to_shape_map()]


class PaddleSchedule(callbacks.Callback):
    def __init__(self, logged):
        self.logged = logged

    def on_epoch_begin(self, epoch, logs=None):
        self.model._optimizer.set_lr(RATES[epoch])

    def on_epoch_end(self, epoch, logs=None):
        self.logged.append(self.model._optimizer.get_lr())
        self.model.stop_training = epoch == 1


def members(style, folder):
    """Something that sets and logs the rate, stops after two epochs, and saves."""
    logged = []
    if style == "hook":
        seen = HookRecorder(fetches="learning_rate:0")
        feeder = train.FeedFnHook(lambda: {"learning_rate:0": RATES[len(seen.steps) // 3]})
        listed = [feeder, seen, train.StopAtStepHook(6), train.CheckpointSaverHook(folder, 1000)]
        return listed, lambda: seen.results[::3]
    if style == "paddle":
        return [PaddleSchedule(logged), callbacks.ModelCheckpoint(9, folder)], lambda: logged
    return [
        keras.callbacks.LearningRateScheduler(lambda epoch: RATES[epoch]),
        keras.callbacks.LambdaCallback(on_epoch_end=lambda _, e: logged.append(e["learning_rate"])),
        keras.callbacks.EarlyStopping("loss", min_delta=9, patience=1),
        keras.callbacks.ModelCheckpoint(folder / "last.weights.h5", save_weights_only=True),
    ], lambda: logged


@LOOPS
@EACH_STYLE
def test_logged_rate_is_in_force_a_stop_stops_and_the_file_is_trained(kind, style, tmp_path):
    loop, (listed, logged) = kind(), members(style, tmp_path)

    assert loop.run(listed, epochs=3) == 6

    expected, saved = by_hand(6, np.repeat(RATES, 3).tolist())[1], arrays_in(tmp_path)
    assert_same(logged(), RATES[:2])
    assert_same(loop.weights(), expected)
    for weight in expected:
        assert any(np.shape(a) == weight.shape and np.allclose(a, weight, 1e-4) for a in saved)
