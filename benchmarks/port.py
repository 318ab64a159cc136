"""Times `compat port` on checkpoints of ResNet-50 and of an encoder of BERT-base's size.

Run it with `python benchmarks/port.py`. Each figure is that of one whole command. Its memory is the
peak beyond what the interpreter needs to import TensorFlow and Keras.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = {"resnet_50": "images:0", "encoder": "tokens:0,mask:0"}


def resnet_50(tf):
    from tf_slim import arg_scope
    from tf_slim.nets import resnet_v1

    images = tf.placeholder(tf.float32, [None, 224, 224, 3], "images")
    with arg_scope(resnet_v1.resnet_arg_scope()):
        return resnet_v1.resnet_v1_50(images, 1000, is_training=False)[0]


def encoder(tf, width=768, steps=128):
    tokens, mask = (tf.placeholder(tf.int32, [None, steps], name) for name in ("tokens", "mask"))

    def norm(x):
        return tf.contrib.layers.layer_norm(x, begin_norm_axis=-1)

    def heads(x, name):
        split = tf.reshape(tf.layers.dense(x, width, name=name), [-1, steps, 12, 64])
        return tf.transpose(split, [0, 2, 1, 3])

    def gelu(x):
        return 0.5 * x * (1 + tf.erf(x / 2**0.5))

    x = tf.gather(tf.get_variable("words", [30522, width]), tokens)
    x = tf.reshape(norm(x + tf.get_variable("positions", [steps, width])), [-1, width])
    for index in range(12):
        with tf.variable_scope(f"layer_{index}"):
            scores = tf.matmul(heads(x, "query"), heads(x, "key"), transpose_b=True) / 8
            scores += (1 - tf.to_float(mask))[:, None, None] * -10000
            mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), heads(x, "value")), [0, 2, 1, 3])
            x = norm(x + tf.layers.dense(tf.reshape(mixed, [-1, width]), width))
            x = norm(x + tf.layers.dense(tf.layers.dense(x, 4 * width, gelu), width))
    return tf.layers.dense(tf.reshape(x, [-1, steps, width])[:, 0], width, tf.tanh)


def store(folder: str) -> None:
    import tensorflow as tf

    for name in MODELS:
        with tf.Graph().as_default(), tf.Session() as session:
            tf.identity(globals()[name](tf), "result")
            session.run(tf.global_variables_initializer())
            tf.train.Saver().save(session, os.path.join(folder, name, "model.ckpt"))


def measured(*words: object) -> tuple[float, float, float]:
    """Returns the seconds that passed, those spent on a processor, and the peak MiB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen([sys.executable, *map(str, words)], stdout=log, stderr=log)
        _, status, used = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        measured("-m", "compat", "run", "--api", 1, __file__, work)
        wall, cpu, base = measured("-c", "import tensorflow, keras")
        print(f"imports alone: {wall:.0f} s, {cpu:.0f} s of CPU, {base:.0f} MiB")
        for name, inputs in MODELS.items():
            out = Path(work, f"{name}_ported")
            flags = ["--out", out, "--inputs", inputs, "--outputs", "result:0"]
            wall, cpu, peak = measured("-m", "compat", "port", Path(work, name), *flags)
            weights = (out / "model.weights.h5").stat().st_size / 2**20
            print(
                f"{name}: {wall:.0f} s, {cpu:.0f} s of CPU, {peak - base:.0f} MiB, which is "
                f"{(peak - base) / weights:.1f} times its {weights:.0f} MiB of weights"
            )


if __name__ == "__main__":
    store(sys.argv[1]) if sys.argv[1:] else main()
