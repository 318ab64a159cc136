"""Keeps a clean run free of notices that nobody who runs an old program can act on."""

import contextlib
import ctypes
import logging
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator

_BANNER = re.compile(
    rb"^(WARNING: All log messages before absl::InitializeLog"
    rb"|(I\d{4}|[\d-]+ [\d:.]+: I) .*[ /](cpu_feature_guard|cudart_stub|port)\.cc:\d+\]"
    rb"|To enable the following instructions:"
    rb"|.*\.cc:\d+\] (Unable to register cu\w+ factory: Attempting|computation placer already"
    rb"|TF-TRT Warning: Could not find TensorRT)"
    rb"|(E\d{4}|[\d-]+ [\d:.]+: E) .* failed call to cuInit.*"
    rb"(\n=== Source Location Trace.*(\n\S+:\d+)*\n)?).*\n",
    re.MULTILINE,
)
_WARNINGS = (
    r"`(tf|[lL]ayer|[mM]odel)\.[\w.()]+` (is deprecated|will be removed)",
    r"The `lr` argument is deprecated, use `learning_rate`",
    r"Creating an ndarray from ragged nested sequences",
    r"You are saving your model as an HDF5 file",
)
# A program may mark functions of its own as deprecated, and those notices stay.
_LOGGED = re.compile(
    r"From .*\(from (compat|keras|tensorflow|tf_keras|tf_slim)\.[\w.]+\) .*deprecated"
    r"|From .*: The name tf\.\S+ is deprecated"
    r"|`tf\.[\w.]+` is deprecated"
)


@contextlib.contextmanager
def loading_tensorflow() -> Iterator[None]:
    """Silences the banner and the deprecation notices of the TensorFlow that is loaded inside."""
    logging.getLogger("tensorflow").addFilter(_is_worth_reading)
    for message in _WARNINGS:
        warnings.filterwarnings("ignore", message, UserWarning)
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "0":
        yield
        return
    with _without_banner():
        yield
        from compat.runtime.internals import execution, gpus

        execution.uses_onednn()  # Some versions announce it only when first asked.
        if _lacks_a_gpu_driver():
            gpus.look_for_devices()  # Only the first look reports the missing driver.


def _is_worth_reading(record: logging.LogRecord) -> bool:
    is_suspect = record.levelno == logging.WARNING and "deprecated" in str(record.msg)
    return not (is_suspect and _LOGGED.match(record.getMessage()))


def _lacks_a_gpu_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return sys.platform == "linux"
    return False


@contextlib.contextmanager
def _without_banner() -> Iterator[None]:
    """Holds standard error back, since TensorFlow writes some lines before it reads any setting."""
    if sys.__stderr__ is None:
        yield
        return
    with tempfile.TemporaryFile() as held, open(os.dup(2), "wb") as real:
        sys.__stderr__.flush()
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            sys.__stderr__.flush()
            os.dup2(real.fileno(), 2)
            held.seek(0)
            real.write(_BANNER.sub(b"", held.read()))
