"""Finds the first place where two runs part."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def assert_runs_match(
    expected: object,
    actual: object,
    *,
    names: str | Iterable[str] | None = None,
    rtol: float = 1e-4,
    atol: float = 1e-6,
) -> None:
    """Asserts that two runs took as many steps, and had the same values at each.

    Nothing passes for want of evidence: a run without steps or values fails, and so does a NaN.

    Args:
        expected: A recording hook or callback, or a sequence with a dict or a loss for each step.
        actual: The same, for the other run.
        names: The values to compare. By default all, and both runs must have the same ones.
        rtol: Floats match within `atol + rtol * abs(expected)`. Anything else must be equal.
        atol: See `rtol`.

    Raises:
        AssertionError: Names the first step, counted from 1, and the first value that differ.
    """
    __tracebackhide__ = True
    wanted, got = _steps_of(expected, "expected"), _steps_of(actual, "actual")
    chosen = None if names is None else [names] if isinstance(names, str) else list(names)
    compared = False
    for number, (want, have) in enumerate(zip(wanted, got), start=1):
        for name in {**want, **have} if chosen is None else chosen:
            compared = True
            for side, step in (("expected", want), ("actual", have)):
                if name not in step:
                    raise AssertionError(
                        f"At step {number}, the {side} run has no {name!r}, only {list(step)}. "
                        "Record it on both sides, or choose what to compare with names=."
                    )
            if found := difference(want[name], have[name], repr(name), rtol, atol):
                raise AssertionError(f"The runs first differ at step {number}: {found}")
    if len(wanted) != len(got):
        raise AssertionError(
            f"The runs first differ at step {min(len(wanted), len(got)) + 1}: the expected run "
            f"has {len(wanted)} steps, and the actual run has {len(got)}."
        )
    if not compared:
        raise AssertionError(
            "There is nothing to compare. Check that both runs took steps, and say what to "
            "record, as in RecordingHook('loss')."
        )


def _steps_of(run: object, side: str) -> list[Mapping[str, Any]]:
    steps = getattr(run, "steps", run)
    if isinstance(steps, (str, bytes, Mapping)) or not isinstance(steps, Iterable):
        raise TypeError(
            f"{side} must be a recording hook or callback, or a sequence with one entry for each "
            f"step, not a {type(run).__name__}."
        )
    return [step if isinstance(step, Mapping) else {"loss": step} for step in steps]


def difference(
    want: object, got: object, name: str, rtol: float, atol: float, *, equal_nan: bool = False
) -> str | None:
    """Says where two nested values first differ. One number matches a list of that number."""
    if isinstance(want, Mapping) and isinstance(got, Mapping):
        if want.keys() != got.keys():
            return f"{name} has the keys {list(got)}, expected {list(want)}."
        parts = [(want[key], got[key], f"{name}[{key!r}]") for key in want]
    elif isinstance(want, (list, tuple)) and isinstance(got, (list, tuple)):
        if len(want) != len(got):
            return f"{name} has {len(got)} items, expected {len(want)}."
        parts = [(a, b, f"{name}[{index}]") for index, (a, b) in enumerate(zip(want, got))]
    else:
        return _array_difference(np.asarray(want), np.asarray(got), name, rtol, atol, equal_nan)
    found = (difference(*part, rtol, atol, equal_nan=equal_nan) for part in parts)
    return next(filter(None, found), None)


def _array_difference(
    want: np.ndarray, got: np.ndarray, name: str, rtol: float, atol: float, equal_nan: bool
) -> str | None:
    if want.size == got.size == 1:
        want, got = want.reshape(()), got.reshape(())
    if want.shape != got.shape:
        return f"{name} has shape {got.shape}, expected {want.shape}."
    kinds = {want.dtype.kind, got.dtype.kind}
    if kinds & set("fcV") and not kinds & set("OSU"):  # NumPy gives bfloat16 the kind V
        wide = np.complex128 if "c" in kinds else np.float64
        same = np.isclose(got.astype(wide), want.astype(wide), rtol, atol, equal_nan)
    else:
        same = np.asarray(got.astype(object) == want.astype(object))
    if same.all():
        return None
    index = tuple(int(i) for i in np.argwhere(~same)[0])
    text = f"{name}{list(index) if index else ''} is {got[index]!s}, expected {want[index]!s}"
    return f"{text} ({np.sum(~same)} of {same.size} elements differ)." if index else f"{text}."
