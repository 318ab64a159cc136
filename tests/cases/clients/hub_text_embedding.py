"""A text module of TensorFlow Hub, built here, as a frozen and as a trainable feature column."""
# api: 1
# needs: tensorflow-hub==0.7.0
import numpy as np
import tensorflow as tf
import tensorflow_hub as hub

TABLE = np.arange(16, dtype="float32").reshape(8, 2) / 16


def module_fn():
    text, table = tf.placeholder(tf.string, [None]), tf.get_variable("table", initializer=TABLE)
    hub.add_signature(inputs=text, outputs=tf.gather(table, tf.string_to_hash_bucket_fast(text, 8)))


with tf.Graph().as_default():
    module = hub.Module(hub.create_module_spec(module_fn))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        module.export("module", session)

for trainable in (False, True):
    columns = [hub.text_embedding_column("text", "module", trainable=trainable)]
    for model in (tf.estimator.LinearClassifier(columns), tf.estimator.DNNClassifier([], columns)):
        model.train(lambda: tf.data.Dataset.from_tensors(({"text": ["a", "b"]}, [0, 1])).repeat(5))
        names = model.get_variable_names()
        (table,) = [name for name in names if name.endswith("/table")]
        print(names, "moved:", (model.get_variable_value(table) != TABLE).any())
