"""Recomputing activations, unrolling an update and splicing ops with tf.contrib.graph_editor."""
# api: 1
import tensorflow as tf
import tensorflow.contrib.graph_editor as ge


def names(elements):
    return [element.name for element in elements]


x = tf.constant([1.0, 2.0], name="x")
w = tf.Variable([0.5, -1.0], name="w")
r = tf.Variable([2.0, 3.0], name="r", use_resource=True)
with tf.name_scope("net"):
    a = tf.multiply(x, w, "a")
    b = tf.tanh(a, "b")
    c = tf.add(b * r, a, "c")
loss = tf.reduce_sum(tf.square(c, "square"), [0], name="loss")
tf.add_to_collection("kept", b)
graph = tf.get_default_graph()
net = ge.sgv_scope("net", graph)
print(names(net.ops), names(net.inputs), names(net.outputs))
print(names(ge.filter_ts([a.op, b.op], True)), names(ge.filter_ts_from_regex(net.ops, "/[ab]:")))
print(names(ge.select_ops("net/.$", loss.op, graph=graph)), names(ge.get_consuming_ops([a])))

later = [c.op, c.op.inputs[0].op, loss.op, loss.op.inputs[0].op]
copied, info = ge.copy_with_input_replacements(ge.sgv(later), {})
cut = tf.stop_gradient(b)
print("rerouted", ge.reroute_ts([cut], [b], can_modify=info._transformed_ops.values()))
again = info._transformed_ops[loss.op]._outputs[0]
print(again is info.transformed(loss), names(again.op._inputs), again.op._graph is graph)
ge.add_control_inputs(again.op, [loss.op])
print(sorted(names(copied.ops)), names(again.op.control_inputs), info.original(again).name, info.transformed(x))
recomputed = tf.gradients(again, [cut, w, r])

stepped = w - 0.1 * tf.gradients(loss, w)[0]
unrolled = ge.graph_replace({"loss": loss, "x": x}, {w.value(): stepped})
print(unrolled["x"] is x, names(tf.get_collection("kept")))

count = tf.while_loop(lambda i: i < 9, lambda i: i + 2, [tf.constant(0, name="start")])
other = tf.Graph()
moved, info = ge.copy(ge.sgv(a.op, b.op), other, "moved")
print(names(moved.ops), names(info.transformed(a.op).inputs))
with tf.Session(graph=other) as session:
    print(session.run(info.transformed(b), dict(zip(info.transformed(a.op).inputs, [[1, 1], [0, 1]]))))
whole = tf.Graph()
_, info = ge.copy(ge.sgv(ge.get_backward_walk_ops([count.op], control_inputs=True)), whole)
with tf.Session(graph=whole) as session:
    print("loop", session.run(info.transformed(count)))

one, ten = tf.constant(1.0), tf.constant(10.0)
left, right, last = tf.negative(one), tf.square(ten), tf.identity(tf.constant(0.0))
ge.swap_inputs(left.op, right.op)
ge.connect(ge.sgv(left.op), ge.sgv(last.op))
first, second = tf.identity(one), tf.identity(ten)
difference = first - second
print("swapped", ge.swap_ts([one], [ten], can_modify=[first.op, second.op]))
for wrong in (lambda: ge.reroute_ts([one], [x]), lambda: ge.graph_replace(loss, {one: ten})):
    try:
        wrong()
    except ValueError:
        print("refused")

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    print(*(value.tolist() for value in session.run([loss, again, *recomputed])))
    print(session.run(unrolled["loss"]), session.run(tf.gradients(unrolled["loss"], w)[0]).tolist())
    print(session.run([left, right, last, difference]))
