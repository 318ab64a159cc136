"""tf.contrib.opt, with dense and sparse gradients, on reference and resource variables."""
# api: 1
# needs: scipy==1.15.3
import traceback
import zlib

import numpy as np
import tensorflow as tf
from tensorflow.contrib.opt.python.training import sign_decay

nest = tf.nest


def data(name, *shape):
    """The same numbers for the same name, on every version."""
    random = np.random.RandomState(zlib.crc32(name.encode()))
    return random.uniform(-1, 1, shape).astype(np.float32)


def text(value):
    """Integers in full; for floats, the shape and two sums, of which one depends on the order."""
    if nest.is_nested(value):
        return "(%s)" % " ".join(map(text, nest.flatten(value)))
    value = np.asarray(value)
    if value.dtype.kind != "f":
        return str(value.astype(int).tolist()).replace(" ", "")
    flat = np.clip(value.ravel().astype(float), -50, 50)
    ordered = flat.dot(2 + np.sin(np.arange(flat.size)))
    return "%s %.5g %.5g" % (list(value.shape), np.abs(flat).sum(), ordered + 0.0)


O, T = tf.contrib.opt, tf.train


def model(resource):
    """The rows that the sparse gradient touches change from step to step."""
    step = T.get_or_create_global_step()
    w = tf.get_variable("w", initializer=data("w", 2, 3), use_resource=resource)
    e = tf.get_variable("e", initializer=data("e", 5, 3), use_resource=resource)
    rows = tf.placeholder(tf.int32, [None], "rows")
    used = tf.concat([w, tf.gather(e, rows)], 0)
    # 1.15 decays a weight while its gradient is being computed, which only a linear loss hides.
    return step, w, e, tf.reduce_sum(tf.sin(3 * used)), tf.reduce_sum(used * [1, -2, 3])


def train(session, op):
    session.run(tf.global_variables_initializer())
    for rows in [[0, 1, 1], [2], [0, 3], [1]]:
        session.run(op, {"rows:0": rows})


def report(session):
    variables = sorted(tf.global_variables(), key=lambda v: v.op.name)
    for v, value in zip(variables, session.run(variables)):
        print("  %s %s" % (v.op.name, text(value)))


def regularised(loss):
    optimizer = O.RegAdagradOptimizer(0.1)
    with optimizer.avoid_updating_slots():
        return optimizer.minimize(loss)


for source in """
O.AdaMaxOptimizer(0.1).minimize(loss)
O.AdamGSOptimizer(step, 0.1).minimize(loss, step)
O.LazyAdamGSOptimizer(step, 0.1).minimize(loss, step)
O.LazyAdamOptimizer(0.1).minimize(loss)
O.NadamOptimizer(0.1).minimize(loss)
O.AdamWOptimizer(0.05, 0.1).minimize(linear)
O.MomentumWOptimizer(0.05, 0.1, 0.9, use_nesterov=True).apply_gradients(zip(tf.gradients(linear, [w, e]), [w, e]), decay_var_list=[e])
O.extend_with_decoupled_weight_decay(T.RMSPropOptimizer)(0.05, learning_rate=0.1).minimize(linear)
O.AddSignOptimizer(0.1, 0.7, sign_decay_fn=sign_decay.get_linear_decay_fn(5)).minimize(loss, step)
O.PowerSignOptimizer(0.1, 2.0).minimize(loss)
O.LARSOptimizer(5.0, weight_decay=0.1, eeta=0.01).minimize(loss, var_list=[w])
O.LARSOptimizer(0.1, skip_list=["w"], use_nesterov=True).minimize(loss, var_list=[w])
O.RegAdagradOptimizer(0.1).minimize(loss)
regularised(loss)
O.VariableClippingOptimizer(T.GradientDescentOptimizer(0.1), {w: [0], e: [1]}, 0.5).minimize(loss)
O.MovingAverageOptimizer(T.MomentumOptimizer(0.1, 0.5), 0.5).minimize(loss)
O.MultitaskOptimizerWrapper(T.MomentumOptimizer(0.1, 0.5)).minimize(loss * tf.cast(tf.size(tf.get_default_graph().get_tensor_by_name("rows:0")) > 1, tf.float32))
""".strip().split("\n"):
    for resource in (False,) if "Sign" in source else (False, True):
        print(source, "resource" if resource else "reference")
        try:
            with tf.Graph().as_default(), tf.Session() as session:
                step, w, e, loss, linear = model(resource)
                train(session, eval(source))
                report(session)
        except Exception:
            print("  FAILED")
            traceback.print_exc()

for resource in (False, True):
    print("swapping_saver")
    with tf.Graph().as_default(), tf.Session() as session:
        step, w, e, loss, linear = model(resource)
        parts = tf.get_variable("p", [4], initializer=tf.ones_initializer(), use_resource=resource, partitioner=tf.fixed_size_partitioner(2))
        optimizer = O.MovingAverageOptimizer(T.GradientDescentOptimizer(0.1), 0.5)
        train(session, optimizer.minimize(loss + tf.reduce_sum(parts)))
        T.Saver().restore(session, optimizer.swapping_saver().save(session, "./averaged"))
        report(session)
        try:
            optimizer.swapping_saver([w])
        except ValueError:
            print("  a variable without its average is refused")

with tf.Graph().as_default(), tf.Session() as session:
    for decay in [
        sign_decay.get_cosine_decay_fn(8),
        sign_decay.get_cosine_decay_fn(8, 2, 1.2),
        sign_decay.get_restart_decay_fn(8, 3),
        sign_decay.get_restart_decay_fn(8, 3, 2),
    ]:
        print("decay", ["%.3f" % x for x in session.run([decay(tf.constant(n)) for n in range(10)])])
    pairs, norm = O.clip_gradients_by_global_norm([(tf.constant([3.0, 4.0]), "a"), (tf.zeros(2), "b")], 1.0)
    print("clipped", [name for _, name in pairs], text(session.run([[g for g, _ in pairs], norm])))

for options in [
    lambda x: {},
    lambda x: dict(var_to_bounds={x: ([0, 0], 1.5)}, options={"maxiter": 50}),
    lambda x: dict(equalities=[x[0] - x[1]], inequalities=[1 - x[0]], method="SLSQP"),
]:
    with tf.Graph().as_default(), tf.Session() as session:
        x, unused = tf.Variable([0.5, 0.5]), tf.Variable(7.0)
        target = tf.placeholder(tf.float32)
        loss = tf.reduce_sum(tf.square(x - target))
        optimizer = O.ScipyOptimizerInterface(loss, **options(x))
        session.run(tf.global_variables_initializer())
        seen, steps = [], []
        optimizer.minimize(None, {target: [1.25, 3]}, [loss], steps.append, seen.append)
        print("scipy", np.round(session.run(x), 2).tolist(), session.run(unused), seen[0], len(steps[0]))
