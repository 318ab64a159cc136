"""What a hook that runs on every step adds to Keras's `fit` on a small MLP.

    python benchmarks/keras_hook.py [--rounds 10] [--steps 2000]

Each round times one whole `fit` call without the hook and one with it, in alternating order. The
figure is the median of the rounds' ratios. It exits with status 1 if that is above the target.
"""

import argparse
import statistics
import sys
import time

import keras
import numpy as np
import tensorflow as tf

from compat import train
from compat.callbacks import as_keras_callback

TARGET = 1.10
BATCH_SIZE = 32


class LossWatcher(train.SessionRunHook):
    """Fetches the batch's loss and the global step on every step."""

    def begin(self) -> None:
        self.fetches = {"loss": "loss", "step": tf.compat.v1.train.get_global_step()}
        self.seen: list[dict] = []

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return train.SessionRunArgs(self.fetches)

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        self.seen.append(run_values.results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--steps", type=int, default=2000)
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    x = rng.normal(size=(options.steps * BATCH_SIZE, 32)).astype("float32")
    y = rng.integers(10, size=len(x))
    hidden = [keras.layers.Dense(64, activation="relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((32,)), *hidden, keras.layers.Dense(10)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    hook = LossWatcher()

    def seconds(hooked: bool) -> float:
        start = time.perf_counter()
        callbacks = [as_keras_callback(hook)] if hooked else []
        model.fit(x, y, batch_size=BATCH_SIZE, verbose=0, callbacks=callbacks)
        return time.perf_counter() - start

    first = {hooked: seconds(hooked) for hooked in (False, True)}
    times: dict[bool, list[float]] = {False: [], True: []}
    for index in range(options.rounds):
        for hooked in (False, True) if index % 2 else (True, False):
            times[hooked].append(seconds(hooked))
    assert len(hook.seen) == options.steps

    ratios = [hooked / plain for plain, hooked in zip(times[False], times[True])]
    low, ratio, high = statistics.quantiles(ratios, n=4)
    for hooked, label in [(False, "fit"), (True, "fit with the hook")]:
        step = 1e6 * statistics.median(times[hooked]) / options.steps
        print(f"{label:18} {step:6.0f} us a step; first call, with tracing, {first[hooked]:.2f} s")
    x, y = x[:BATCH_SIZE], y[:BATCH_SIZE]
    setup = statistics.median(seconds(True) - seconds(False) for _ in range(7))
    print(f"of the difference, {1e3 * setup:.0f} ms is spent once a call, whatever its length")
    print(f"ratio {ratio:.3f} (quartiles {low:.3f} to {high:.3f}); target {TARGET:.2f}")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
