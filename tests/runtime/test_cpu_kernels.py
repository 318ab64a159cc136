"""The kernels that we choose for a CPU give what TensorFlow's ordinary ones give."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session, switches
from compat.runtime.internals import execution, onednn_kernels
from compat.runtime.speedups.cpu import onednn, sparse_updates
from tests.runtime import products
from tests.runtime.products import ONE_CPU

v1 = tf.compat.v1
has_onednn = pytest.mark.skipif(not onednn_kernels.exists("MatMul"), reason="not an x86 build")


@pytest.fixture
def used(monkeypatch, graph):
    """The types of the nodes in the functions that sessions make."""
    types, add = set(), execution.add_function
    monkeypatch.setattr(products, "RNG", np.random.default_rng(0))  # whichever test ran before
    monkeypatch.setattr(onednn, "is_left_off", lambda: True)
    monkeypatch.setattr(sparse_updates, "MIN_WEIGHTS", 10)
    monkeypatch.setattr(
        execution, "add_function", lambda new: (types.update(n.op for n in new.node_def), add(new))
    )
    return types


def numbers(*shape):
    return products.RNG.standard_normal(shape).astype(np.float32)


def assert_same_without(name, monkeypatch, work):
    results = []
    for off in ("registry", f"registry,{name}"):
        monkeypatch.setenv(switches.VARIABLE, off)
        with Session(config=ONE_CPU) as session:
            results.append(tf.nest.flatten(work(session)))
    for got, wanted in zip(*results):
        np.testing.assert_allclose(got, wanted, rtol=2e-4, atol=2e-4)


def with_gradients(y, *xs):
    return [y, *tf.gradients(tf.sin(y), xs)]


@has_onednn
def test_products_of_any_size_and_orientation(used, monkeypatch):
    x, z = v1.placeholder(tf.float32, [None, 5]), v1.placeholder(tf.float32, [None, None, 5])
    w, stack = tf.constant(numbers(3, 5)), tf.constant(numbers(1, 5, 2))
    turned = tf.transpose(x)
    fetches = [
        with_gradients(tf.matmul(x, tf.transpose(w)), x, w),
        with_gradients(tf.matmul(turned, turned, transpose_b=True), x),
        with_gradients(tf.matmul(tf.transpose(x, [0, 1]), w, transpose_b=True), x, w),
        with_gradients(tf.matmul(z, stack), z, stack),
    ]
    batches = [numbers(rows, 5) for rows in (0, 1, 70)] + [np.float32([[np.nan, 0, 1, 2, 3]])]
    feeds = [{x: batch, z: np.stack([batch, -batch])} for batch in batches]
    feeds.append({**feeds[2], turned: numbers(5, 70)})
    assert_same_without("onednn", monkeypatch, lambda s: [s.run(fetches, feed) for feed in feeds])
    assert {"_MklMatMul", "_MklBatchMatMulV2"} <= used


@has_onednn
def test_convolutions_and_pooling_of_odd_sizes(used, monkeypatch):
    x, fetches = v1.placeholder(tf.float32, [None, 7, 9, 3]), []
    any_size = v1.placeholder(tf.float32, [2, None, None, 3])
    for window, stride in ((1, 1), (1, 2), (2, 2), (2, 3), (3, 1), (3, 2), (4, 3)):
        for padding in ("SAME", "VALID"):
            w, tied = tf.constant(numbers(window, window, 3, window + 1) / window), tf.round(x)
            y = tf.nn.bias_add(tf.nn.conv2d(x, w, stride, padding), numbers(window + 1))
            fetches += [with_gradients(y, x, w), tf.nn.conv2d(any_size, w, stride, padding)]
            fetches.append(tf.nn.conv2d(numbers(2, 7, 9, 3), w, stride, padding))
            fetches += with_gradients(tf.nn.max_pool(tied, window, stride, padding), tied)
    # With oneDNN on throughout, an image that is lower than its window is an error.
    lowest = 4 if execution.uses_onednn() else 3
    feeds = [
        {x: numbers(rows, 7, 9, 3), any_size: numbers(2, height, 8, 3)}
        for rows, height in ((2, 5), (0, 4), (1, lowest))
    ]
    assert_same_without("onednn", monkeypatch, lambda s: [s.run(fetches, feed) for feed in feeds])
    kinds = ("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter", "MaxPoolGrad")
    assert {f"_MklNative{kind}" for kind in kinds} <= used


@has_onednn
def test_convolution_in_a_loop_and_a_branch(used, monkeypatch):
    v1.disable_control_flow_v2()
    try:
        x, w = v1.placeholder(tf.float32, [None, 4, 4, 2]), tf.constant(numbers(3, 3, 2, 2) / 3)

        def body(i, h):
            return i + 1, tf.cond(i > 0, lambda: tf.nn.conv2d(h, w, 1, "SAME"), lambda: -h)

        fetches = with_gradients(tf.while_loop(lambda i, _: i < 3, body, (0, x))[1], x, w)
    finally:
        v1.enable_control_flow_v2()
    batches = [numbers(rows, 4, 4, 2) for rows in (2, 0)]
    assert_same_without("onednn", monkeypatch, lambda s: [s.run(fetches, {x: b}) for b in batches])
    assert "_MklNativeConv2DBackpropFilter" in used


@pytest.mark.parametrize("batch", [None, 1])
def test_what_may_be_one_image_keeps_the_ordinary_convolution(used, batch):
    x = v1.placeholder(tf.float32, [batch, 4, 4, 2])
    with Session(config=ONE_CPU) as session:
        session.run(tf.nn.conv2d(x, numbers(3, 3, 2, 2), 1, "SAME"), {x: numbers(1, 4, 4, 2)})
    assert "Conv2D" in used and "_MklNativeConv2D" not in used


@has_onednn
def test_batch_norm_of_few_values(used, monkeypatch):
    x = v1.placeholder(tf.float32, [None, None, None, 8])
    scale, offset = tf.constant(numbers(8)), tf.constant(numbers(8))
    y, mean, variance = v1.nn.fused_batch_norm(x, scale, offset)
    fetches = [with_gradients(y, x, scale, offset), mean, variance]
    batches = [numbers(*shape, 8) for shape in ((4, 5, 5), (1, 1, 1), (2, 1, 1), (0, 2, 2))]
    batches.append(np.where(np.arange(8) == 1, np.nan, batches[0]))
    assert_same_without("onednn", monkeypatch, lambda s: [s.run(fetches, {x: b}) for b in batches])
    assert {"_MklNativeFusedBatchNormV3", "_MklNativeFusedBatchNormGradV3"} <= used


@has_onednn
@pytest.mark.parametrize("shape", [[4, 5, 5, 20], [4, 1, 1, 8], [4, 5, 5, None]])
def test_batch_norm_keeps_the_ordinary_kernel_where_that_is_faster(used, shape):
    x, given = v1.placeholder(tf.float32, shape), numbers(*(size or 8 for size in shape))
    ones = tf.ones(given.shape[-1:])
    with Session(config=ONE_CPU) as session:
        session.run(with_gradients(v1.nn.fused_batch_norm(x, ones, ones)[0], x), {x: given})
    assert {op for op in used if "BatchNorm" in op} == {"FusedBatchNormV3", "FusedBatchNormGradV3"}


@has_onednn
def test_mismatched_product_names_its_op(used):
    x = v1.placeholder(tf.float32, [None, None])
    product = tf.matmul(x, numbers(3, 2))
    with Session(config=ONE_CPU) as session:
        for wrong in (numbers(2, 4), numbers(0, 2)):
            with pytest.raises(tf.errors.InvalidArgumentError) as caught:
                session.run(product, {x: wrong})
            assert caught.value.op is product.op


def test_a_user_who_switches_onednn_off_gets_none_of_it(monkeypatch):
    monkeypatch.setattr(execution, "uses_onednn", lambda: False)
    monkeypatch.setattr(onednn.platform, "machine", lambda: "x86_64")
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    assert onednn.is_left_off()
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0")
    assert not onednn.is_left_off()


@pytest.mark.parametrize("optimizers", [1, 2])
def test_adagrad_on_an_embedding(used, monkeypatch, graph, optimizers):
    table, ids = v1.Variable(numbers(20, 4), use_resource=False), v1.placeholder(tf.int32, [None])
    loss = tf.reduce_sum(tf.sin(tf.gather(table, ids)))
    gradient, step = tf.gradients(loss, table)[0], tf.no_op()
    for _ in range(optimizers):
        with tf.control_dependencies([step]):
            step = v1.train.AdagradOptimizer(0.3).apply_gradients([(gradient, table)])
    start = v1.global_variables_initializer()
    graph.finalize()

    def work(session):
        session.run(start)
        for batch in ([1, 1, 7], [], [7, 19, 0, 1]):
            session.run(step, {ids: batch})
        return session.run(v1.global_variables())

    assert_same_without("sparse_updates", monkeypatch, work)
    assert ("ScatterUpdate" in used) == (optimizers == 1)


def test_adagrad_waits_for_a_new_rate(used, monkeypatch, graph):
    table, rate, slow = (v1.Variable(v, use_resource=False) for v in (numbers(20, 4), 0.0, 1.0))
    ones = tf.fill([300, 300], slow)
    raised = rate.assign_add(tf.reduce_mean(ones @ ones) / 300)
    sums, rows = v1.Variable(tf.ones([20, 4]), use_resource=False), tf.unique([1, 7]).y
    gradient = tf.constant(numbers(2, 4))
    with tf.control_dependencies([raised]):
        step = tf.raw_ops.SparseApplyAdagrad(
            var=table, accum=sums, lr=rate.value(), grad=gradient, indices=rows
        ).op
    start = v1.global_variables_initializer()
    graph.finalize()

    assert_same_without(
        "sparse_updates", monkeypatch, lambda s: [s.run(part) for part in (start, step, table)][2]
    )
    assert "ScatterUpdate" in used


def embedding_under_adam(graph, **options):
    """Gives the ids, a factor of the loss, the step, and the op that changes the table."""
    table, ids = v1.Variable(numbers(20, 4), use_resource=False), v1.placeholder(tf.int32, [None])
    scale = v1.placeholder_with_default(1.0, [])
    loss = scale * tf.reduce_sum(tf.sin(tf.gather(table, ids, name="rows")))
    step = v1.train.AdamOptimizer(0.1, **options).minimize(loss)
    (update,) = (op for op in graph.get_operations() if op.type == "AssignSub")
    return ids, scale, step, update


@pytest.mark.parametrize("locking", [False, True])
@pytest.mark.parametrize("spike", [1.0, 1e30, np.inf, np.nan])
def test_adam_on_an_embedding(used, monkeypatch, graph, locking, spike):
    ids, scale, step, update = embedding_under_adam(graph, use_locking=locking)

    def work(session):
        session.run(v1.global_variables_initializer())
        for batch, factor in [([1, 1, 7], 1), ([], 1), ([7, 3], spike), ([7, 19, 0, 1], 1)] * 2:
            table = session.run([step, update.outputs[0]], {ids: batch, scale: factor})[1]
        return table, session.run(v1.global_variables())

    assert_same_without("sparse_adam", monkeypatch, work)
    assert "ApplyAdagradV2" in used


@pytest.mark.parametrize("use", ["fetched", "fed"])
def test_adam_whose_step_is_fetched_or_fed(used, monkeypatch, graph, use):
    ids, _, step, update = embedding_under_adam(graph)
    quotient, rows = update.inputs[1], graph.get_tensor_by_name("rows:0")
    # A fed quotient no longer makes the update wait for the lookup, so the rows are fed too.
    given = {quotient: numbers(20, 4), rows: numbers(2, 4)} if use == "fed" else {}

    def work(session):
        session.run(v1.global_variables_initializer())
        feeds = {ids: [2, 5], **given}
        return session.run([quotient, step], feeds)[0], session.run(v1.global_variables())

    assert_same_without("sparse_adam", monkeypatch, work)
    assert "ApplyAdagradV2" not in used
