"""The loss scaling that `RunConfig(mixed_precision=True)` needs where it computes in float16."""

from __future__ import annotations

import tensorflow as tf

from compat.estimator.building.tf2.twins import Recording
from compat.estimator.config.run_config import RunConfig
from compat.runtime.logs import warn_once

_KEYS = tf.compat.v1.GraphKeys
_SCALE_VARIABLES = ("current_loss_scale", "good_steps")


def needs_loss_scale(config: RunConfig) -> bool:
    """GPUs use float16, in which small gradients vanish. CPUs use bfloat16, which keeps them."""
    return bool(config.mixed_precision and tf.config.get_visible_devices("GPU"))


def finish(recording: Recording) -> None:
    """Keeps the scale out of checkpoints, so that they open with the option on or off."""
    if recording.spans["loss_scale"]:
        saved = recording.graph.get_collection_ref(_KEYS.GLOBAL_VARIABLES)
        scales = [v for v in saved if v.op.name.rpartition("/")[2].startswith(_SCALE_VARIABLES)]
        saved[:] = [v for v in saved if all(v is not scale for scale in scales)]
        recording.graph.get_collection_ref(_KEYS.LOCAL_VARIABLES).extend(scales)
    elif not recording.spans["scaled_gradient"]:
        warn_once(
            "mixed_precision=True scales the loss only in Optimizer.minimize, which this model_fn "
            "does not call. Unless it scales the loss itself, small gradients vanish in float16: "
            "wrap the optimizer in tf.compat.v1.mixed_precision.MixedPrecisionLossScaleOptimizer "
            "or keras.optimizers.LossScaleOptimizer."
        )
