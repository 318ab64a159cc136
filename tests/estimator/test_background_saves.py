"""A save that overlaps training keeps the guarantees of one that does not."""

import threading

import pytest
import tensorflow as tf

from compat import estimator, train
from compat.runtime import switches
from compat.train.checkpoints import verification

v1 = tf.compat.v1


def counter(directory):
    def model_fn(features, mode):
        table = v1.get_variable("table", [1 << 20], initializer=v1.zeros_initializer())
        step = tf.group(
            table.assign_add(tf.ones([1 << 20])), v1.train.get_global_step().assign_add(1)
        )
        return estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=step)

    config = estimator.RunConfig(save_checkpoints_steps=2, keep_checkpoint_max=10)
    return estimator.Estimator(model_fn, str(directory), config)


def no_input():
    return tf.constant(0)


def dataset():
    return tf.data.Dataset.range(9)


def saved(directory):
    paths = tf.train.get_checkpoint_state(str(directory)).all_model_checkpoint_paths
    return {int(p.rpartition("-")[2]): set(tf.train.load_variable(p, "table")) for p in paths}


class Onlooker(train.SessionRunHook):
    pass


@pytest.mark.parametrize("input_fn", [no_input, dataset])
@pytest.mark.parametrize(
    ("off", "options", "overlaps"),
    [
        ("", {}, True),
        ("background_saves", {}, False),
        ("", {"hooks": [Onlooker()]}, False),
        ("", {"saving_listeners": [train.CheckpointSaverListener()]}, False),
    ],
)
def test_each_checkpoint_holds_its_own_step(
    tmp_path, monkeypatch, input_fn, off, options, overlaps
):
    threads, examine = set(), verification.examine
    monkeypatch.setenv(switches.VARIABLE, off)
    monkeypatch.setattr(
        verification, "examine", lambda *a: (threads.add(threading.get_ident()), examine(*a))[1]
    )
    counter(tmp_path).train(input_fn, steps=5, **options)
    assert saved(tmp_path) == {step: {step} for step in (0, 2, 4, 5)}
    assert (threading.get_ident() not in threads) == overlaps


def test_a_failure_is_raised_once_the_later_steps_are_saved(tmp_path, monkeypatch):
    examine = verification.examine

    def damaged_once(prefix, parts):
        return verification.Verdict("bad") if prefix.endswith("-2") else examine(prefix, parts)

    monkeypatch.setattr(verification, "examine", damaged_once)
    with pytest.raises(tf.errors.DataLossError, match="ckpt-2 did not read back"):
        counter(tmp_path).train(no_input, steps=9)
    assert saved(tmp_path) == {0: {0}, 4: {4}}


def test_damage_inside_a_large_tensor_is_found(tmp_path):
    prefix = counter(tmp_path).train(no_input, steps=1).latest_checkpoint()
    with open(f"{prefix}.data-00000-of-00001", "r+b") as file:
        file.seek(1 << 21)
        file.write(b"\1\2\3")
    assert "data-00000" in verification.verify(prefix).damage
