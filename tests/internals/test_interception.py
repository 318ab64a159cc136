"""What watching a `model_fn` assumes about variables and Keras 3."""

import contextlib

import keras
import tensorflow as tf

from compat.runtime.internals.patches import interception


class Notes:
    seed, takes_initial_values, scales_loss = 1, False, False

    def __init__(self):
        self.created, self.used, self.spans = [], [], []

    def create(self, owner, make):
        self.created.append(owner.name)
        return make()

    def use(self, variable, owner):
        self.used.append(variable)
        return variable

    def set_trainable(self, variable, trainable):
        pass

    def span(self, kind):
        self.spans.append(kind)
        return contextlib.nullcontext()


def test_keras_3_makes_every_variable_through_one_method():
    with interception.intercept(notes := Notes()):
        keras.layers.Dense(1).build((None, 1))
        keras.Variable(1.0, name="plain")
    assert notes.created == ["kernel", "bias", "plain"]


def test_variable_is_used_through_its_handle():
    variable = tf.Variable(1.0)
    with interception.intercept(notes := Notes()):
        variable.read_value()
    assert notes.used and all(each is variable for each in notes.used)


def test_keras_3_variable_holds_one_of_tensorflow():
    variable = keras.Variable(1.0)
    held = interception.held_by(variable)

    assert interception.is_keras_variable(variable) and interception.is_live(held)
    assert interception.share_storage(held, held.assign(2.0))
    assert not interception.share_storage(held, tf.Variable(1.0))


def test_keras_3_objects_share_a_base():
    objects = (
        keras.layers.ReLU(),
        keras.optimizers.SGD(),
        keras.metrics.Mean(),
        keras.losses.Huber(),
    )
    assert all(map(interception.is_keras_object, objects))


def test_keras_3_takes_names_and_seeds_from_state_that_can_be_reset():
    made = []
    for _ in range(2):
        with interception.intercept(Notes()):
            layer = keras.layers.Dense(1)
            assert interception.name_is_new(layer.name)
        made.append((layer.name, layer.kernel_initializer.seed))
    assert made[0] == made[1] and made[0][0] == "dense"


def test_optimizers_and_metrics_go_through_the_wrapped_methods():
    variable = keras.Variable(1.0)
    with interception.intercept(notes := Notes()):
        keras.metrics.Sum()
        keras.optimizers.SGD().apply_gradients([(tf.constant(1.0), variable)])
    assert {"metric", "optimizer"} <= set(notes.spans)


def test_op_tells_the_variables_that_it_reads_from_those_that_it_writes(graph):
    handle = tf.Variable(1.0).handle
    read = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32).op
    write = tf.raw_ops.AssignVariableOp(resource=handle, value=2.0)

    assert [list(map(len, interception.resources_of(op))) for op in (read, write)] == [
        [1, 0],
        [0, 1],
    ]


def test_initial_value_of_a_variable_can_be_replaced(graph):
    variable, value = tf.Variable(1.0), tf.constant(2.0)
    interception.set_initial_value(variable, value)

    assert variable.initial_value is value
    assert variable.initializer.inputs[1] is value
