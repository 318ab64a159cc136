"""Reads what the tracer wrote."""

import collections
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Event = dict[str, Any]

_COMPARED = ("hook", "metrics", "prediction", "run", "step", "variables")


@dataclass(frozen=True)
class Trace:
    """One side's recording, which is read as it is needed, and how the program ended.

    Attributes:
        failure: How it failed, if it did.
        output: The end of what it printed.
    """

    folder: Path
    failure: str = ""
    output: str = ""

    def events(self, *kinds: str) -> Iterator[Event]:
        """Yields the events of these kinds, or those that are compared."""
        path = self.folder / "events.jsonl"
        if path.exists():
            with open(path, encoding="ascii") as file:
                whole = (json.loads(line) for line in file if line.endswith("\n"))
                yield from (event for event in whole if event["kind"] in (kinds or _COMPARED))

    def names(self, kind: str) -> list[str]:
        return list(dict.fromkeys(name for event in self.events(kind) for name in event["names"]))

    def array(self, entry: Event) -> np.ndarray:
        """Returns a value's recorded elements, flat."""
        if "text" in entry:
            return np.array(entry["text"], dtype=object)
        path = self.folder / "arrays.bin"
        return np.fromfile(path, entry["dtype"], entry["count"], offset=entry["offset"])

    def losses(self) -> list[tuple[int, float]]:
        """Returns the loss by step; for want of one, the scalar that is most like a loss."""
        series: dict[tuple[bool, str], list[tuple[int, Event]]] = collections.defaultdict(list)
        step = 0
        for event in self.events("step", "run"):
            step += event["kind"] == "step"
            for index, entry in enumerate(event["values"]):
                if entry.get("count") == 1 and "f" in entry["dtype"]:
                    series[event["has_loss"] and not index, entry["name"]].append((step, entry))

        def likeness(key: tuple[bool, str]) -> tuple[bool, bool, int]:
            return key[0], "loss" in key[1].lower() or "cost" in key[1].lower(), len(series[key])

        best = series[max(series, key=likeness)] if series else []
        return [(step, float(self.array(entry)[0])) for step, entry in best]
