"""The options that the eager context gives its GPUs, and the messages that describe their work."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import tensorflow as tf
from tensorflow.core.framework.kernel_def_pb2 import KernelDef
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context

if TYPE_CHECKING:
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XEvent, XPlane

__all__ = ["KernelDef", "XEvent", "XPlane"]

_Devices = TypeVar("_Devices")
_FIELDS = ("gpu_options", "pluggable_device_options")
_listed_once = False


def look_for_devices() -> None:
    """Has each platform start its driver, without making the eager context as `tf.config` would."""
    pywrap_tfe.TF_ListPhysicalDevices()


def are_created() -> bool:
    """Whether the GPUs have their allocators, whose options hold for the life of the process."""
    return _listed_once or context.context()._context_handle is not None


def listing_without_taking(today: Callable[..., _Devices]) -> Callable[..., _Devices]:
    """Patches `list_local_devices`, which would settle that each GPU's whole memory is taken.

    Programs call it, or `is_gpu_available`, before the session that asks for less.
    """

    @functools.wraps(today)
    def list_local_devices(session_config: tf.compat.v1.ConfigProto | None = None) -> _Devices:
        global _listed_once
        if not tf.config.list_physical_devices("GPU"):
            return today(session_config)
        config = tf.compat.v1.ConfigProto()
        config.MergeFrom(session_config or tf.compat.v1.ConfigProto())
        if not are_created():
            growing = tf.compat.v1.GPUOptions(allow_growth=True)
            set_options(config.gpu_options if config.gpu_options.ByteSize() else growing)
            _listed_once = True
        actual = context.context().config
        if not actual.device_count["GPU"]:
            config.device_count["GPU"] = 0
        for field in _FIELDS:
            if hasattr(config, field):
                getattr(config, field).CopyFrom(getattr(actual, field))
        return today(config)

    return list_local_devices


def set_options(options: tf.compat.v1.GPUOptions) -> None:
    """Gives the GPUs, which must not have been created, the options to be created with."""
    if options.visible_device_list:
        tf.config.set_visible_devices(_listed(options.visible_device_list), "GPU")
    for gpu in tf.config.get_visible_devices("GPU") if options.allow_growth else ():
        if not tf.config.get_logical_device_configuration(gpu):
            tf.config.experimental.set_memory_growth(gpu, True)
    current = context.context()
    if current._config is None:
        current._config = tf.compat.v1.ConfigProto()
    for field in _FIELDS:
        if hasattr(current._config, field):
            getattr(current._config, field).MergeFrom(options)
            getattr(current._config, field).ClearField("visible_device_list")


def started_with(options: tf.compat.v1.GPUOptions) -> bool:
    """Whether all that `options` sets holds already."""
    actual = context.context().config.gpu_options
    actual.allow_growth |= os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH") == "true"
    return all(getattr(actual, field.name) == value for field, value in options.ListFields())


def _listed(indices: str) -> list[tf.config.PhysicalDevice]:
    present = {str(i): gpu for i, gpu in enumerate(tf.config.list_physical_devices("GPU"))}
    try:
        return [present[index.strip()] for index in indices.split(",")]
    except KeyError:
        raise tf.errors.InvalidArgumentError(
            None,
            None,
            f"gpu_options.visible_device_list is {indices!r}, but the GPUs that this process can "
            f"see are {','.join(present)}. They are counted after CUDA_VISIBLE_DEVICES applies.",
        ) from None
