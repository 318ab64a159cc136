"""Reads a checkpoint through, to see whether it is whole and whether its numbers are finite."""

from __future__ import annotations

import collections
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from compat.train.checkpoints import files

# TensorFlow's reader reports damage as any of these, a bare OpError included.
_DAMAGE = (tf.errors.OpError, IndexError, RuntimeError, UnicodeError, ValueError)
# These say nothing about the files, so they must not make us pass over a good checkpoint.
_NOT_DAMAGE = (
    tf.errors.PERMISSION_DENIED,
    tf.errors.UNAUTHENTICATED,
    tf.errors.UNAVAILABLE,
    tf.errors.DEADLINE_EXCEEDED,
    tf.errors.RESOURCE_EXHAUSTED,
)
_REMEMBERED = 64


@dataclass(frozen=True)
class Verdict:
    """`damage` names the bad file and its fault; `non_finite` holds keys with NaN or infinity."""

    damage: str | None = None
    non_finite: frozenset[str] = frozenset()


_verdicts: collections.OrderedDict[Any, Verdict] = collections.OrderedDict()


def verify(prefix: str) -> Verdict:
    """Checks every tensor's checksum. The files are not read again until one of them changes."""
    key = _identity(prefix)
    verdict = _verdicts.get(key)
    if verdict is None:
        verdict = _read_through(prefix)
        _remember(key, verdict)
    return verdict


def vouch_for(prefix: str, verdict: Verdict) -> None:
    """Carries a verdict over to files that have just been moved."""
    _remember(_identity(prefix), verdict)


def _remember(key: Any, verdict: Verdict) -> None:
    _verdicts[key] = verdict
    if len(_verdicts) > _REMEMBERED:
        _verdicts.popitem(last=False)


def _identity(prefix: str) -> Any:
    stamps: list[Any] = [prefix]
    for path in files.parts(prefix):
        try:
            if files.is_local(path):
                local = os.stat(path)
                stamps += [path, local.st_ino, local.st_size, local.st_mtime_ns, local.st_ctime_ns]
            else:
                remote = files.gfile.stat(path)
                stamps += [path, remote.length, remote.mtime_nsec]
        except (FileNotFoundError, tf.errors.NotFoundError):
            continue
    return tuple(stamps)


def _read_through(prefix: str) -> Verdict:
    index = f"{prefix}.index"
    single_file = not files.gfile.exists(index)  # the format of TensorFlow 0.x has no index
    if single_file and (not files.gfile.exists(prefix) or files.gfile.isdir(prefix)):
        return Verdict(f"{index} is missing")
    suspect, non_finite = prefix if single_file else index, set()
    try:
        reader = tf.compat.v1.train.NewCheckpointReader(files.literal_path(prefix))
        dtypes = reader.get_variable_to_dtype_map()
        suspect = ", ".join(p for p in files.parts(prefix) if ".data-" in p) or f"{prefix}.data-*"
        for key, dtype in dtypes.items():
            if dtype in (tf.variant, tf.resource):  # these have no NumPy form
                continue
            try:
                value = reader.get_tensor(key)
            except (ValueError, tf.errors.OpError) as error:
                # The slots of a partitioned variable may each be one slice under a key of its own.
                if "sufficient slices" in str(error):
                    continue
                raise
            if (dtype.is_floating or dtype.is_complex) and not np.isfinite(value).all():
                non_finite.add(key)
    except _DAMAGE as error:
        code = getattr(error, "error_code", None)
        if code in _NOT_DAMAGE:
            raise
        reason = str(getattr(error, "message", error)).splitlines()[0]
        return Verdict(f"{suspect} cannot be read ({reason})")
    return Verdict(non_finite=frozenset(non_finite))
