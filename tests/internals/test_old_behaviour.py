"""What the old namespaces assume about TensorFlow's and Keras 2's insides."""

import pytest
import tensorflow as tf

from compat.runtime.internals import sequence
from compat.runtime.internals.keras2 import cells, layer, network, parts
from compat.runtime.internals.patches import graph_mode, legacy
from tests.programs import python

v1 = tf.compat.v1

# It changes the process for good.
SWITCHES = """
import tensorflow as tf
from tensorflow.python.eager import context
from compat.runtime.internals.patches import graph_mode, late_start, legacy

legacy.use_v1_behaviour()
late_start.install()
print("tensor", type(tf.constant(1)) is graph_mode.GraphTensor)
print("variable", isinstance(tf.Variable(1.0), tf.compat.v1.Variable))
dataset = tf.data.Dataset.range(2).map(lambda x: x + 1)
print("start", not context.context()._initialized)

class Session: ...
legacy.replace_sessions_and_hooks({"Session": Session})
from tensorflow.python.training import session_manager
print("session", tf.compat.v1.Session is session_manager.session.Session is Session)
"""


@pytest.fixture(scope="module")
def switched(tmp_path_factory):
    return python("-c", SWITCHES, cwd=tmp_path_factory.mktemp("switched"))


@pytest.mark.parametrize(
    "key",
    [
        pytest.param("tensor", id="graph tensors are allocated in one place"),
        pytest.param("variable", id="the v1 Variable takes virtual subclasses"),
        pytest.param("start", id="tracing reaches the runtime only to register functions"),
        pytest.param("session", id="helpers look up Session when they are called"),
    ],
)
def test_tensorflow_can_be_switched(switched, key):
    assert f"{key} True" in switched.stdout.splitlines(), switched.stderr


def test_runtime_lists_its_ops():
    assert "MatMul" in {op.name for op in legacy.registered_ops()}


def test_first_size_is_known_from_a_partly_known_shape(graph):
    assert graph_mode.first_size(tf.stack([3, v1.placeholder(tf.int32, [])])) == 3
    assert graph_mode.first_size(v1.placeholder(tf.int32, [2])) is None


def test_old_einsum_is_made_of_matrix_products(graph):
    graph_mode.einsum_by_matmul("ij,jk->ik", tf.ones([1, 2]), tf.ones([2, 3]))
    assert "MatMul" in {op.type for op in graph.get_operations()}


def test_cell_can_be_built_in_a_scope_without_a_call(graph):
    cell = sequence.BasicRNNCell(2)
    with v1.variable_scope("place") as scope:
        sequence.place_layer(cell, scope, "float64")
    cell.build(tf.TensorShape([None, 1]))

    assert sequence.own_scope(cell).name == "place"
    assert list(sequence.by_checkpoint_name(cell.weights)) == ["place/bias", "place/kernel"]
    assert cell.weights[0].dtype.base_dtype == tf.float64


def test_helpers_of_recurrent_networks_remain(graph):
    assert sequence.zero_state_tensors(3, 2, tf.float32).shape == [2, 3]
    assert sequence.transpose_batch_time(tf.ones([2, 3, 4])).shape == [3, 2, 4]


def test_keras_2_scopes_a_cell_by_its_private_name(graph):
    lstm = parts.v1.layers.LSTM(1)
    with tf.name_scope("outer"):
        cells.without_cell_scopes(type(lstm).build)(lstm, tf.TensorShape([None, 2, 1]))
    assert lstm.weights[0].name == "outer/kernel:0"


def test_keras_2_keeps_arguments_and_history_in_private_attributes(graph):
    layers = parts.v1.layers
    x = layers.Input([2], dtype="int32")
    embedding = layers.Embedding(3, 1, mask_zero=True)
    y = embedding(x)

    assert layer.layer_of(y) is embedding
    assert layer.mask_of(y).dtype == tf.bool
    assert layer.given_output_shape(layers.Lambda(abs, output_shape=(5,))) == (5,)
    assert layer.noise_shape(layers.Dropout(0.5, (None, 1, 1)), y).shape == [3]


def test_keras_2_stack_can_start_from_a_layer_that_was_called(graph):
    inputs = [parts.v1.layers.Input([2]) for _ in range(2)]
    first, model = parts.v1.layers.Add(), parts.v1.Sequential()
    network.start_stack(model, first, inputs, first(inputs))
    model.add(parts.v1.layers.Dense(3))

    assert (len(model.inputs), model.output_shape) == (2, (None, 3))
