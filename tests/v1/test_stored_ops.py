"""Stored graphs with ops that only TensorFlow Addons had, or that nothing stands in for."""

import numpy as np
import pytest
import tensorflow as tf

from compat._legacy.stored_ops import importing

v1 = tf.compat.v1
import_graph_def = importing.importing_graph(tf.graph_util.import_graph_def)


def stored(op, inputs=("x",), **attributes):
    definition = v1.GraphDef()
    definition.node.add(name="x", op="Placeholder").attr["dtype"].type = tf.float32.as_datatype_enum
    node = definition.node.add(name="y", op=op, input=inputs)
    for key, value in attributes.items():
        setattr(node.attr[key], "b" if isinstance(value, bool) else "f", value)
    return definition


@pytest.mark.parametrize(
    ("op", "attributes", "expected"),
    [
        ("Gelu", {}, [-0.045402, 0.149677, 0.841192]),
        ("Gelu", {"approximate": False}, [-0.045500, 0.149677, 0.841345]),
        ("Hardshrink", {}, [-2, 0, 1]),
        ("Hardshrink", {"upper": 1.0}, [-2, 0, 0]),
        ("Softshrink", {"lower": -1.0}, [-1, 0, 0.5]),
        ("Lisht", {}, [1.928055, 0.061230, 0.761594]),
        ("Mish", {}, [-0.252501, 0.169572, 0.865098]),
        ("Tanhshrink", {}, [-1.035972, 0.005081, 0.238406]),
    ],
)
def test_activations_of_addons_follow_their_formulas(op, attributes, expected):
    definition = stored(f"Addons>{op}", **attributes)

    @tf.function(autograph=False)
    def run(x):
        return import_graph_def(definition, {"x": x}, ["y:0"])[0]

    np.testing.assert_allclose(run(tf.constant([-2, 0.25, 1])), expected, atol=1e-5)


@pytest.mark.parametrize("op", ["Addons>CorrelationCost", "TreePredictionsV4"])
def test_op_without_a_stand_in_is_named_with_the_way_out(op):
    with (
        tf.Graph().as_default(),
        pytest.raises(tf.errors.NotFoundError, match=f"{op}.*extract_sub"),
    ):
        import_graph_def(stored(op))


def test_earlier_form_of_an_op_is_refused():
    with tf.Graph().as_default(), pytest.raises(ValueError, match=r"3 inputs.*GatherTree takes 4"):
        import_graph_def(stored("GatherTree", ["x"] * 3))
