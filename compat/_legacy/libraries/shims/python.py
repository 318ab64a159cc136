"""Small functions of the standard library, as they were in Python 3.7."""

import html
import numbers
import platform
from collections.abc import Callable, MutableSequence, Sequence, Set
from typing import Any

Function = Callable[..., Any]


def sample(today: Function, /, population: Any, *args: Any, **kwargs: Any) -> list[Any]:
    if isinstance(population, Set) and not isinstance(population, Sequence):
        population = tuple(population)
    return today(population, *args, **kwargs)


def seed(today: Function, /, a: Any = None, version: int = 2) -> None:
    """Any other seed, such as a NumPy integer or the time of day, counted by its hash."""
    if not isinstance(a, int | float | str | bytes | bytearray | None):
        a = hash(a) % 2**64
    today(a, version)


def shuffle(
    today: Function, /, x: MutableSequence[Any], random: Callable[[], float] | None = None
) -> None:
    if random is None:
        today(x)
        return
    for unplaced in range(len(x), 1, -1):
        chosen = int(random() * unplaced)
        x[unplaced - 1], x[chosen] = x[chosen], x[unplaced - 1]


def taking_whole_floats(today: Function, /, *args: Any, **kwargs: Any) -> Any:
    return today(*map(_as_integer, args), **{key: _as_integer(v) for key, v in kwargs.items()})


def _as_integer(value: Any) -> Any:
    is_whole = type(value) is not int and isinstance(value, numbers.Real) and value % 1 == 0
    return int(value) if is_whole else value


def ignoring_encoding(
    today: Function, /, *args: Any, encoding: object = None, **kwargs: Any
) -> Any:
    """No Python 3 ever used it."""
    return today(*args, **kwargs)


def escape(s: str, quote: bool = False) -> str:
    text = html.escape(s, quote=False)
    return text.replace('"', "&quot;") if quote else text


def linux_distribution() -> tuple[str, ...]:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    return tuple(release.get(key, "") for key in ("NAME", "VERSION_ID", "VERSION_CODENAME"))


def strtobool(val: str) -> int:
    for truth, words in enumerate(("0 f false n no off", "1 on t true y yes")):
        if val.lower() in words.split():
            return truth
    raise ValueError(f"invalid truth value {val!r}")
