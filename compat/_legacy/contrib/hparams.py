"""`tf.contrib.training.HParams`: typed hyperparameters that a string can override."""

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

_ASSIGNMENT = re.compile(
    r"\s*(?P<name>[A-Za-z][\w.]*)(?:\[\s*(?P<index>\d+)\s*\])?\s*=\s*"
    r"(?:\[(?P<items>[^\]]*)\]|(?P<single>[^,\[]*))(?:,|$)"
)
_BOOLEANS = {"true": True, "True": True, "false": False, "False": False}


class HParams:
    """Holds hyperparameters as attributes. Each keeps the type of its first value."""

    _HAS_DYNAMIC_ATTRIBUTES = True

    def __init__(
        self, hparam_def: object = None, model_structure: object = None, **kwargs: Any
    ) -> None:
        if hparam_def is not None:
            raise NotImplementedError(
                "tf-compat cannot read hparam_def. Pass the values as keywords, or use parse_json."
            )
        # Subclasses in the wild read this attribute: name to (type, whether it is a list).
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(
                f"Hyperparameter name is reserved: {name}. Use set_hparam to change it."
            )
        many = isinstance(value, list | tuple)
        if many and not value:
            raise ValueError(f"Multi-valued hyperparameters cannot be empty: {name}")
        self._hparam_types[name] = (type(value[0] if many else value), many)
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        kind, many = self._hparam_types[name]
        if many != isinstance(value, list):
            wanted = "a list" if many else "a single value"
            raise ValueError(f"Hyperparameter {name!r} takes {wanted}, but got {value!r}.")
        cast = [_cast(name, kind, item) for item in value] if many else _cast(name, kind, value)
        setattr(self, name, cast)

    def del_hparam(self, name: str) -> None:
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def parse(self, values: str) -> "HParams":
        """Overrides from text such as `rate=0.1,units=[8,4]`, and returns this object."""
        found = parse_values(values, {name: kind for name, (kind, _) in self._hparam_types.items()})
        for name, value in found.items():
            if isinstance(value, dict):
                raise ValueError(f"Give the whole list for {name!r}, as in {name}=[1,2].")
        return self.override_from_dict(found)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> "HParams":
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse_json(self, values_json: str) -> "HParams":
        return self.override_from_dict(json.loads(values_json))

    def to_json(
        self,
        indent: int | str | None = None,
        separators: tuple[str, str] | None = None,
        sort_keys: bool = False,
    ) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self else default

    def set_model_structure(self, model_structure: object) -> None:
        self._model_structure = model_structure

    def get_model_structure(self) -> object:
        return self._model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"


def parse_values(
    values: str, type_map: Mapping[str, type], ignore_unknown: bool = False
) -> dict[str, Any]:
    """Reads `a=1,b=[2,3],c[4]=5` as `{"a": 1, "b": [2, 3], "c": {4: 5}}`."""
    found: dict[str, Any] = {}
    position = 0
    while values[position:].strip():
        match = _ASSIGNMENT.match(values, position)
        if match is None or None not in (match["index"], match["items"]):
            raise ValueError(f"Malformed hyperparameter value: {values[position:]}")
        position = match.end()
        name = match["name"]
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(
                f"Unknown hyperparameter type for {name}. The known ones are {sorted(type_map)}."
            )
        kind, place, key = type_map[name], found, name
        if match["index"] is not None:
            place, key = found.setdefault(name, {}), int(match["index"])
        if not isinstance(place, dict) or key in place:
            raise ValueError(f"Multiple assignments to variable {name!r} in {values}")
        if match["items"] is None:
            place[key] = _read(name, kind, match["single"])
        else:
            place[key] = [_read(name, kind, t) for t in re.findall(r"[^ ,]+", match["items"])]
    return found


def _read(name: str, kind: type, text: str) -> object:
    try:
        if kind is bool:
            return _BOOLEANS[text] if text in _BOOLEANS else bool(int(text))
        return kind(text)
    except (TypeError, ValueError):
        raise ValueError(
            f"Could not parse hparam {name!r} of type {kind.__name__!r} with value {text!r}."
        ) from None


def _cast(name: str, kind: type, value: Any) -> Any:
    if kind is type(None):
        return value
    fits = True
    if issubclass(kind, str | bytes):
        fits = isinstance(value, str | bytes)
    elif (kind is bool) != isinstance(value, bool):
        fits = False
    elif issubclass(kind, numbers.Integral):
        fits = isinstance(value, numbers.Integral)
    elif issubclass(kind, numbers.Number):
        fits = isinstance(value, numbers.Number)
    if not fits:
        raise ValueError(f"Could not cast hparam {name!r} of type {kind} from value {value!r}.")
    return kind(value) if issubclass(kind, numbers.Number) else value  # type: ignore[call-arg]
