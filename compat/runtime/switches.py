"""Which speed-ups are on. No result may depend on any of them.

The setting is an environment variable, so that it reaches child processes and plain imports:
`TF_COMPAT_DISABLE=all`, or some of `NAMES` with commas between them. A session reads it when it
opens.
"""

from __future__ import annotations

import functools
import os
from typing import Literal, get_args

VARIABLE = "TF_COMPAT_DISABLE"

Name = Literal[
    "background_saves",
    "batch_sizes",
    "branches",
    "bursts",
    "inline",
    "large_constants",
    "odd_convolutions",
    "onednn",
    "op_building",
    "pipelines",
    "prefetch",
    "quick_setup",
    "references",
    "registry",
    "replay",
    "round_widths",
    "shared_feeds",
    "shared_weights",
    "sleeping_hooks",
    "sparse_adam",
    "sparse_updates",
    "traces",
    "transposed_weights",
    "unused_pandas",
]
NAMES: tuple[Name, ...] = get_args(Name)

# A speed-up that cannot work without another goes off with it.
_NEEDS: dict[Name, Name] = {"inline": "replay", "branches": "inline", "bursts": "sleeping_hooks"}


def is_on(name: Name) -> bool:
    """Whether a speed-up may act.

    Raises:
        ValueError: The variable holds a name that is not a speed-up's.
    """
    return _parse(os.environ.get(VARIABLE, ""))[name]


@functools.lru_cache(maxsize=8)
def _parse(setting: str) -> dict[Name, bool]:
    off = set(setting.lower().replace(",", " ").split())
    if unknown := sorted(off - {"all", *NAMES}):
        raise ValueError(
            f"{VARIABLE}={setting!r} names no speed-up in {', '.join(map(repr, unknown))}. Give "
            f"'all', or some of these with commas between them: {', '.join(NAMES)}."
        )

    def is_allowed(name: Name) -> bool:
        return off.isdisjoint({"all", name}) and (name not in _NEEDS or is_allowed(_NEEDS[name]))

    return {name: is_allowed(name) for name in NAMES}
