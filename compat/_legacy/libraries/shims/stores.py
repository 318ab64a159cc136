"""h5py 2 and PyYAML 5."""

import os
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


@property  # type: ignore[misc]
def value(self: Any) -> Any:
    """All of a dataset, with text as `str`."""
    import h5py

    is_text = h5py.check_vlen_dtype(self.dtype) is str
    return (self.asstr("utf-8") if is_text else self)[()]


def opening_to_write(
    today: Function, /, self: object, name: Any, mode: str | None = None, *args: Any, **kwargs: Any
) -> None:
    """Without a mode, a file was opened for writing if it could be, and created if absent."""
    if mode is None and isinstance(name, str | bytes | os.PathLike):
        try:
            today(self, name, "a", *args, **kwargs)
        except OSError:
            mode = "r"
        else:
            return
    today(self, name, mode or "r", *args, **kwargs)


def choosing_a_loader(today: Function, /, stream: object, Loader: type | None = None) -> Any:
    """The last default, which reads tuples and the like but calls no function of the file's."""
    import yaml

    return today(stream, Loader or yaml.FullLoader)
