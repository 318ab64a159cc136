"""Reads a notebook's code cells, and replaces their source without touching any other byte."""

import json
import re
from collections.abc import Mapping
from typing import Any

from compat.migrate.parsing import Unreadable, split_lines

_NO_NOTEBOOK = "It is JSON, but not a Jupyter notebook."


def code_cells(text: str) -> dict[int, str]:
    """Returns each code cell's source by the cell's number. Other languages have none."""
    notebook, key, cells = _load(text)
    try:
        metadata = notebook.get("metadata") or {}
        language = (metadata.get("kernelspec") or {}).get("language") or "python"
        if not language.lower().startswith("python"):
            return {}
        return {
            number: "".join(cell.get(key) or "")
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        }
    except (AttributeError, KeyError, TypeError):
        raise Unreadable(_NO_NOTEBOOK) from None


def with_cells(text: str, sources: Mapping[int, str]) -> str:
    """Returns the notebook with these cells' source replaced, laid out as it was."""
    _, key, cells = _load(text)
    places = re.finditer(rf'"{key}"\s*:\s*', text)
    decode, escape = json.JSONDecoder().raw_decode, text.isascii() and "\\u" in text
    pieces, done = [], 0
    for number, cell in enumerate(cells, 1):
        if key not in cell:
            continue
        # Metadata and outputs may have a key of the same name, with another value.
        start = next(p.end() for p in places if decode(text, p.end())[0] == cell[key])
        if number in sources:
            end = decode(text, start)[1]
            pieces += [text[done:start], _like(text[start:end], sources[number], escape)]
            done = end
    return "".join([*pieces, text[done:]])


def _load(text: str) -> tuple[Any, str, list[Any]]:
    try:
        notebook = json.loads(text)
        if "worksheets" in notebook:  # Format 3.
            return notebook, "input", [c for page in notebook["worksheets"] for c in page["cells"]]
        return notebook, "source", list(notebook["cells"])
    except json.JSONDecodeError as error:
        message = f"A notebook must be JSON: {error.msg}. Save it again from Jupyter."
        raise Unreadable(message, error.lineno) from None
    except RecursionError:
        raise Unreadable("It is nested more deeply than Python's JSON parser allows.") from None
    except (KeyError, TypeError, ValueError):
        raise Unreadable(_NO_NOTEBOOK) from None


def _like(old: str, source: str, escape: bool) -> str:
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=escape)
    opening, closing = old[1 : old.index('"')], old[old.rindex('"') + 1 :]
    lines = (json.dumps(line, ensure_ascii=escape) for line in split_lines(source))
    return f"[{opening}{(',' + (opening or ' ')).join(lines)}{closing}"
