"""Looks for layers that oneDNN makes slower than TensorFlow's ordinary kernels, which 1.15 had.

python benchmarks/layers.py [--count N] [--first SEED] [KIND ...]

Each layer has a random shape, and is timed with its gradients. `ONEDNN_MAX_CPU_ISA=AVX2` shows what
a CPU without AVX-512 would get. The results of the two kinds of kernel are compared as well.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import time

CHANNELS = (1, 2, 3, 8, 16, 20, 32, 50, 64, 128, 300, 512)
SIZES = (1, 2, 4, 7, 14, 28, 56, 128, 224, 1000, 16000)
WINDOWS = (1, 2, 3, 3, 3, 4, 5, 7, 9, 16, 31)
MAX_ELEMENTS = 2e6
WORK = (5e6, 2e8)  # multiplications or comparisons


def draw_window(pick, rank):
    image, window = [pick(SIZES)] * rank, [pick(WINDOWS)] * rank
    if pick([True, False]):
        image = [pick(SIZES) for _ in image]
        window = [pick([pick(WINDOWS), 1, size]) for size in image]
    stride, padding = pick([1, 1, 2, 4]), pick(["SAME", "VALID"])
    if padding == "VALID" and any(w > size for w, size in zip(window, image)):
        padding = "SAME"
    spare = [1 if padding == "SAME" else w for w in window]
    positions = math.prod((size - s) // stride + 1 for size, s in zip(image, spare))
    return image, window, f"strides={[1, *[stride] * rank, 1]}, padding='{padding}'", positions


def draw(kind, pick):
    """An expression in `x` and `w`, their shapes, its number of results, and the work for each."""
    batch, channels, filters = pick([1, 4, 32, 128]), pick(CHANNELS), pick(CHANNELS)
    image, window, options, positions = draw_window(pick, 3 if kind.endswith("3d") else 2)
    x, area, results = [batch, *image, channels], math.prod(window), batch * positions
    if kind in ("conv2d", "conv3d"):
        w = [*window, channels, filters]
        return f"tf.nn.{kind}(x, w, {options})", x, w, results * filters, area * channels
    if kind == "depthwise_conv2d":
        w = [*window, channels, pick([1, 1, 2])]
        return f"tf.nn.{kind}(x, w, {options})", x, w, results * channels * w[-1], area
    if "pool" in kind:
        return f"tf.nn.{kind}(x, {[1, *window, 1]}, {options})", x, [], results * channels, area * 8
    if kind == "matmul":
        stack = pick([[], [], [batch]])
        rows, inner, columns = (pick(CHANNELS + SIZES) for _ in range(3))
        x, w = [*stack, rows, inner], [*stack, inner, columns]
        return "tf.matmul(x, w)", x, w, math.prod(stack) * rows * columns, inner
    return ELEMENTWISE[kind], x, [channels], math.prod(x), 50


ELEMENTWISE = {
    "batch_norm": "tf.compat.v1.nn.fused_batch_norm(x, w, w)[0]",
    "lrn": "tf.nn.lrn(x, 2, 1.0, 1e-4, 0.75)",
    "softmax": "tf.nn.softmax(x)",
}
KINDS = ["conv2d", "conv3d", "depthwise_conv2d", "matmul", *ELEMENTWISE]
KINDS += ["max_pool2d", "avg_pool2d", "max_pool3d", "avg_pool3d"]


def layer(kind, seed):
    pick = random.Random(seed).choice
    while True:
        code, x, w, results, work = draw(kind, pick)
        small = max(math.prod(x), math.prod(w), results) <= MAX_ELEMENTS
        if small and WORK[0] <= results * work <= WORK[1]:
            return code, x, w


def serve():
    """Answers each layer on the standard input with its seconds, and the size of its results."""
    import numpy as np
    import tensorflow as tf

    from compat.runtime import Session
    from compat.runtime.internals import onednn_kernels

    if os.environ.get("ONEDNN_MAX_CPU_ISA", "").startswith("AVX2"):
        onednn_kernels.has_avx512 = lambda: False
    for line in sys.stdin:
        code, *shapes = json.loads(line)
        rng = np.random.default_rng(0)
        with tf.Graph().as_default(), Session() as session:
            x, w = (tf.compat.v1.placeholder(tf.float32, shape) for shape in shapes)
            y = eval(code, {"tf": tf, "x": x, "w": w})
            dy = tf.compat.v1.placeholder(tf.float32, y.shape)
            fetches = [y, *(g for g in tf.gradients(y, [x, w], dy) if g is not None)]
            feeds = {t: rng.standard_normal(t.shape, np.float32) for t in (x, w, dy)}
            sizes = [float(np.abs(value).mean()) for value in session.run(fetches, feeds)]
            times = []
            while len(times) < 4 and sum(times) < 0.1:
                began = time.perf_counter()
                session.run(fetches, feeds)
                times.append(time.perf_counter() - began)
        print(json.dumps([min(times), sizes]), flush=True)


def start(**settings):
    command = [sys.executable, "-c", "import layers; layers.serve()"]
    env = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", **settings}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=sys.path[0], env=env, text=True, **pipes)


def ask(server, question):
    print(json.dumps(question), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline() or sys.exit(f"{question} failed"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS, metavar="KIND")
    parser.add_argument("--count", type=int, default=50, help="layers of each kind")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(KINDS)}")
    with start(TF_ENABLE_ONEDNN_OPTS="0") as ordinary, start() as ours:
        for kind in options.kinds:
            rows = []
            for seed in range(options.first, options.first + options.count):
                one = layer(kind, seed)
                (before, wanted), (after, got) = ask(ordinary, one), ask(ours, one)
                rows.append((after / before, after, one))
                if not all(math.isclose(*p, rel_tol=1e-3, abs_tol=1e-6) for p in zip(got, wanted)):
                    print(f"DIFFERS: {one} gave {got}, not {wanted}")
            median = statistics.median(row[0] for row in rows)
            print(f"{kind}: a median of {median:.2f} times the ordinary time. The worst:")
            for ratio, seconds, one in sorted(rows, reverse=True)[:4]:
                print(f"{ratio:8.1f} {seconds * 1000:8.1f} ms  {one}", flush=True)


if __name__ == "__main__":
    main()
