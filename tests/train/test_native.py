import gc
import glob
import logging

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import train
from tests.train.helpers import Asker, scalars
from tests.train.test_fast_path import awake

WRAPPERS = {
    "eager": lambda fn: fn,
    "function": tf.function,
    "xla": tf.function(jit_compile=True),
    "nested": lambda fn: (lambda inner: lambda **kwargs: inner(**kwargs))(tf.function(fn)),
}
every_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


def run_until_stop(step, **options):
    results = []
    with train.MonitoredTrainingSession(**options) as session:
        while not session.should_stop():
            results.append(session.run(step))
    return results


def counting_step(wrap=lambda fn: fn):
    count = tf.Variable(0.0, name="count")

    def step():
        value = count.assign_add(1.0) + 0.0
        train.expose("double", 2 * value)
        return {"loss": value}

    return count, wrap(step)


def keras_step(wrap, built=True, units=4):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    model = keras.Sequential(
        [
            layers.Dense(units, name="hidden"),
            layers.BatchNormalization(),
            layers.Dropout(0.5),
            layers.Dense(1),
        ],
        name="net",
    )
    if built:
        model.build((None, 3))
    optimizer = keras.optimizers.Adam(0.1)

    def step():
        with tf.GradientTape() as tape:
            outputs = model(tf.reshape(tf.range(12.0), (4, 3)), training=True)
            loss = tf.reduce_mean(tf.square(outputs - 1))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return {"loss": loss}

    return tf.train.Checkpoint(model=model, optimizer=optimizer), wrap(step)


@every_wrapper
def test_hooks_get_names_variables_and_callables_from_the_same_step(wrap):
    count, step = counting_step(wrap)
    hook = Asker(["loss", "loss:0", "double", count, lambda: count * 10, "global_step"])

    run_until_stop(step, hooks=[hook, train.StopAtStepHook(num_steps=2)])

    assert hook.results == [[1, 1, 2, 1, 10, 1], [2, 2, 4, 2, 20, 2]]
    assert all(isinstance(value, np.generic) for value in hook.results[0])


def test_changing_requests_and_fed_numbers_do_not_retrace():
    @tf.function
    def step(rate):
        train.expose("a", rate + 1)
        train.expose("b", rate + 2)
        return rate

    hook = Asker(None)
    with train.MonitoredTrainingSession(hooks=[hook]) as session:
        for rate, hook.fetches in [(1.0, None), (2.0, "a"), (3.0, ["b", "a"])]:
            assert session.run(step, {"rate": rate}) == rate

    assert hook.results == [None, 3, [5, 4]]
    assert step.experimental_get_tracing_count() == 1


@every_wrapper
def test_unknown_name_lists_the_offer_and_names_the_hook(wrap):
    _, step = counting_step(wrap)
    with pytest.raises(ValueError, match=r"(?s)'los'.*On offer:.*double.*loss.*hook Asker"):
        run_until_stop(step, hooks=[Asker("los")])


def test_a_value_from_an_earlier_step_is_not_passed_off_as_this_ones():
    @tf.function
    def step(flag):
        if flag > 0:
            train.expose("sometimes", tf.constant(1.0))

    with train.MonitoredTrainingSession(hooks=[Asker("sometimes")]) as session:
        session.run(step, {"flag": 1})
        with pytest.raises(ValueError, match="no value named 'sometimes'"):
            session.run(step, {"flag": 0})


@pytest.mark.parametrize("built", [True, False], ids=["built", "unbuilt"])
def test_resumed_run_has_the_losses_of_an_uninterrupted_one(tmp_path, built):
    def losses(directory, last_step):
        checkpoint, step = keras_step(tf.function, built)
        hooks = [train.StopAtStepHook(last_step=last_step)]
        results = run_until_stop(step, checkpoint_dir=directory, checkpoint=checkpoint, hooks=hooks)
        return [float(result["loss"]) for result in results]

    first = losses(tmp_path, 3)
    with train.MonitoredTrainingSession(
        checkpoint_dir=tmp_path, checkpoint=keras_step(tf.function, built)[0]
    ):
        pass  # opening without a step must not save over the optimizer's slots
    assert first + losses(tmp_path, 6) == pytest.approx(losses(None, 6), rel=1e-5)


