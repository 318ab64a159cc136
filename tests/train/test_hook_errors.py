import pytest
import tensorflow as tf

from compat import train
from tests.train.helpers import Asker

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("graph")


class Culprit(Asker):
    pass


def failure(fetch, hook, cls):
    hooks = [Asker(tf.constant(1)), hook]
    with pytest.raises(cls) as caught, train.MonitoredSession(hooks=hooks) as session:
        session.run(fetch)
    assert caught.type is cls
    assert "hook Asker" not in str(caught.value)
    return str(caught.value)


def test_fetch_that_needs_a_missing_feed():
    hook = Culprit(v1.placeholder(tf.float32) + 1)
    message = failure(tf.no_op(), hook, tf.errors.InvalidArgumentError)
    assert "fetch that the hook Culprit added" in message


@pytest.mark.parametrize(("fetch", "cls"), [("absent:0", ValueError), ([3], TypeError)])
def test_fetch_that_is_not_in_the_graph(fetch, cls):
    assert "fetch that the hook Culprit added" in failure(tf.no_op(), Culprit(fetch), cls)


def test_feed_of_the_wrong_shape():
    x = v1.placeholder(tf.float32, [2])
    assert "feed that the hook Culprit added" in failure(x + 1, Culprit(None, {x: [1]}), ValueError)


def test_feed_that_a_kernel_rejects():
    x = v1.placeholder(tf.float32)
    message = failure(tf.reshape(x, [2]), Culprit(None, {x: [1]}), tf.errors.InvalidArgumentError)
    assert "feed that the hook Culprit added" in message


def test_sleeping_hook_is_named_too():
    hook = train.NanTensorHook(v1.placeholder(tf.float32) + 1)
    assert "hook NanTensorHook" in failure(tf.no_op(), hook, tf.errors.InvalidArgumentError)


def test_hook_is_not_blamed_for_what_the_caller_also_fetched():
    loss = v1.placeholder(tf.float32) + 1
    assert (
        "hook" not in failure(loss, Culprit(loss), tf.errors.InvalidArgumentError).split("\n\n")[0]
    )


@pytest.mark.parametrize("hooks", [[train.StopAtStepHook], [print], train.StopAtStepHook(1)])
def test_what_is_not_a_list_of_hooks_is_refused(hooks):
    with pytest.raises(TypeError, match="hooks"):
        train.MonitoredTrainingSession(hooks=hooks)
