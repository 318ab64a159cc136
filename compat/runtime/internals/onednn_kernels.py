"""The private ops under which TensorFlow registers oneDNN's kernels."""

from __future__ import annotations

import functools
from pathlib import Path

import tensorflow as tf

from compat.runtime.internals import execution

_LABEL = "MklNameChangeOp"
_PRODUCTS = ("MatMul", "BatchMatMulV2")


def twin(op_type: str) -> str:
    """The op under which oneDNN has its kernel for an ordinary one."""
    return ("_Mkl" if op_type in _PRODUCTS else "_MklNative") + op_type


@functools.cache
def exists(op_type: str) -> bool:
    """Whether this build has a oneDNN kernel that takes the ordinary op's inputs."""
    found = execution.kernels_of(twin(op_type))
    return any(kernel.label == _LABEL for kernel in found.kernel)


@functools.cache
def has_avx512() -> bool:
    """Whether oneDNN takes its AVX-512 code, which has other weak spots than the rest."""
    cpus = Path("/proc/cpuinfo")
    return cpus.exists() and "avx512f" in cpus.read_text()


def choose(node: tf.compat.v1.NodeDef) -> None:
    """Gives an ordinary node that kernel."""
    node.op = twin(node.op)
    node.attr["_kernel"].s = _LABEL.encode()
