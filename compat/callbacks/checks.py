"""Checks of arguments."""

from __future__ import annotations

import numbers
from typing import TypeVar

T = TypeVar("T")


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, but is {value!r}.")
    return int(value)


def one_of(name: str, value: T, choices: tuple[object, ...]) -> T:
    if value not in choices:
        raise ValueError(f"{name} must be one of {choices}, but is {value!r}.")
    return value
