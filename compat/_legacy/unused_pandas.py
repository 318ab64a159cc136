"""Spares Keras 2 the import of pandas, which takes as long as the rest of `tf.layers`.

Keras only asks whether some data is a `Series` or a `DataFrame`. None can be until the program has
imported pandas itself.
"""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

_ASKER = "tf_keras.src.engine.data_adapter"
_spared = False


def spare() -> None:
    global _spared
    _spared = True


def stand_in(importer: Mapping[str, Any]) -> ModuleType | None:
    """What `import pandas` gives the module with these globals, if not the real one."""
    return _Pandas("pandas") if _spared and importer.get("__name__") == _ASKER else None


class _NoData:
    pass


class _Pandas(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # such as `inspect` asks every module for
            raise AttributeError(name)
        if name in ("Series", "DataFrame"):
            return getattr(sys.modules.get("pandas"), name, _NoData)
        import pandas

        return getattr(pandas, name)
