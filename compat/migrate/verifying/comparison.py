"""Finds the first place where two traces part."""

import collections
import itertools
from dataclasses import dataclass, field

import numpy as np

from compat.migrate.verifying.traces import Event, Trace

_EVENTS = {
    "metrics": "an evaluation",
    "prediction": "a prediction",
    "run": "a session run",
    "step": "a training step",
    "variables": "the end of training",
}
_ROLES = {
    "hook": "hook's value",
    "metrics": "metric",
    "prediction": "prediction",
    "variables": "final variable",
}


@dataclass(frozen=True)
class Tolerance:
    """Two floats agree within `absolute`, plus `relative` times their tensor's largest value."""

    relative: float = 1e-4
    absolute: float = 1e-6


@dataclass(frozen=True)
class Difference:
    """What differs first, and what each side had.

    Attributes:
        position: How many events agreed before it.
        step: The training step in which, or else after which, it arose; from 1.
        slight: Whether ten times the tolerance would have let it pass.
        variable: The variable with whose update the value races on the reference, if any.
    """

    position: int
    step: int
    subject: str
    reference: str
    here: str
    slight: bool = False
    variable: str | None = None


@dataclass
class Comparison:
    """Counts of the events and values that agreed, up to the first `difference`.

    A value that races with an update does not end the comparison. `race` is the first of those to
    differ, and `fetched_race` the first that the program itself asked for.
    """

    difference: Difference | None = None
    race: Difference | None = None
    fetched_race: Difference | None = None
    events: collections.Counter[str] = field(default_factory=collections.Counter)
    values: collections.Counter[str] = field(default_factory=collections.Counter)
    unpaired: set[str] = field(default_factory=set)


def compare(reference: Trace, here: Trace, tolerance: Tolerance) -> Comparison:
    found = Comparison()
    both = itertools.zip_longest(reference.events(), here.events())
    for position, (theirs, ours) in enumerate(both):
        kind = (theirs or ours)["kind"]
        # Hooks are called ahead of the recorder, so within the step that it is about to count.
        within = kind == "step" or (theirs or ours).get("what", "").endswith("_run")
        step = found.events["step"] + within
        if _described(theirs) != _described(ours):
            events = _described(theirs), _described(ours)
            found.difference = Difference(position, step, "the order of events", *events)
            return found
        for their_entry, our_entry in _paired(theirs, ours, found.unpaired):
            sides = _mismatch(reference, their_entry, here, our_entry, tolerance)
            if sides:
                name = (their_entry or our_entry)["name"]
                is_loss = name == "loss" and kind == "step"
                subject = "the loss" if is_loss else f"the {_ROLES.get(kind, 'tensor')} {name}"
                subject += f" in {theirs['what']}" if kind == "hook" else ""
                variable = theirs.get("races", {}).get(name)
                difference = Difference(position, step, subject, *sides, variable)
                if variable is None or _form(their_entry) != _form(our_entry):
                    found.difference = difference
                    return found
                found.race = found.race or difference
                if not (is_loss and theirs.get("loss_is_added")):
                    found.fetched_race = found.fetched_race or difference
            else:
                found.values[kind] += 1
        found.events[kind] += 1
    return found


def _described(event: Event | None) -> str:
    if event is None:
        return "the end of the program"
    return f"a call of {event['what']}" if event["kind"] == "hook" else _EVENTS[event["kind"]]


def _paired(theirs: Event, ours: Event, unpaired: set[str]) -> list[tuple[Event, Event]]:
    """Pairs fetches by position, as op names vary between versions, and the rest by name."""
    if theirs["kind"] in ("hook", "run", "step"):
        return list(itertools.zip_longest(theirs["values"], ours["values"], fillvalue={}))
    left, right = ({entry["name"]: entry for entry in e["values"]} for e in (theirs, ours))
    if theirs["kind"] != "variables":
        return [(left.get(name, {}), right.get(name, {})) for name in {**left, **right}]
    unpaired.update(left.keys() ^ right.keys())
    return [(left[name], right[name]) for name in left if name in right]


def _mismatch(
    reference: Trace, theirs: Event, here: Trace, ours: Event, tolerance: Tolerance
) -> tuple[str, str, bool] | None:
    if not theirs or not ours or _form(theirs) != _form(ours):
        return _form(theirs), _form(ours), False
    want, got = reference.array(theirs), here.array(ours)
    slight = False
    if want.dtype.kind in "fc":
        want, got = (side.astype(np.result_type(side, np.float64)) for side in (want, got))
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        allowed = tolerance.absolute + tolerance.relative * scale
        with np.errstate(invalid="ignore"):
            gap = np.nan_to_num(np.abs(want - got), nan=np.inf, posinf=np.inf)
        gap[(want == got) | (np.isnan(want) & np.isnan(got))] = 0
        wrong, slight = gap > allowed, bool(gap.max(initial=0) <= 10 * allowed)
    else:
        gap = wrong = want != got
    if not wrong.any():
        return None
    worst = int(np.argmax(gap))
    place = ""
    if want.size > 1:
        index = [int(i) for i in np.unravel_index(worst, theirs["shape"])]
        place = " in a sample of its elements" if theirs.get("sampled") else f" at {index}"
    count = f" ({int(wrong.sum()):,} of {want.size:,} differ)" * (want.size > 1)
    return f"{_shown(want[worst])}{place}", f"{_shown(got[worst])}{count}", slight


def _form(entry: Event) -> str:
    if not entry:
        return "no such value"
    kind = "t" if "text" in entry else np.dtype(entry["dtype"]).kind
    names = {"b": "boolean", "c": "complex", "f": "float", "t": "text"}
    return f"{names.get(kind, 'integer')} of shape {entry['shape']}"


def _shown(value: object) -> str:
    if isinstance(value, str):
        return repr(value[:200].encode("latin-1", "replace").decode("utf-8", "replace"))
    return f"{value:.7g}" if isinstance(value, float) else str(value)
