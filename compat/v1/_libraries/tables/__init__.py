"""What changes in each library, as plain data.

- `CHANGES`: rows for modules and classes that still exist.
- `MODULES`: old import paths. One that the installed version lacks is made from its row, and one
  that it has only gains the row's `names`.
- `SILENCED`: patterns of the deprecation warnings about what these rows keep working.

`gone` lists what is not put back.
"""

from compat.v1._libraries.tables import arrays, data, plots, python, science

__all__ = ["CHANGES", "MODULES", "SILENCED"]

_FILES = (arrays, data, plots, python, science)

CHANGES = [change for file in _FILES for change in file.CHANGES]
MODULES = {path: module for file in _FILES for path, module in file.MODULES.items()}
SILENCED = [pattern for file in _FILES for pattern in file.SILENCED]
