"""When two outcomes of a program count as the same."""

import numpy as np

# Relative to an array's largest finite number: a small element may be what large ones left over.
RELATIVE = 1e-3
ABSOLUTE = 1e-4


def difference(want, got):
    """Describes the first thing in which the outcomes differ, or returns None."""
    for (label, wanted), (_, given) in zip(want["records"], got["records"]):
        if found := _between(wanted, given):
            return f"{label}{found}"
    if want.get("error") != got.get("error") or len(want["records"]) != len(got["records"]):
        return f"expected {_ending(want)}, got {_ending(got)}"
    return None


def _ending(outcome):
    ending = f"{outcome['error']} ({outcome['message']})" if "error" in outcome else "the end"
    return f"{ending} after {len(outcome['records'])} records"


def _between(want, got):
    if want["kind"] != got["kind"]:
        return f": expected {want['kind']}, got {got['kind']}"
    if "items" in want:
        keys = [[key for key, _ in value["items"]] for value in (want, got)]
        if keys[0] != keys[1]:
            return f": expected the items {keys[0]}, got {keys[1]}"
        pairs = zip(want["items"], got["items"])
        return next((f"[{k!r}]{d}" for (k, a), (_, b) in pairs if (d := _between(a, b))), None)
    wanted, given = np.array(want["values"]), np.array(got["values"])
    if wanted.dtype.kind == "f":
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        same = np.isclose(given, wanted, rtol=0, atol=ABSOLUTE + RELATIVE * scale, equal_nan=True)
    else:
        same = wanted == given
    if same.all():
        return None
    first = same.argmin()
    return (
        f": {(~same).sum()} of {same.size} differ; "
        f"at {first} expected {wanted[first]}, got {given[first]}"
    )
