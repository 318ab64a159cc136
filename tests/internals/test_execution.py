"""What sessions assume about the eager runtime, graphs and the words of errors."""

import contextlib
import sys

import pytest
import tensorflow as tf

from compat.runtime import Session
from compat.runtime.internals import execution, graph_edits, messages, op_defs, training
from compat.runtime.internals.patches import gradients

v1 = tf.compat.v1


def doubling():
    return tf.function(lambda x: 2 * x).get_concrete_function(tf.TensorSpec([]))


@contextlib.contextmanager
def registered(name):
    definition = execution.FunctionDef()
    definition.CopyFrom(doubling().function_def)
    definition.signature.name = name
    execution.add_function(definition)
    try:
        yield
    finally:
        execution.remove_function(name)


def execute(name, canceller):
    device = execution.host_device()
    return execution.execute(
        execution.context_handle(), device, name, [tf.constant(2.0)], (), canceller, 1
    )


def test_context_runs_a_registered_function_by_name_until_it_is_removed():
    with registered("doubling"):
        assert "doubling" in execution.function_names()
        (result,) = execute("doubling", execution.new_canceller())

    assert type(result) is execution.EagerTensor
    assert execution.view_as_numpy(result) == 4
    assert not execution.has_function("doubling")


def test_cancelled_manager_stops_a_call():
    canceller = execution.new_canceller()
    execution.cancel(canceller)
    with registered("cancelled"), pytest.raises(tf.errors.CancelledError):
        execute("cancelled", canceller)


def test_context_reports_its_state_and_devices():
    execution.context_handle()

    assert execution.context_started()
    assert execution.process_config().device_count["CPU"] >= 1
    assert execution.host_device() == tf.constant("text").device
    assert "CPU" in [device.device_type for device in execution.device_attributes()]


def test_context_collects_the_graphs_that_it_runs():
    function = doubling()
    execution.start_collecting_graphs()
    function(tf.constant(1.0))
    assert execution.stop_collecting_graphs().function_graphs


def test_graph_keeps_the_definitions_of_the_functions_that_it_calls(graph):
    name = tf.function(lambda: tf.ones([]))().op.get_attr("f").name
    definition, in_context = execution.graph_function(graph, name)

    assert (definition.signature.name, in_context) == (name, True)
    assert execution.graph_functions(graph) == [definition]
    assert execution.graph_function(graph, "absent") == (None, False)


def test_registries_know_ops_and_their_kernels():
    assert [each.name for each in op_defs.find("Neg").input_arg] == ["x"]
    assert op_defs.find("NoSuchOp") is None
    assert "CPU" in {kernel.device_type for kernel in execution.kernels_of("Neg").kernel}


def test_last_row_of_composite_types_matches_anything():
    assert execution.COMPOSITE_TYPES[-1][0] is object
    assert tf.SparseTensor in [row[0] for row in execution.COMPOSITE_TYPES]


def test_graph_converts_whatever_says_that_it_stands_for_an_element(graph):
    tensor = tf.constant(1)
    kind = type("Pair", (tuple,), {"_as_graph_element": lambda self: tensor})

    assert execution.stands_for_graph_element(kind)
    assert graph.as_graph_element(kind()) is tensor


def test_default_sessions_can_be_left_out_of_order():
    first, second = execution.default_session("first"), execution.default_session("second")
    first.__enter__()
    with second, execution.unnested_defaults():
        first.__exit__(None, None, None)
        assert v1.get_default_session() == "second"
    assert v1.get_default_session() is None


def test_finalised_graph_can_be_reopened(graph):
    graph.finalize()
    execution.unfinalize(graph)
    assert not graph.finalized


def test_op_gives_its_node_serialised(graph):
    op = tf.constant(1).op
    assert v1.NodeDef.FromString(execution.serialized_node(op)) == op.node_def


def test_message_of_an_error_can_be_replaced():
    error = tf.errors.UnknownError(None, None, "old")
    execution.set_error_message(error, "new")
    assert str(error) == "new"


def test_profile_is_a_protocol_buffer_of_planes():
    assert list(execution.read_profile(b"").planes) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere kernels may keep all their threads.")
def test_framework_library_exports_the_limit_on_a_threads_kernels():
    assert execution.limit_kernel_threads is not None


def test_dataset_options_serialise():
    tuned, untuned = (execution.options_without_prefetch(tuned=flag) for flag in (True, False))
    assert b"" != tuned != untuned


def test_built_op_can_be_rewired_and_copied(graph):
    one, two = tf.constant(1), tf.constant(2)
    with tf.control_dependencies([one]):
        op = tf.negative(one).op
    graph_edits.set_input(op, 0, two)
    graph_edits.set_control_inputs(op, [two.op])
    twin = graph_edits.copy_op(op, graph, "twin", [one])

    assert op.inputs[0] is two and op.control_inputs == [two.op]
    assert (twin.type, list(twin.node_def.input)) == ("Neg", [one.op.name])
    assert graph_edits.position(op) < graph_edits.position(twin)


def test_graph_pushed_on_the_default_stack_leaves_eager_mode_on():
    graph = tf.Graph()
    training.default_graphs().append(graph)
    try:
        assert v1.get_default_graph() is graph and tf.executing_eagerly()
    finally:
        training.default_graphs().pop()


def test_writer_cache_serves_what_is_put_in_its_table():
    with training.cached_writers() as writers:
        writers["folder"] = "writer"
    try:
        assert v1.summary.FileWriterCache.get("folder") == "writer"
    finally:
        del writers["folder"]


def test_graph_knows_whether_xla_compiles_it():
    seen = []
    for flag in (True, False):
        look = tf.function(
            lambda: seen.append(training.is_compiled_by_xla(v1.get_default_graph())),
            jit_compile=flag,
            autograph=False,
        )
        look.get_concrete_function()
    assert seen == [True, False]


@pytest.mark.parametrize("use_resource", [True, False])
def test_error_says_that_a_variable_is_uninitialized(graph, use_resource):
    variable = v1.Variable(1.0, use_resource=use_resource)
    with Session() as session, pytest.raises(tf.errors.FailedPreconditionError) as caught:
        session.run(variable + 1)
    assert messages.is_uninitialized(caught.value)


def test_error_says_that_an_iterator_is_uninitialized(graph):
    batch = v1.data.make_initializable_iterator(tf.data.Dataset.range(1)).get_next()
    with Session() as session, pytest.raises(tf.errors.FailedPreconditionError) as caught:
        session.run(batch)
    assert messages.is_about_iterator(caught.value)


@pytest.mark.parametrize(
    "build",
    [
        lambda: v1.placeholder(tf.float32),
        lambda: v1.metrics.mean(1.0),
        lambda: tf.gradients([], []),
    ],
)
def test_error_says_that_a_function_refuses_eager_mode(build):
    with pytest.raises(RuntimeError) as caught:
        build()
    assert messages.refuses_eager(caught.value)


def test_function_keeps_the_graph_that_it_was_traced_from(graph):
    name = tf.function(lambda: tf.ones([], name="inner"))().op.get_attr("f").name
    assert execution.function_body(graph, name).get_operation_by_name("inner").type == "Const"


def test_every_gradient_of_a_graph_goes_through_one_helper(graph):
    x, seen = tf.constant(1.0), []

    def watch(targets, starts, sources, differentiate):
        seen.extend(sources)
        return differentiate(starts)

    with gradients.intercepting(watch):
        tf.gradients(x * x, x)
    assert len(seen) == 1 and seen[0] is x
