"""Convolutions that are reshaped, padded or taken from oneDNN give what they gave before."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session
from compat.runtime.internals import execution, onednn_kernels
from compat.runtime.speedups.cpu import onednn
from tests.runtime.products import ONE_CPU, comparing, looped, numbers

v1 = tf.compat.v1
pytestmark = pytest.mark.skipif(not onednn_kernels.exists("Conv2D"), reason="not an x86 build")


def signs(nodes):
    found = set()
    for node in (node for node in nodes if "Conv" in node.op):
        kind = node.op.removeprefix("_MklNative")
        if node.input[1].startswith(f"{node.name}/compat_"):  # its filter has another shape
            found.add(f"{kind} flat")
        if "Filter" in kind and node.input[0].startswith(f"{node.name}/compat_Pad"):
            found.add(f"{kind} padded")
        if node.attr["padding"].s == b"EXPLICIT":
            assert kind == node.op
            found.add(f"{kind} ordinary")
    return found


@pytest.fixture(params=[True, False], ids=["avx512", "avx2"])
def avx512(request, monkeypatch):
    monkeypatch.setattr(onednn_kernels, "has_avx512", lambda: request.param)
    return request.param


@pytest.fixture
def changes(monkeypatch, graph, avx512):
    """Runs some work with the pass and without. Returns what the pass did."""
    monkeypatch.setattr(onednn, "is_left_off", lambda: not execution.uses_onednn())
    with comparing("odd_convolutions", monkeypatch, signs) as compare:
        yield compare


def convolving(shape, window, filters, stride, padding, heights=(9, 10)):
    """Work that takes a layer and its gradients, on batches of no, one and several images."""
    x, kernel = v1.placeholder(tf.float32, shape), numbers(*window, shape[-1], filters) / 4
    w = tf.constant(kernel)
    y = tf.nn.bias_add(tf.nn.conv2d(x, w, stride, padding), numbers(filters))
    fetches = [y, *tf.gradients(tf.sin(y) / 8, [x, w])]
    sizes = [[size or height for size in shape[1:]] for height in heights]
    rows = [shape[0]] if shape[0] else [0, 1, 3]
    batches = [numbers(count, *size) for count in rows for size in sizes]
    return lambda session: [session.run(fetches, {x: batch}) for batch in batches]


FLAT = {"Conv2D flat", "Conv2DBackpropInput flat", "Conv2DBackpropFilter flat"}


@pytest.mark.parametrize(
    ("shape", "window", "stride", "padding"),
    [
        ([None, None, 20, 1], [3, 20], 1, "VALID"),
        ([2, 9, 5, 2], [4, 5], 3, "VALID"),
        ([None, 3, 5, 2], [3, 5], 1, "VALID"),
        ([None, 9, 5, 2], [1, 5], 1, "VALID"),
        ([None, None, 1, 6], [4, 1], 2, "SAME"),
    ],
)
def test_window_as_wide_as_the_image(changes, shape, window, stride, padding):
    assert changes(convolving(shape, window, 3, stride, padding)) == FLAT


@pytest.mark.parametrize("stride", [1, 4])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_wide_window(changes, stride, padding):
    work = convolving([None, None, None, 2], [5, 16], 3, stride, padding, heights=(16, 19))
    padded = {"Conv2DBackpropFilter padded"} if padding == "SAME" else set()
    assert changes(work) == {"Conv2DBackpropFilter ordinary", *padded}


def test_window_that_is_wide_once_it_lies_flat(changes):
    work = convolving([None, 20, 3, 2], [15, 3], 3, 1, "VALID")
    assert changes(work) == {*FLAT, "Conv2DBackpropFilter ordinary"}


@pytest.mark.parametrize("height", [1, 2, None])
@pytest.mark.parametrize("stride", [1, 2])
def test_image_lower_than_its_window(changes, avx512, height, stride):
    work = convolving([None, height, 2, 5], [3, 4], 3, stride, "SAME", heights=(1, 6))
    assert changes(work) == (set() if avx512 else {"Conv2DBackpropFilter padded"})


@pytest.mark.parametrize(("window", "stride"), [(4, 1), (5, 2), (4, 3), (2, 4)])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_gradient_of_few_channels(changes, window, stride, padding):
    work = convolving([None, 8, 9, 1], [window, window], 32, stride, padding)
    assert changes(work) == {"Conv2DBackpropInput ordinary"}


@pytest.mark.parametrize(
    ("shape", "window", "stride", "padding"),
    [
        ([None, 8, 8, 8], [3, 3], 1, "SAME"),
        ([None, 8, 3, 2], [3, 3], 1, "SAME"),
        ([None, 8, 3, 2], [1, 3], 2, "VALID"),
    ],
)
def test_others_are_left_alone(changes, shape, window, stride, padding):
    assert changes(convolving(shape, window, 32 // shape[-1], stride, padding)) == set()


def test_layers_that_follow_each_other_in_a_loop_and_a_branch(changes):
    x, w = v1.placeholder(tf.float32, [None, 6, 1, 2]), tf.constant(numbers(3, 1, 2, 2))
    flag = v1.placeholder(tf.bool, [])

    def twice(h):
        return tf.nn.conv2d(tf.nn.conv2d(h, w, 1, "SAME"), w, 1, "SAME")

    y = looped(lambda h: tf.cond(flag, lambda: twice(h), lambda: -h), x, 2)
    fetches = [y, *tf.gradients(tf.sin(y), [x, w])]
    feeds = [{x: numbers(rows, 6, 1, 2), flag: on} for rows in (1, 3) for on in (True, False)]
    assert changes(lambda s: [s.run(fetches, feed) for feed in feeds]) == FLAT


def test_sentence_that_is_too_short_names_its_layer(graph):
    x = v1.placeholder(tf.float32, [2, None, 4, 1])
    y = tf.nn.conv2d(x, numbers(5, 4, 1, 2), 1, "VALID")
    with Session(config=ONE_CPU) as session, pytest.raises(tf.errors.OpError) as caught:
        session.run(y, {x: np.ones([2, 2, 4, 1])})
    assert caught.value.op is y.op