def test_checkpoint_is_one_that_plain_tensorflow_reads(tmp_path):
    count, step = counting_step()
    hooks = [train.StopAtStepHook(num_steps=4)]
    run_until_stop(
        step, checkpoint_dir=tmp_path, checkpoint=tf.train.Checkpoint(count=count), hooks=hooks
    )

    other = tf.Variable(0.0)
    tf.train.Checkpoint(count=other).restore(tf.train.latest_checkpoint(tmp_path)).expect_partial()
    assert other.numpy() == 4


def test_checkpoint_of_another_model_is_refused_and_left_alone(tmp_path, caplog):
    checkpoint, step = keras_step(lambda fn: fn)
    run_until_stop(
        step, checkpoint_dir=tmp_path, checkpoint=checkpoint, hooks=[train.StopAtStepHook(1)]
    )
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    with pytest.raises(tf.errors.NotFoundError, match="another model"):
        train.MonitoredTrainingSession(
            checkpoint_dir=tmp_path, checkpoint=keras_step(tf.function, units=5)[0]
        )
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    gc.collect()
    assert "unrestored values" not in caplog.text


def test_checkpoint_dir_needs_something_to_save(tmp_path):
    with pytest.raises(ValueError, match=r"checkpoint=tf\.train\.Checkpoint"):
        train.MonitoredTrainingSession(checkpoint_dir=tmp_path)


def test_every_built_in_hook(tmp_path, caplog):
    count = tf.Variable(0.0, name="count")

    @tf.function
    def step(amount):
        return {"loss": count.assign_add(amount) + 0.0}

    final = train.FinalOpsHook({"count": count, "loss": "loss"})
    hooks = [
        train.FeedFnHook(lambda: {"amount": 2.0}),
        train.GlobalStepWaiterHook(0),
        train.LoggingTensorHook(["loss", count], every_n_iter=3),
        train.NanTensorHook("loss"),
        train.ProfilerHook(save_steps=4, output_dir=tmp_path / "profile"),
        train.SummarySaverHook(
            2, output_dir=tmp_path / "own", summary_op=[count, lambda: {"x": 1}]
        ),
        train.StopAtStepHook(last_step=5),
        final,
    ]
    with caplog.at_level(logging.INFO, "tensorflow"):
        run_until_stop(
            step,
            checkpoint_dir=tmp_path,
            checkpoint=tf.train.Checkpoint(count=count),
            save_checkpoint_steps=2,
            save_summaries_steps=3,
            log_step_count_steps=2,
            hooks=hooks,
        )

    logged = [m.split(" (")[0] for m in caplog.messages if m.startswith("loss")]
    assert logged == ["loss = 2.0, count:0 = 2.0", "loss = 8.0, count:0 = 8.0"]
    assert final.final_ops_values == {"count": 10, "loss": 10}
    assert sorted(p.stem for p in tmp_path.glob("*.index")) == [
        f"model.ckpt-{n}" for n in (0, 2, 4, 5)
    ]
    assert [(s, v) for s, tag, v in scalars(tmp_path) if tag == "loss"] == [(1, 2), (4, 8)]
    assert [s for s, tag, _ in scalars(tmp_path) if tag == "global_step/sec"] == [3, 5]
    assert scalars(tmp_path / "own")[:4] == [
        (1, "count", 2),
        (1, "x", 1),
        (3, "count", 6),
        (3, "x", 1),
    ]
    assert '"AssignAddVariableOp"' in (tmp_path / "profile" / "timeline-4.json").read_text()


def test_nan_error_names_the_step():
    values = iter([1.0, 2.0, float("nan")])
    with pytest.raises(train.NanLossDuringTrainingError, match="global step 3"):
        run_until_stop(
            lambda: {"loss": tf.constant(next(values))}, hooks=[train.NanTensorHook("loss")]
        )


def test_global_step_may_be_a_variable_that_the_step_advances():
    iterations = tf.Variable(0, dtype=tf.int64)
    scaffold = train.Scaffold(global_step=iterations)
    results = run_until_stop(
        lambda: int(iterations.assign_add(3)),
        scaffold=scaffold,
        hooks=[train.StopAtStepHook(last_step=8)],
    )
    assert results == [3, 6, 9]


