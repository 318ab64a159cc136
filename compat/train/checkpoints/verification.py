"""Reads a checkpoint through, to see whether it is whole and whether its numbers are finite."""

from __future__ import annotations

import collections
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from compat.train.checkpoints import files
from compat.train.checkpoints.reader import Reader

# TensorFlow's reader reports any failure as any of these, a bare OpError included.
_FAILURES = (tf.errors.OpError, IndexError, RuntimeError, ValueError)
# These say nothing about the files, so they must not make us pass over a good checkpoint.
_NOT_DAMAGE = (
    tf.errors.PermissionDeniedError,
    tf.errors.UnauthenticatedError,
    tf.errors.UnavailableError,
    tf.errors.DeadlineExceededError,
    tf.errors.ResourceExhaustedError,
)
_CHUNK_BYTES = 1 << 24
_CHUNK_NUMBERS = 1 << 16
_REMEMBERED = 64


@dataclass(frozen=True)
class Verdict:
    """`damage` names the bad file and its fault; `non_finite` holds keys with NaN or infinity."""

    damage: str | None = None
    non_finite: frozenset[str] = frozenset()


_verdicts: collections.OrderedDict[Hashable, Verdict] = collections.OrderedDict()


def verify(prefix: str, listing: Collection[str] | None = None) -> Verdict:
    """Checks every tensor's checksum. The files are not read again until one of them changes.

    Raises:
        tf.errors.OpError: A file cannot be read just now, which proves nothing about it.
    """
    parts = files.parts(prefix, listing)
    key = _identity(prefix, parts)
    verdict = _verdicts.get(key)
    if verdict is None:
        verdict = examine(prefix, parts)
        _remember(key, verdict)
    return verdict


def examine(prefix: str, parts: list[str]) -> Verdict:
    """The same, remembering nothing. Damage is a fault that recurs in files that read well."""
    if f"{prefix}.index" not in parts and prefix not in parts:
        return Verdict(f"{prefix}.index is missing")
    verdict = _read_through(prefix, parts)
    if verdict.damage:
        for path in parts:
            _require_readable(path)
        verdict = _read_through(prefix, parts)
    return verdict


def vouch_for(prefix: str, listing: Collection[str], verdict: Verdict) -> None:
    """Carries a verdict over to files that have just been moved."""
    _remember(_identity(prefix, files.parts(prefix, listing)), verdict)


def _remember(key: Hashable, verdict: Verdict) -> None:
    _verdicts[key] = verdict
    if len(_verdicts) > _REMEMBERED:
        _verdicts.popitem(last=False)


def _identity(prefix: str, parts: list[str]) -> Hashable:
    return prefix, frozenset((p, files.stamp(p)) for p in parts if not p.endswith(".meta"))


def _read_through(prefix: str, parts: list[str]) -> Verdict:
    suspect, non_finite = prefix if prefix in parts else f"{prefix}.index", set()
    try:
        reader = Reader(prefix)
        suspect = ", ".join(path for path in parts if ".data-" in path) or f"{prefix}.data-*"
        for key, value in reader.pieces():
            dtype = reader.dtypes[key]
            if (dtype.is_floating or dtype.is_complex) and not _is_finite(value):
                non_finite.add(key)
            del value  # before the next is read
    except _NOT_DAMAGE as error:
        raise files.unreadable(suspect, error) from error
    except _FAILURES as error:
        reason = str(getattr(error, "message", error)).splitlines()[0]
        return Verdict(f"{suspect} cannot be read ({reason})")
    return Verdict(non_finite=frozenset(non_finite))


def _is_finite(value: np.ndarray) -> bool:
    """Piece by piece, since each saving thread's heap would keep a whole table of flags."""
    numbers = np.ravel(value)
    starts = range(0, numbers.size, _CHUNK_NUMBERS)
    return all(np.isfinite(numbers[start : start + _CHUNK_NUMBERS]).all() for start in starts)


def _require_readable(path: str) -> None:
    if path.endswith(".meta"):
        return
    try:
        with files.gfile.GFile(path, "rb") as file:
            while file.read(_CHUNK_BYTES):
                pass
    except tf.errors.NotFoundError:
        return  # That is damage, or else a trainer has pruned it.
    except tf.errors.OpError as error:
        raise files.unreadable(path, error) from error
