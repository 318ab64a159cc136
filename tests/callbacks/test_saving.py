"""`Model.save` and `load`, and what happens to them in accidents."""

import fcntl
import os
import shutil
import signal

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import callbacks
from compat.train.checkpoints import DirectoryInUseError, files, locks
from tests.callbacks.support import X, Y, assert_same, fit, paddle_model


def adam(rate=0.1, **options):
    return paddle_model(keras.optimizers.Adam(rate), run_eagerly=True, **options)


def weights(model):
    return [each.numpy() for each in model.parameters()]


def loaded(path):
    model = adam()
    model.load(path)
    return weights(model)


@pytest.fixture
def saved(tmp_path):
    model = adam()
    model.train_batch(X, Y)
    model.save(tmp_path / "m")
    return model


@pytest.mark.parametrize("built", [True, False])
@pytest.mark.parametrize("scheduled", [True, False])
def test_training_goes_on_as_if_it_had_not_stopped(built, scheduled, tmp_path):
    rate = keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.5) if scheduled else 0.1
    by_epoch = [callbacks.LRScheduler(by_step=False, by_epoch=True)]
    first, second = adam(rate), adam(rate, built=built)
    fit(first, by_epoch)
    if not scheduled:
        first._optimizer.set_lr(0.03)

    first.save(str(tmp_path / "new/folder [1]/m"))
    os.rename(tmp_path / "new", tmp_path / "moved*")
    second.load(str(tmp_path / "moved*/folder [1]/m.pdparams"))

    fit(first, by_epoch)
    fit(second, by_epoch)
    assert_same(weights(second), weights(first))


def test_new_rate_and_reset_optimizer_are_respected(saved, tmp_path):
    tuned, reset = adam(0.001), adam()

    tuned.load(tmp_path / "m")
    reset.load(tmp_path, reset_optimizer=True)

    assert (tuned._optimizer.get_lr(), int(tuned.optimizer.iterations.numpy())) == (0.001, 1)
    assert int(reset.optimizer.iterations.numpy()) == 0
    assert_same(weights(reset), weights(saved))


def test_checkpoint_of_another_model_changes_nothing_unless_excused(saved, tmp_path):
    layers = [
        keras.Input((2,)),
        keras.layers.Dense(3),
        keras.layers.Dropout(0.1),
        keras.layers.Dense(5),
    ]
    other = callbacks.Model(keras.Sequential(layers))
    before = weights(other)

    with pytest.raises(ValueError, match=r"network/1/kernel has shape \[3, 1\].*skip_mismatch"):
        other.load(tmp_path / "m")
    assert_same(weights(other), before)
    with pytest.warns(UserWarning, match="network/1/kernel"):
        other.load(tmp_path / "m", skip_mismatch=True)
    assert_same(weights(other), weights(saved)[:2] + before[2:])
    with pytest.raises(ValueError, match=r"of Adam, not of SGD.*reset_optimizer"):
        paddle_model().load(tmp_path / "m")


@pytest.mark.parametrize("part", ["m.index", "m.data-00000-of-00001"])
@pytest.mark.parametrize("fault", ["cut", "flipped", "deleted"])
def test_damaged_file_is_named(saved, part, fault, tmp_path):
    path, content = tmp_path / part, bytearray((tmp_path / part).read_bytes())
    content[20] ^= 0xFF
    path.unlink() if fault == "deleted" else path.write_bytes(
        content[: 10 if fault == "cut" else None]
    )

    with pytest.raises(tf.errors.DataLossError, match=part[:6]):
        loaded(tmp_path / "m")


def test_directory_gives_its_newest_whole_checkpoint(saved, tmp_path):
    before = weights(saved)
    saved.train_batch(X, Y)
    saved.save(tmp_path / "later")
    (tmp_path / "later.index").write_bytes(b"")

    assert_same(loaded(tmp_path), before)


@pytest.mark.parametrize("nth", range(3))
def test_crash_at_any_move_leaves_the_new_one_whole(saved, nth, tmp_path, monkeypatch):
    moves, move = iter(range(99)), files.move
    saved.train_batch(X, Y)
    directory = tmp_path.with_name(tmp_path.name + "-at-the-crash")

    def move_or_crash(source, target):
        if next(moves) == nth:
            shutil.copytree(tmp_path, directory)
            raise KeyboardInterrupt
        move(source, target)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(files, "move", move_or_crash)
        saved.save(tmp_path / "m")

    assert_same(loaded(directory / "m"), weights(saved))


@pytest.mark.parametrize("listed", [True, False])
def test_diverged_weights_displace_nothing(saved, listed, tmp_path):
    before = weights(saved)
    if not listed:
        (tmp_path / "checkpoint").unlink()
    saved.train_batch(X * np.nan, Y)

    saved.save(tmp_path / "m")

    assert_same(loaded(tmp_path / "m"), before)
    assert np.isnan(loaded(tmp_path / "m.non-finite")[0]).all()


def test_diverged_run_keeps_its_last_finite_checkpoint_current(saved, tmp_path):
    before = weights(saved)
    saved.train_batch(X * np.nan, Y)

    fit(saved, save_dir=tmp_path)

    assert_same(loaded(tmp_path), before)
    with pytest.raises(FileNotFoundError, match=r"final\.non-finite"):
        loaded(tmp_path / "final")


def test_second_writer_is_refused_before_it_trains(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_PATIENCE_SECS", 0)
    other = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    try:
        with pytest.raises(DirectoryInUseError):
            saved.save(tmp_path / "m")
        with pytest.raises(DirectoryInUseError):
            fit(saved, save_dir=tmp_path)
        assert_same(loaded(tmp_path / "m"), weights(saved))
    finally:
        os.close(other)


def test_sigterm_finishes_the_step_saves_and_frees_the_directory(tmp_path):
    def loss(outputs, labels):
        if int(model.optimizer.iterations.numpy()) == 1:
            signal.raise_signal(signal.SIGTERM)
        return (outputs - labels) ** 2

    def leave(number, frame):
        raise SystemExit

    model = adam()
    model.prepare(keras.optimizers.Adam(0.1), loss, run_eagerly=True)
    previous = signal.signal(signal.SIGTERM, leave)
    try:
        with pytest.raises(SystemExit):
            fit(model, save_dir=tmp_path)
        assert signal.getsignal(signal.SIGTERM) is leave
    finally:
        signal.signal(signal.SIGTERM, previous)

    assert int(model.optimizer.iterations.numpy()) == 2
    assert_same(loaded(tmp_path / "interrupted"), weights(model))
    other = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.close(other)


def test_export_for_inference(saved, tmp_path):
    saved.save(tmp_path / "export", training=False)

    exported = tf.saved_model.load(tmp_path / "export")
    assert_same(exported.serve(X[:3]), saved.network(X[:3]))


def test_keys_follow_the_attributes(tmp_path):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.blocks = [
                keras.layers.Dense(2),
                keras.layers.BatchNormalization(center=False, scale=False),
            ]
            self.gain = self.add_weight(())

        def call(self, x):
            return self.gain * self.blocks[1](self.blocks[0](x))

    callbacks.Model(Net(), tf.TensorSpec((None, 2))).save(tmp_path / "m")

    assert [name for name, _ in tf.train.list_variables(str(tmp_path / "m"))] == [
        "network/blocks/0/bias",
        "network/blocks/0/kernel",
        "network/blocks/1/moving_mean",
        "network/blocks/1/moving_variance",
        "network/gain",
        "notes",
    ]
