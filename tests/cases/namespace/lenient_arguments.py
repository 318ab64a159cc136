"""Values of the wrong type, which TensorFlow 1.15 and protobuf 3 converted."""

# api: 1
import numpy as np
import tensorflow as tf

K, L = tf.keras.backend, tf.keras.layers
x = tf.placeholder(tf.float32, [None, 6])
six = x.shape[1]


def refused(function):
    try:
        function()
    except (TypeError, ValueError):
        return True
    return False


print(tf.TensorShape([True, np.True_, 2.0, np.float32(3), "4", np.array([5]), six]).as_list())
print([refused(lambda s=s: tf.TensorShape(s)) for s in ([2.5], ["a"], "32", [-1.0], [tf.int32])])
print(six * 2.0, 2.0 * six, six // 2.0, six + 1.0, six == 6.0, six == 6.5, six < 7.0)
for tensor in (
    tf.zeros([200.0, 30]),
    tf.get_variable("scalar_shape", 3.0),
    tf.FIFOQueue(1e3, tf.float32, [[2.0]]).dequeue(),
    tf.parse_single_example("", {"a": tf.FixedLenFeature([6 / 2], tf.int64)})["a"],
    tf.layers.conv2d(tf.ones([1, 8, 8, 1]), 3, [3.0, 3.0]),
    tf.layers.dropout(x, 1.5, training=False),
    tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(6 / 2), x[:, None], dtype=tf.float32)[0],
    tf.keras.Input([6 / 2]),
    L.RepeatVector(six)(x),
    L.RepeatVector(np.int64(2))(x),
    L.Reshape([-1, 3])(tf.placeholder(tf.float32)),
    L.Dense(3, kernel_regularizer=tf.keras.regularizers.l2(np.float32(1)))(x),
):
    print(tensor.shape.as_list())

numbers = tf.train.Int64List(value=(flag for flag in (2, True, np.False_)))
numbers.value.extend(iter([3, True]))
numbers.value.extend(np.array([True, False]))
numbers.value.append(np.True_)
numbers.value[0] = False
numbers.value[1:2] = [True, True]
print(list(numbers.value), refused(lambda: numbers.value.extend([2.5])), len(numbers.value))
print(list(tf.train.Feature(int64_list={"value": [True]}).int64_list.value))
config = tf.ConfigProto(log_device_placement=1.0, device_count={"CPU": 1, "GPU": False})
config.intra_op_parallelism_threads = True
config.device_count["GPU"] = True
config.gpu_options.allow_growth = np.True_
print(config.log_device_placement, config.intra_op_parallelism_threads, config.device_count["GPU"])
print(refused(lambda: tf.ConfigProto(intra_op_parallelism_threads="2")))

# A Keras function computes with the shape that it is given, before and after a fitting one.
row = K.placeholder((1, 2))
size = K.function([row], [K.sum(row * 2.0)])
print([float(size([np.ones(shape)])[0]) for shape in ((1, 2), (3, 2), (2, 5), (1, 2))])

# The constant shape of a sparse placeholder is fed with the rest.
sparse = tf.sparse_placeholder(tf.float32, [2, 2], "sparse")
value = tf.SparseTensorValue([[0, 1]], [3.0], [2, 2])
print(sparse.dense_shape.name, sparse.values.name, sparse.indices.name)
print(tf.Session().run(tf.sparse_tensor_to_dense(sparse * 2.0), {sparse: value}).tolist())
