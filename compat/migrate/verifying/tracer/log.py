"""Writes a trace: a line of JSON for each event, and the arrays' bytes in a second file."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

SAMPLE_SIZE = 10_000


class Log:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._process = os.getpid()
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        # Unbuffered, so that a crash loses nothing and a forked child repeats nothing.
        self._events = os.open(os.path.join(folder, "events.jsonl"), flags)
        self._arrays = os.path.join(folder, "arrays.bin")
        self._size = 0

    @property
    def listening(self) -> bool:
        """Other threads and processes take their turns in no fixed order, so are left out."""
        return (
            os.getpid() == self._process and threading.current_thread() is threading.main_thread()
        )

    def write(self, kind: str, values: Iterable[tuple[str, Any]] = (), **facts: Any) -> None:
        if self.listening:
            stored = [self._store(name, value, kind == "variables") for name, value in values]
            event = dict(facts, kind=kind, values=stored)
            os.write(self._events, json.dumps(event).encode("ascii") + b"\n")

    def _store(self, name: str, value: object, whole: bool) -> dict[str, Any]:
        array = np.asarray(value)
        entry: dict[str, Any] = {"name": name, "shape": array.shape}
        flat = array.reshape(-1)
        if flat.size > SAMPLE_SIZE and not whole:
            entry["sampled"] = True
            flat = flat[np.linspace(0, flat.size - 1, SAMPLE_SIZE).astype(np.int64)]
        if "bfloat" in array.dtype.name:
            flat = flat.astype(np.float32)
        if flat.dtype.kind not in "biufc":
            items = flat.tolist()
            entry["text"] = [x.decode("latin-1") if isinstance(x, bytes) else str(x) for x in items]
            return entry
        entry.update(dtype=flat.dtype.str, offset=self._size, count=flat.size)
        with open(self._arrays, "ab") as file:
            self._size += file.write(flat.tobytes())
        return entry


def named(value: object, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the leaves of a nested value with their paths, in an order that both sides share."""
    if isinstance(value, Mapping):
        for key in sorted(value, key=str):
            yield from named(value[key], f"{name}/{key}" if name else str(key))
    elif isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            yield from named(item, f"{name}[{index}]")
    elif value is not None:
        yield name or "value", value
