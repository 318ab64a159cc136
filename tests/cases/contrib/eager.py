"""tf.contrib.eager."""
# api: 1
import numpy as np
import tensorflow as tf

tfe = tf.contrib.eager
tfe.enable_eager_execution()
weight = tfe.Variable(3.0, name="weight")
print(tfe.in_eager_mode(), [int(x) for x in tfe.Iterator(tf.data.Dataset.range(3))], tfe.num_gpus())
print(float(tfe.gradients_function(lambda x: x * x)(3.0)[0]), float(tfe.defun(lambda x: x * weight)(2.0)))
optimizer = tf.train.MomentumOptimizer(0.1, 0.5)
value, gradients = tfe.implicit_value_and_gradients(lambda: weight * weight)()
optimizer.apply_gradients(gradients)
print("%.4f %.4f" % (value, weight.numpy()), len(tfe.get_optimizer_variables(optimizer)))

saver = tfe.Saver([weight])
path = saver.save("saved/model", 2)
weight.assign(0.0)
saver.restore(path)
print(path, "%.4f" % weight.numpy())

mean, accuracy = tfe.metrics.Mean("loss"), tfe.metrics.Accuracy()
mean([1.0, 2.0])
mean(6.0, weights=2.0)
accuracy([1, 2, 3], [1, 0, 3])
print("%.4f %.4f" % (mean.result(), accuracy.result()), mean.result().dtype.name)
mean.init_variables()
mean(1.0)
with tf.contrib.summary.create_file_writer("events").as_default(), tf.contrib.summary.always_record_summaries():
    print(float(mean.result()))
    tf.contrib.summary.flush()
print([v.tag for e in tf.train.summary_iterator(tf.gfile.Glob("events/*")[0]) for v in e.summary.value])

store = tfe.EagerVariableStore()
with store.as_default():
    print(tf.contrib.layers.fully_connected(np.ones([1, 2], "float32"), 2, weights_initializer=tf.ones_initializer()).numpy())
print([v.name for v in store.variables()])
