"""Lets one entry of a docstring describe several arguments, as in `save_secs, save_steps: ...`."""

import re
from typing import Any

import griffe

_SHARED = re.compile(r"^    (\w+(?:, \w+)+):(.*(?:\n        .*)*)", re.MULTILINE)


class SharedEntries(griffe.Extension):
    """Repeats such an entry for each name, since Griffe reads one name to an entry."""

    def on_instance(self, *, obj: griffe.Object, **kwargs: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _SHARED.sub(_repeated, obj.docstring.value)


def _repeated(entry: re.Match[str]) -> str:
    names, text = entry[1].split(", "), entry[2]
    listed = "" if text.split()[0] == "As" else f" ({', '.join(f'`{name}`' for name in names)})"
    return "\n".join(f"    {name}:{listed}{text}" for name in names)
