"""Static shapes are at least as precise as TensorFlow 1.15's, and seeds advance as they did.

Each line of expressions.txt gives what 1.15 made of an expression: the shapes of its results, the
same for inputs of unknown rank, how far it moved the next seed, and how far its gradient did. None
stands for what is not compared.
"""

# api: 1
import ast

import tensorflow as tf


def inputs(ranks_known):
    def fed(*shape, dtype=tf.float32):
        if not ranks_known and dtype == tf.float32 and shape[:1] == (None,):
            shape = None
        return tf.placeholder(dtype, shape)

    indices = fed(None, 2, dtype=tf.int64)
    return dict(
        x=fed(None, 6),
        free=fed(None, None),
        seq=fed(None, 5, 6),
        square=fed(None, 3, 3),
        img=fed(None, 8, 8, 3),
        anyimg=fed(None, None, None, 3),
        vol=fed(None, 4, 4, 4, 3),
        unknown=tf.placeholder(tf.float32),
        scalar=fed(),
        flag=fed(dtype=tf.bool),
        n=fed(dtype=tf.int32),
        sizes=fed(4, dtype=tf.int32),
        ids=fed(None, dtype=tf.int32),
        tokens=fed(None, 5, dtype=tf.int32),
        text=fed(None, dtype=tf.string),
        w=fed(6, 4),
        k=fed(3, 3, 3, 5),
        kt=fed(3, 3, 5, 3),
        sparse=tf.SparseTensor(indices, fed(None), [4, 6]),
        sparse_ids=tf.SparseTensor(indices, fed(None, dtype=tf.int64), [4, 6]),
        features={"a": tf.FixedLenFeature([2], tf.int64), "b": tf.VarLenFeature(tf.float32)},
    )


def tensors_in(value):
    for item in tf.nest.flatten(value):
        if isinstance(item, tf.SparseTensor):
            yield from (item.indices, item.values, item.dense_shape)
        elif isinstance(item, (tf.Tensor, tf.Variable)):
            yield item


def covers(shape, known):
    if known is None or shape.ndims != len(known):
        return known is None
    return all(size is None or size == ours for size, ours in zip(known, shape.as_list()))


def next_seed():
    return int(tf.get_seed(None)[1])


def check(expression, ranks_known, shapes, forward=None, backward=None):
    with tf.Graph().as_default():
        tf.set_random_seed(1)
        given = inputs(ranks_known)
        start = next_seed()
        value = eval(expression, dict(given, tf=tf))
        found = [tensor.shape for tensor in tensors_in(value)]
        if len(found) != len(shapes) or not all(map(covers, found, shapes)):
            print(expression, "has the shapes", found)
        if forward not in (None, next_seed() - start):
            print(expression, "moves the seed by", next_seed() - start)
        if backward is not None:
            start, output = next_seed(), floats(tf.nest.flatten(value))[0]
            tf.gradients(output, floats(given.values()) + tf.trainable_variables(), output)
            if backward != next_seed() - start:
                print("the gradient of", expression, "moves the seed by", next_seed() - start)


def floats(values):
    return [value for value in values if isinstance(value, tf.Tensor) and value.dtype.is_floating]


with open("expressions.txt") as file:
    lines = file.read().splitlines()
for line in lines:
    expression, _, recorded = line.partition(" => ")
    shapes, loose_shapes, forward, backward = ast.literal_eval(recorded)
    check(expression, True, shapes, forward, backward)
    if loose_shapes is not None:
        check(expression, False, loose_shapes)
print(len(lines), "expressions")
