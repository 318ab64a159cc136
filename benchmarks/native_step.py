"""A native step under the default hooks, against the bare `tf.function` loop.

python benchmarks/native_step.py
"""

import statistics
import tempfile
import time

import keras
import tensorflow as tf

from compat import train

ROUNDS, STEPS = 60, 200


def main() -> None:
    layers = [
        keras.layers.Dense(64, "relu"),
        keras.layers.Dense(64, "relu"),
        keras.layers.Dense(10),
    ]
    model, optimizer = keras.Sequential([keras.Input([784]), *layers]), keras.optimizers.Adam(1e-5)
    images, labels = tf.random.uniform([32, 784]), tf.zeros([32], tf.int32)

    @tf.function
    def step() -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images))
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return {"loss": loss}

    def bare() -> None:
        for _ in range(STEPS):
            step()

    def monitored() -> None:
        for _ in range(STEPS):
            if not session.should_stop():
                session.run(step)

    step()
    state = tf.train.Checkpoint(model=model, optimizer=optimizer)
    times: dict[object, list[float]] = {bare: [], monitored: []}
    with (
        tempfile.TemporaryDirectory() as folder,
        train.MonitoredTrainingSession(checkpoint_dir=folder, checkpoint=state) as session,
    ):
        for index in range(ROUNDS):
            for loop in (bare, monitored) if index % 2 else (monitored, bare):
                began = time.perf_counter()
                loop()
                times[loop].append((time.perf_counter() - began) / STEPS * 1e6)
    ratio = statistics.median(m / b for m, b in zip(times[monitored], times[bare]))
    print(f"bare loop {statistics.median(times[bare]):.0f} us a step")
    print(f"with the default hooks {statistics.median(times[monitored]):.0f} us: {ratio - 1:+.1%}")


if __name__ == "__main__":
    main()
