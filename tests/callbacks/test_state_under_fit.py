"""Hooks that save, resume, load and count under `fit`."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import train
from compat.callbacks import as_keras_callback, as_paddle_callback
from tests.callbacks.support import (
    HOSTS,
    HookRecorder,
    X,
    Y,
    assert_same,
    by_hand,
    fit,
    keras_model,
    network,
    network_of,
    paddle_model,
)

v1 = tf.compat.v1


def steps_in(folder):
    return sorted(int(path.stem.rpartition("-")[2]) for path in folder.glob("*.index"))


def written_by_a_graph(folder, step, **values):
    with tf.Graph().as_default():
        v1.train.get_or_create_global_step()
        for name, value in values.items():
            v1.get_variable(name.replace("_", "/"), initializer=value)
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            v1.train.get_global_step().load(step, session)
            return v1.train.Saver().save(session, str(folder / "model.ckpt"), step)


def sevens():
    names = ["hidden_kernel", "hidden_bias", "out_kernel", "out_bias"]
    return {name: np.full_like(w, 7) for name, w in zip(names, network().get_weights())}


class Counting(train.SessionRunHook):
    def begin(self):
        self.count = v1.get_variable("counting/runs.so_far", initializer=0, trainable=False)
        self.add = self.count.assign_add(1)

    def after_run(self, run_context, run_values):
        self.total = run_context.session.run(self.add)


@HOSTS
def test_restarted_job_goes_on_as_if_it_had_not_stopped(make, adapt, tmp_path):
    def run(folder, epochs):
        model, counting = make(keras.optimizers.Adam(0.1), metrics=["mae"]), Counting()
        seen = HookRecorder(fetches=["loss", "mae"])
        hooks = [counting, seen, train.CheckpointSaverHook(tmp_path / folder, save_steps=2)]
        fit(model, [adapt(hooks)], epochs)
        return [
            *network_of(model).get_weights(),
            counting.total,
            seen.steps[-3:],
            seen.results[-3:],
        ]

    run("parts", 2)

    assert_same(run("parts", 1), run("whole", 3))
    assert steps_in(tmp_path / "parts")[-3:] == [6, 8, 9]


def test_hooks_variables_carry_on_to_the_next_call_through_the_checkpoint(tmp_path):
    model, counting = keras_model(run_eagerly=True), Counting()
    for _ in range(2):
        fit(model, [as_keras_callback([counting, train.CheckpointSaverHook(tmp_path, 1000)])])

    assert counting.total == 6


def test_tensorflows_own_saver_hook_resumes_too(tmp_path):
    for _ in range(2):
        model = keras_model()
        fit(model, [as_keras_callback(v1.train.CheckpointSaverHook(str(tmp_path), save_steps=9))])

    assert_same(model.get_weights(), by_hand(6)[1])


def test_weights_that_were_set_between_two_calls_stay_and_evaluation_replaces_nothing(tmp_path):
    model = keras_model(run_eagerly=True)
    listed = [as_keras_callback(train.CheckpointSaverHook(tmp_path, save_steps=9))]
    fit(model, listed)
    model.set_weights(network().get_weights())

    fit(model, listed)

    assert_same(model.get_weights(), by_hand(3)[1])
    with pytest.raises(ValueError, match=r"would replace .*ckpt-6"):
        keras_model().evaluate(X, Y, verbose=0, callbacks=listed)


def test_port_resumes_from_a_graphs_checkpoint_and_never_prunes_it(tmp_path):
    prefix, model = (
        written_by_a_graph(tmp_path, 300, **sevens()),
        keras_model(keras.optimizers.SGD(0.0)),
    )

    fit(model, [as_keras_callback(train.CheckpointSaverHook(tmp_path, save_steps=1))], epochs=3)

    assert_same(model.get_weights(), list(sevens().values()))
    assert steps_in(tmp_path) == [300, *range(305, 310)]
    assert tf.train.load_variable(prefix, "out/bias") == 7


def test_graphs_checkpoint_of_other_names_is_refused_and_left_alone(tmp_path):
    written_by_a_graph(tmp_path, 300, out_bias=[7.0])
    model = keras_model()

    with pytest.raises(ValueError, match=r"hidden/kernel.*another directory"):
        fit(model, [as_keras_callback(train.CheckpointSaverHook(tmp_path, save_steps=1))])

    assert steps_in(tmp_path) == [300]
    assert_same(model.get_weights(), network().get_weights())


@pytest.mark.parametrize(
    "load",
    [
        lambda prefix: v1.train.init_from_checkpoint(prefix, {"out/": "out/"}),
        lambda prefix: v1.train.init_from_checkpoint(
            prefix, {"out/bias": v1.trainable_variables()[3]}
        ),
        lambda prefix: v1.train.warm_start(
            prefix, "out", None, {"net/out/bias": "out/bias", "net/out/kernel": "out/kernel"}
        ),
    ],
    ids=["scope", "variable", "warm_start"],
)
def test_first_values_are_loaded_once(load, tmp_path):
    prefix = written_by_a_graph(tmp_path, 1, **sevens())

    class Load(train.SessionRunHook):
        def begin(self):
            load(prefix)

    model = keras_model(keras.optimizers.SGD(0.0), run_eagerly=True)
    bias = model.weights[3]
    fit(model, [as_keras_callback(Load())])
    bias.assign_add([1.0])
    fit(model, [as_keras_callback(Load())])

    assert_same([bias.numpy(), model.weights[0].numpy()], [[8], network().get_weights()[0]])


def test_hook_that_builds_nothing_loads_and_reads_variables():
    class Load(train.SessionRunHook):
        def end(self, session):
            bias = v1.trainable_variables()[3]
            bias.load([7.0], session)
            self.seen = [
                bias.eval(session),
                v1.train.global_step(session, v1.train.get_global_step()),
            ]

    model, hook = keras_model(run_eagerly=True), Load()

    fit(model, [as_keras_callback(hook)])

    assert_same([model.weights[3].numpy(), *hook.seen], [[7], [7], 3])


@pytest.mark.parametrize("host", ["keras", "model"])
def test_global_step_never_goes_back_with_gradient_accumulation(host):
    hook = HookRecorder()
    if host == "keras":
        model = keras_model(keras.optimizers.SGD(gradient_accumulation_steps=2), run_eagerly=True)
        listed, options = [as_keras_callback(hook)], {}
    else:
        model = paddle_model(run_eagerly=True)
        listed, options = [as_paddle_callback(hook)], {"accumulate_grad_batches": 2}

    fit(model, listed, **options)
    fit(model, listed, **options)

    assert hook.steps == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("sized", [True, False])
def test_sleeping_hooks_act_at_their_own_steps_when_steps_are_fused(sized, tmp_path):
    model, logged, groups = keras_model(steps_per_execution=4), [], []
    model.make_train_function()
    own = model.train_function
    model.train_function = lambda source: groups.append(isinstance(source, list)) or own(source)
    data = tf.data.Dataset.from_tensor_slices((X, Y)).batch(2).repeat(6)
    hooks = [
        train.StopAtStepHook(last_step=31),
        train.CheckpointSaverHook(tmp_path, save_steps=13),
        train.LoggingTensorHook(["loss"], 15, formatter=lambda v: logged.append(v["loss"]) or ""),
        train.NanTensorHook("loss"),
    ]

    data = data if sized else data.filter(lambda x, y: True)
    model.fit(data, epochs=9, verbose=0, shuffle=False, callbacks=[as_keras_callback(hooks)])

    expected, weights = by_hand(31)
    assert_same(model.get_weights(), weights)
    assert steps_in(tmp_path) == [0, 13, 26, 31]
    assert_same(logged, [expected[step]["loss"] for step in (0, 15, 30)])
    assert groups.count(False) >= 4  # the others took Keras's fused way


def test_nan_is_noticed_in_a_fused_group():
    with pytest.raises(train.NanLossDuringTrainingError):
        keras_model(steps_per_execution=3).fit(
            X, Y * np.nan, 2, verbose=0, callbacks=[as_keras_callback(train.NanTensorHook("loss"))]
        )
