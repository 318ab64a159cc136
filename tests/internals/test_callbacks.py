"""What callbacks, adapters and native steps assume about TensorFlow and Keras."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat.runtime.internals import callbacks as internals
from compat.runtime.internals import distribution
from compat.runtime.internals.keras3 import loops

v1 = tf.compat.v1
ONES = np.ones((4, 1), "float32")


def compiled_model(**options):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", **options)
    return model


def test_autograph_can_be_turned_on_inside_a_function_that_has_it_off():
    def magnitude(x):
        return x if x > 0 else -x

    outer = tf.function(lambda x: internals.with_autograph(magnitude)(x), autograph=False)

    assert outer(tf.constant(-2)) == 2


def test_one_tf_function_does_the_work_of_a_keras_step():
    graph, eager = compiled_model(), compiled_model(run_eagerly=True)
    graph.make_train_function()
    eager.make_train_function()

    assert type(internals.compiled_step(graph.train_function)) is internals.Function
    assert internals.compiled_step(eager.train_function) is None


def test_trace_can_be_called_with_its_flat_inputs():
    function, one, two = tf.function(lambda a, b: a - b), tf.constant([1.0]), tf.constant([2.0])

    trace, inputs = internals.trace_and_inputs(function, (one,), {"b": two})

    assert list(map(id, inputs)) == [id(one), id(two)]
    assert internals.call_trace(function, trace, [two, one]) == 1
    assert internals.dtype_and_shape(one) == (tf.float32.as_datatype_enum, (1,))


def test_strategys_scope_is_seen_and_can_be_left():
    assert internals.calls_are_plain()
    with tf.distribute.OneDeviceStrategy("/cpu:0").scope():
        assert not internals.calls_are_plain()
        with internals.outside_strategy():
            assert not tf.distribute.has_strategy()
        assert tf.distribute.has_strategy()


def test_iterator_can_be_read_through_its_resource():
    iterator = iter(tf.data.Dataset.from_tensors((1, 2)))

    assert internals.next_batch(iterator) == (1, 2)
    with pytest.raises(StopIteration):
        internals.next_batch(iterator)


def test_optimizer_keeps_its_schedule_and_a_count_of_batches():
    schedule, weight = keras.optimizers.schedules.CosineDecay(0.1, 9), keras.Variable([1.0])
    optimizer = keras.optimizers.SGD(schedule, gradient_accumulation_steps=2)
    for _ in range(3):
        optimizer.apply([tf.ones(1)], [weight])

    assert internals.rate_source(keras.optimizers.LossScaleOptimizer(optimizer)) is schedule
    assert internals.schedule_clock(optimizer).numpy() == 3


def test_wrapper_of_an_optimizer_has_a_rate_that_it_does_not_use():
    wrapper = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.5))

    unused = internals.unused_rates([wrapper, wrapper.inner_optimizer])

    rates = [v for v in wrapper.variables if v.name == "learning_rate" and id(v) not in unused]
    assert [rate.numpy() for rate in rates] == [0.5]


def test_optimizer_keeps_the_strategy_under_which_it_was_made():
    first, second = (tf.distribute.OneDeviceStrategy("/cpu:0") for _ in range(2))
    with first.scope():
        optimizer = keras.optimizers.Adam()
    assert internals.strategy_of(optimizer) is first

    internals.join_strategy(optimizer, second)
    with internals.scope_of(optimizer):
        optimizer.build([keras.Variable([1.0])])  # which fails in any other scope

    assert optimizer.built


def test_metrics_and_callbacks_agree_on_a_private_direction():
    model = compiled_model(metrics=["binary_accuracy", "mae"], run_eagerly=True)
    model.evaluate(ONES, ONES, verbose=0)
    stopper = keras.callbacks.EarlyStopping("score")
    stopper.set_model(type("View", (), {"metrics": internals.as_compiled_metrics({"score": True})}))
    stopper.on_train_begin()
    stopper.on_epoch_end(0, {"score": 1.0})

    assert internals.directions_of_compiled_metrics(model)["binary_accuracy"] is True
    assert internals.rises_when_better(keras.metrics.MeanSquaredError()) is False
    assert stopper.monitor_op is keras.ops.greater


def test_functional_model_keeps_a_list_of_its_inputs():
    inputs = [keras.Input((1,)), keras.Input((1,))]

    assert len(internals.functional_inputs(keras.Model(inputs, inputs[0] + inputs[1]))) == 2


def test_tracking_keeps_its_books_under_one_prefix():
    module = tf.Module()
    module.weight = tf.Variable(1.0)

    held = tf.nest.flatten(internals.own_attributes(module))

    assert sum(each is module.weight for each in held) == 1


def test_get_variable_looks_in_a_store_that_the_graph_keeps(graph):
    variable = v1.Variable(1.0)
    graph.add_to_collection(internals.VARIABLE_STORE, internals.variable_store({"a/b": variable}))

    with v1.variable_scope("a", reuse=True):
        assert v1.get_variable("b") is variable


def test_tensorflows_saver_hook_keeps_its_directory(tmp_path):
    hook = v1.train.CheckpointSaverHook(str(tmp_path), save_steps=1)

    assert internals.directory_of(hook) == str(tmp_path)


def test_keras_loop_fires_callbacks_itself_and_has_a_local_batch_size():
    found = []

    def look(logs):
        callback_list, loop = loops.find_call(go_between="")
        found.extend([type(callback_list), loop.f_code.co_name, loops.batch_size_in(loop)])

    listed = [keras.callbacks.LambdaCallback(on_train_begin=look)]
    compiled_model(run_eagerly=True).fit(ONES, ONES, 3, verbose=0, callbacks=listed)

    assert found == [keras.callbacks.CallbackList, "fit", 3]


def test_backup_leaves_the_epoch_to_resume_on_the_model(tmp_path):
    class View(loops.Resumable):
        built = True
        optimizer = None

        def save_weights(self, filepath, **options):
            open(filepath, "w").close()

        load_weights = save_weights

    backup, view = keras.callbacks.BackupAndRestore(str(tmp_path)), View()
    backup.set_model(view)
    backup.on_epoch_end(1)
    backup.on_train_begin()

    assert view.epoch_to_resume == 2


def test_replica_knows_its_position():
    strategy = tf.distribute.MirroredStrategy(["/cpu:0"])

    assert distribution.on_each_replica(strategy, lambda _: distribution.local_replica()) == [0]