def test_tensorflows_own_hooks_work(tmp_path, caplog):
    stock = tf.compat.v1.train
    checkpoint, step = keras_step(tf.function)
    hooks = [
        stock.StopAtStepHook(last_step=4),
        stock.LoggingTensorHook({"the loss": "loss"}, every_n_iter=10),
        stock.StepCounterHook(2),
        stock.CheckpointSaverHook(str(tmp_path), save_steps=10),
    ]
    with caplog.at_level(logging.INFO, "tensorflow"):
        results = run_until_stop(step, checkpoint=checkpoint, hooks=hooks)

    assert len(results) == 4
    assert f"the loss = {results[0]['loss'].numpy()!s}" in caplog.messages
    kernel = checkpoint.model.get_layer("hidden").kernel
    np.testing.assert_array_equal(tf.train.load_variable(tmp_path, kernel.path), kernel.numpy())
    assert glob.glob(str(tmp_path / "model.ckpt-4.index"))


def test_legacy_hook_builds_ops_on_the_live_variables():
    class Halver(train.SessionRunHook):
        def begin(self):
            graph = tf.compat.v1.get_default_graph()
            (weight,) = tf.compat.v1.trainable_variables()
            self.halve = weight.assign(weight / 2)
            self.derived = graph.get_tensor_by_name("loss:0") + 100
            self.calls = tf.compat.v1.Variable(0).assign_add(1)
            self.seen = []

        def before_run(self, run_context):
            return train.SessionRunArgs([self.derived, self.calls])

        def after_run(self, run_context, run_values):
            self.seen.append(run_values.results)
            run_context.session.run(self.halve)

    count, step = counting_step(tf.function)
    hook = Halver()
    run_until_stop(
        step, checkpoint=tf.train.Checkpoint(count=count), hooks=[hook, train.StopAtStepHook(2)]
    )

    assert hook.seen == [[101, 1], [101.5, 2]]
    assert count.numpy() == 0.75


def test_hooks_and_the_program_stay_eager():
    class Modern(train.SessionRunHook):
        def after_run(self, run_context, run_values):
            count.assign(count.numpy() + 10)

    count, step = counting_step()
    outside = tf.compat.v1.get_default_graph()
    with train.MonitoredTrainingSession(hooks=[Modern()]) as session:
        session.run(step)
        assert tf.executing_eagerly()
        assert tf.compat.v1.get_default_graph() is outside
    assert count.numpy() == 11


def test_preempted_step_resumes_from_the_checkpoint(tmp_path):
    count, step = counting_step()
    calls = []

    def flaky():
        calls.append(float(count))
        if len(calls) == 4:
            raise tf.errors.UnavailableError(None, None, "preempted")
        return step()

    options = {"checkpoint_dir": tmp_path, "checkpoint": tf.train.Checkpoint(count=count)}
    run_until_stop(
        flaky, save_checkpoint_steps=2, hooks=[train.StopAtStepHook(last_step=4)], **options
    )
    assert calls == [0, 1, 2, 3, 2, 3]


def test_end_of_a_python_iterator_ends_the_block():
    batches = iter(tf.data.Dataset.range(3))
    hook = Asker("batch")
    run_until_stop(lambda: {"batch": next(batches)}, hooks=[hook])
    assert hook.results == [0, 1, 2]


def test_expose_outside_a_session_only_returns_its_tensor():
    assert tf.function(lambda x: train.expose("x", x) + 1)(tf.constant(1)) == 2
    assert train.expose("x", 5) == 5


@pytest.mark.parametrize("stride", [None, 3])
def test_sleeping_hooks_act_at_the_steps_of_waking_ones(stride, tmp_path):
    def observe(kind, folder):
        count, steps = tf.Variable(0.0), tf.Variable(0, dtype=tf.int64)

        def step():
            steps.assign_add(stride or 1)
            return {"loss": count.assign_add(1.0) + 0.0}

        logged, checkpoint = [], tf.train.Checkpoint(count=count)
        hooks = [
            kind(train.LoggingTensorHook)(["loss"], 4, formatter=lambda v: logged.append(v) or ""),
            kind(train.SummarySaverHook)(5, output_dir=folder, summary_op=["loss"]),
            kind(train.CheckpointSaverHook)(folder, save_steps=7, saver=checkpoint),
            kind(train.StopAtStepHook)(last_step=23),
        ]
        creator = train.ChiefSessionCreator(train.Scaffold(global_step=steps if stride else None))
        with train.MonitoredSession(creator, hooks) as session:
            session.run_until_stop(step)
        return float(count), logged, scalars(folder), sorted(p.name for p in folder.glob("*.index"))

    assert observe(lambda cls: cls, tmp_path / "asleep") == observe(awake, tmp_path / "awake")
