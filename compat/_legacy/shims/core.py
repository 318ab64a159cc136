"""What `tf.config`, `tf.data` and `tf.distribute` have lost."""

import functools
from typing import Any

import tensorflow as tf


def list_devices() -> list[str]:
    """Returns the full names of the devices that ops can be placed on."""
    local = tf.DeviceSpec(job="localhost", replica=0, task=0)
    specs = (tf.DeviceSpec.from_string(device.name) for device in tf.config.list_logical_devices())
    return [local.make_merged_spec(spec).to_string() for spec in specs]


def experimental_run_v2(self: Any, fn: Any, args: Any = (), kwargs: Any = None) -> Any:
    """The earlier name of `Strategy.run`."""
    return self.run(fn, args=args, kwargs=kwargs)


def _is_sharding(options: Any) -> bool:
    return options.auto_shard_policy != tf.data.experimental.AutoShardPolicy.OFF


def _set_sharding(options: Any, enabled: bool) -> None:
    policies = tf.data.experimental.AutoShardPolicy
    options.auto_shard_policy = policies.AUTO if enabled else policies.OFF


auto_shard = property(_is_sharding, _set_sharding)
value_structure = property(lambda optional: optional.element_spec)


@functools.cache
def _warn_of_no_effect(name: str) -> None:
    tf.get_logger().warning(
        "experimental_optimization.%s has no effect on this TensorFlow. It changed only speed; "
        "tuning is now set through tf.data.Options.autotune.",
        name,
    )


class _SpeedOptions:
    """Makes a property for any retired optimisation option, which keeps its value and warns."""

    def __getattr__(self, name: str) -> property:
        key = f"_retired_{name}"

        def store(options: Any, value: Any) -> None:
            _warn_of_no_effect(name)
            vars(options)[key] = value

        return property(lambda options: vars(options).get(key), store)


SPEED_OPTIONS = _SpeedOptions()
