"""What the tests of the passes that rewrite products and convolutions have in common."""

import contextlib

import numpy as np
import tensorflow as tf

from compat.runtime import Session, switches
from compat.runtime.internals import execution

v1 = tf.compat.v1
RNG = np.random.default_rng(0)
ONE_CPU = v1.ConfigProto(device_count={"CPU": 1, "GPU": 0})


@contextlib.contextmanager
def comparing(name, monkeypatch, signs):
    """Gives a function that runs some work with a pass and without, and asserts equal results.

    It returns what `signs` finds among the nodes made with the pass. Without, it must find nothing.
    """
    monkeypatch.setitem(globals(), "RNG", np.random.default_rng(0))  # whichever test ran before
    nodes, add = [], execution.add_function
    monkeypatch.setattr(
        execution, "add_function", lambda new: (nodes.extend(new.node_def), add(new))
    )

    def compare(work):
        results, found = [], []
        for off in ("registry", f"registry,{name}"):
            monkeypatch.setenv(switches.VARIABLE, off)
            with Session(config=ONE_CPU) as session:
                session.run(v1.global_variables_initializer())
                results.append(tf.nest.flatten(work(session)))
            found.append(signs(nodes))
            nodes.clear()
        for got, wanted in zip(*results):
            assert np.shape(got) == np.shape(wanted)
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)
        assert not found[1]
        return found[0]

    was_v2 = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    yield compare
    if was_v2:
        v1.enable_control_flow_v2()


def numbers(*shape):
    return 0.5 * RNG.standard_normal(shape).astype(np.float32)


def looped(step, state, count, **options):
    body = lambda i, h: (i + 1, step(h))  # noqa: E731
    return v1.while_loop(lambda i, _: i < count, body, (0, state), **options)[1]
