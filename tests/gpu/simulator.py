"""Builds the simulated GPU, and starts Python with it.

    python -m tests.gpu.simulator GPUS ARGS...

runs `python ARGS...` with that many GPUs. docs/gpu.md says what the simulation shows.
"""

import ctypes
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("simulated_gpu.cc")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "compat-simulated-gpu"
PLUGIN = "TF_PLUGGABLE_DEVICE_LIBRARY_PATH"


class Unavailable(Exception):
    """The plug-in cannot be built here."""


def build():
    """Returns the plug-in, which is compiled once for each TensorFlow installation."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise Unavailable("the simulated GPU needs Linux on x86-64")
    folder = Path(importlib.util.find_spec("tensorflow").origin).parent
    if "('is_cuda_build', True)" not in (folder / "python/platform/build_info.py").read_text():
        raise Unavailable("the simulated GPU needs the `tensorflow` wheel, for its GPU kernels")
    if not (folder / "include/tensorflow/core/framework/op_kernel.h").exists():
        raise Unavailable("the simulated GPU needs TensorFlow's C++ headers")
    framework = folder / "libtensorflow_framework.so.2"
    identity = f"{framework.resolve()} {framework.stat().st_size} {framework.stat().st_mtime}"
    key = hashlib.sha256(SOURCE.read_bytes() + identity.encode()).hexdigest()[:16]
    plugin = CACHE / f"{key}.so"
    if plugin.exists():
        return plugin
    compiler = shutil.which(os.environ.get("CXX", "g++"))
    if compiler is None:
        raise Unavailable("the simulated GPU needs g++, or a C++17 compiler named by CXX")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as staging:
        built = Path(staging, plugin.name)
        flags = ["-std=c++17", "-shared", "-fPIC", "-w", "-DNDEBUG", "-DEIGEN_MAX_ALIGN_BYTES=64"]
        paths = ["-isystem", folder / "include", SOURCE, framework, f"-Wl,-rpath,{folder}"]
        subprocess.run([compiler, *flags, *paths, "-o", built], check=True)
        built.replace(plugin)
    return plugin


def environment(gpus):
    """The variables that give a new process this many simulated GPUs, and no real one."""
    return {
        PLUGIN: str(build()),
        "SIMULATED_GPUS": str(gpus),
        "CUDA_VISIBLE_DEVICES": "-1",
        # The float16 rewrite asks CUDA about the card, and does nothing unless told not to.
        "TF_AUTO_MIXED_PRECISION_GRAPH_REWRITE_SIMULATE_GPU": "true",
        "TF_AUTO_MIXED_PRECISION_GRAPH_REWRITE_IGNORE_PERFORMANCE": "true",
    }


def is_loaded():
    return "SIMULATED_GPUS" in os.environ and PLUGIN in os.environ


def counter(name):
    """A count since the process began, such as `to_device_bytes` or `to_host_copies`."""
    read = ctypes.CDLL(os.environ[PLUGIN]).simulated_gpu_counter
    read.restype = ctypes.c_int64
    return read(name.encode())


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    try:
        os.environ.update(environment(int(sys.argv[1])))
    except Unavailable as reason:
        sys.exit(f"Cannot run: {reason}.")
    os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
