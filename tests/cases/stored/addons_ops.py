"""A SavedModel that 2.15 stored with ops of TensorFlow Addons 0.23 inside its functions.

With Addons installed, `python addons_ops.py store` writes it into the working directory.
"""
# api: 2
import sys

import numpy as np
import tensorflow as tf

try:
    import tensorflow_addons as tfa  # The original can open the model only with the ops registered.

    for library in ("image/_resampler_ops.so", "image/_image_ops.so", "image/_distort_image_ops.so", "seq2seq/_beam_search_ops.so"):
        tfa.utils.resource_loader.LazySO("custom_ops/" + library).ops
except ImportError:
    pass

RANDOM = np.random.RandomState(0)
PICTURES = RANDOM.rand(1, 3, 3, 3).astype("float32")


class Model(tf.Module):
    def __init__(self):
        self.warp = tf.Variable(RANDOM.uniform(-1, 3, (1, 2, 2)).astype("float32"))

    @tf.function(input_signature=[tf.TensorSpec([None, 3, 3, 3])])
    def __call__(self, pictures):
        steps = tf.cast(pictures[0] * 3, tf.int32)
        with tf.GradientTape() as tape:
            tape.watch(pictures)
            sampled = tfa.image.resampler(pictures, self.warp)
        by_data, by_warp = tape.gradient(sampled, [pictures, self.warp])
        for _ in tf.range(2):
            pictures = tfa.image.adjust_hsv_in_yiq(pictures, 0.3, 1.1, 0.9)
        return {
            "sampled": sampled,
            "by_data": tf.stop_gradient(by_data[0, 1]),
            "by_warp": tf.stop_gradient(by_warp),
            "recoloured": tf.stop_gradient(pictures[0, 0]),
            "beams": tfa.seq2seq.beam_search_decoder._beam_search_so.ops.addons_gather_tree(steps, 2 - steps, [3, 2, 3], 0),
            "components": tfa.image.connected_components(steps),
        }


if sys.argv[1:] == ["store"]:
    sys.exit(tf.saved_model.save(Model(), "model"))


def show(results):
    for name, value in sorted(results.items()):
        print(name, (np.asarray(value, float).round(4) + 0.0).ravel().tolist())


model = tf.saved_model.load("model")
with tf.GradientTape() as tape:
    results = model(PICTURES)
show({**results, "trains": tape.gradient(results["sampled"], model.warp)})
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    signature = tf.compat.v1.saved_model.load(session, ["serve"], "model").signature_def["serving_default"]
    fetches = {name: output.name for name, output in signature.outputs.items()}
    show(session.run(fetches, {signature.inputs["pictures"].name: PICTURES}))
