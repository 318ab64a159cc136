"""Lists the devices, and trains a few steps on each. `doctor` runs this as a program."""

from __future__ import annotations

import shutil
import sys

import numpy as np

from compat._environment import packages
from compat._legacy.running import quiet

with quiet.loading_tensorflow():
    import tensorflow as tf

from compat import runtime, train

v1 = tf.compat.v1

_STEPS = 5
_RATE = 0.25
# The loss is the mean square of two weights, of which each step takes off a quarter.
_START = [[1.0], [-1.0]]
_EXPECTED = (1 - _RATE) ** (2 * np.arange(_STEPS))


def _loss(weights: tf.Variable) -> tf.Tensor:
    return tf.reduce_mean(tf.square(tf.matmul(tf.eye(2), weights)))


def _in_a_session(device: str) -> list[float]:
    with tf.Graph().as_default(), tf.device(device):
        loss = _loss(v1.get_variable("weights", initializer=_START))
        with tf.control_dependencies([loss]):
            step = v1.train.GradientDescentOptimizer(_RATE).minimize(loss)
        with runtime.Session() as session:
            session.run(v1.global_variables_initializer())
            return [session.run([loss, step])[0] for _ in range(_STEPS)]


def _in_native_steps(device: str) -> list[float]:
    with tf.device(device):
        weights = tf.Variable(_START)

    @tf.function(autograph=False)
    def step() -> dict[str, tf.Tensor]:
        with tf.device(device):
            with tf.GradientTape() as tape:
                loss = _loss(weights)
            weights.assign_sub(_RATE * tape.gradient(loss, weights))
        return {"loss": loss}

    with train.MonitoredSession(hooks=[train.NanTensorHook("loss")]) as session:
        losses = [float(session.run(step)["loss"]) for _ in range(_STEPS)]
    return losses


def _try_device(device: str) -> bool:
    passed = True
    for label, trial in (("session", _in_a_session), ("native steps", _in_native_steps)):
        try:
            losses = trial(device)
            right = np.allclose(losses, _EXPECTED, rtol=1e-2)
            outcome = f"loss {losses[0]:.3f} to {losses[-1]:.3f} in {_STEPS} steps"
            outcome += "" if right else f", where it should end at {_EXPECTED[-1]:.3f}"
        except Exception as error:
            right, outcome = False, f"{type(error).__name__}: {error}"
        print(f"  {label:<14}{'ok' if right else 'FAILED'}, {outcome}")
        passed &= right
    return passed


def _explain_missing_gpu() -> None:
    if not shutil.which("nvidia-smi") or sys.platform != "linux":
        return
    print("\nThere is an NVIDIA driver, but TensorFlow sees no GPU.", end=" ")
    if not tf.test.is_built_with_cuda():
        print("This build has no CUDA: uninstall it, and install tensorflow[and-cuda].")
        return
    command = packages.pip_install([f"tensorflow[and-cuda]=={tf.__version__}"])
    print(f"Check CUDA_VISIBLE_DEVICES, or run:\n    {packages.as_typed(command)}")


def main() -> int:
    gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:  # Another program may be using it.
        tf.config.experimental.set_memory_growth(gpu, True)
    passed = True
    for device in tf.config.list_logical_devices():
        print(f"\n{device.name}")
        passed &= _try_device(device.name)
    if not gpus:
        _explain_missing_gpu()
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
