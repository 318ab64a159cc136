"""`ConfigProto`: the switches that we add to it, and the parts that belong to the whole process."""

from __future__ import annotations

import os

import tensorflow as tf

from compat.runtime.internals import execution, gpus
from compat.runtime.internals.patches import loss_scaling
from compat.runtime.logs import warn_once

_TOO_LATE = (
    "ConfigProto.{} has no effect: it is a setting of the whole process, and TensorFlow has "
    "already started with another value. {}"
)

_OP_BY_OP = "COMPAT_OP_BY_OP"
_defaults = {"xla": False, "mixed_precision": False}
_CALLER_WORKS = "TF_ONEDNN_THREADPOOL_USE_CALLER_THREAD"
_threading_open = False


def run_op_by_op(config: tf.compat.v1.ConfigProto) -> None:
    """Makes sessions with this config run one op at a time, and describe an op that fails."""
    config.experimental.executor_type = _OP_BY_OP


def runs_op_by_op(config: tf.compat.v1.ConfigProto) -> bool:
    return config.experimental.executor_type == _OP_BY_OP


def enable_xla(config: tf.compat.v1.ConfigProto) -> None:
    """Has XLA compile what it can. It leaves out whatever touches a reference variable."""
    options = config.graph_options.optimizer_options
    options.global_jit_level = options.ON_1
    options.cpu_global_jit = True


def enable_mixed_precision(config: tf.compat.v1.ConfigProto) -> None:
    """Computes in float16 on a GPU, and else in bfloat16, where TensorFlow deems it safe."""
    options = config.graph_options.rewrite_options
    if tf.config.get_visible_devices("GPU") and config.device_count.get("GPU", 1):
        options.auto_mixed_precision = options.ON
    else:
        options.auto_mixed_precision_onednn_bfloat16 = options.ON


def set_defaults(*, xla: bool | None = None, mixed_precision: bool | None = None) -> None:
    """Switches these on or off for every later session of the process."""
    given = {"xla": xla, "mixed_precision": mixed_precision}
    _defaults.update({name: value for name, value in given.items() if value is not None})
    if mixed_precision is not None:
        loss_scaling.set_default(mixed_precision)


def leave_threading_to_first_step() -> None:
    """Lets `choose_threading` act, unless the user has chosen."""
    global _threading_open
    if _CALLER_WORKS not in os.environ:
        os.putenv(_CALLER_WORKS, "0")  # adding a variable is unsafe once other threads run
        _threading_open = True


def choose_threading(*, small: bool) -> None:
    """Says whether the thread that calls a oneDNN kernel takes a share of its work.

    That suits a step on the calling thread, and slows one on the pools. TensorFlow reads the
    setting once, at the process's first such kernel.
    """
    global _threading_open
    if _threading_open and small:
        os.putenv(_CALLER_WORKS, "1")
    _threading_open = False


def default() -> tf.compat.v1.ConfigProto:
    """The config of a session that is given none: what `tf.config` says about running graphs."""
    process = execution.process_config()
    return tf.compat.v1.ConfigProto(
        allow_soft_placement=process.allow_soft_placement,
        log_device_placement=process.log_device_placement,
        operation_timeout_in_ms=process.operation_timeout_in_ms,
        graph_options=process.graph_options if process.graph_options.ByteSize() else None,
    )


def effective(config: tf.compat.v1.ConfigProto) -> tf.compat.v1.ConfigProto:
    """A copy of a session's config, with the process's defaults."""
    result = tf.compat.v1.ConfigProto()
    result.CopyFrom(config)
    if _defaults["xla"]:
        enable_xla(result)
    if _defaults["mixed_precision"]:
        enable_mixed_precision(result)
    if execution.mixed_precision_rewrite_requested():
        result.graph_options.rewrite_options.auto_mixed_precision = 1
    return result


def configure_process(config: tf.compat.v1.ConfigProto) -> None:
    """Applies thread and device settings if TensorFlow has not started, and else warns once."""
    _set_threads(config)
    if tf.config.list_physical_devices("GPU"):
        _set_gpus(config)
    _set_cpus(config.device_count.get("CPU", 1))
    if config.use_per_session_threads or config.session_inter_op_thread_pool:
        warn_once(
            "ConfigProto.use_per_session_threads and session_inter_op_thread_pool have no "
            "effect: all sessions share one thread pool."
        )


def _set_threads(config: tf.compat.v1.ConfigProto) -> None:
    threading = tf.config.threading
    for kind in ("intra", "inter"):
        field = f"{kind}_op_parallelism_threads"
        wanted = getattr(config, field)
        if wanted < 0:  # asked for no pool at all, and one thread is the nearest to that
            wanted = 1
        if wanted in (0, getattr(threading, f"get_{field}")()):
            continue
        if execution.context_started():
            way_out = f"Set TF_NUM_{kind.upper()}OP_THREADS={wanted} in the environment."
            warn_once(_TOO_LATE.format(field, way_out))
        else:
            getattr(threading, f"set_{field}")(wanted)


def _set_cpus(count: int) -> None:
    if count <= 1:
        return
    if not execution.context_started():
        cpu = tf.config.list_physical_devices("CPU")[0]
        if not tf.config.get_logical_device_configuration(cpu):
            logical = [tf.config.LogicalDeviceConfiguration()] * count
            tf.config.set_logical_device_configuration(cpu, logical)
    if len(tf.config.list_logical_devices("CPU")) < count:
        execution.add_logical_cpus(count)


def _set_gpus(config: tf.compat.v1.ConfigProto) -> None:
    options = config.gpu_options
    if not gpus.are_created():
        if options.ByteSize():
            gpus.set_options(options)
        elif config.device_count.get("GPU") == 0:  # it must not take the memory that it never uses
            gpus.set_options(tf.compat.v1.GPUOptions(allow_growth=True))
    elif not gpus.started_with(options):
        way_out = (
            "Open the session that has them before anything lists devices or runs an op, or "
            "set CUDA_VISIBLE_DEVICES or TF_FORCE_GPU_ALLOW_GROWTH=true in the environment."
        )
        warn_once(_TOO_LATE.format("gpu_options", way_out))
