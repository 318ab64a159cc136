"""Pickles of Keras objects, and the package that Keras's preprocessing came from."""

from compat._legacy.libraries.schema import Change
from compat._legacy.tables.schema import Module

_KERAS = "compat._legacy.keras"
_PARTS = ("image", "sequence", "text")

CHANGES = [Change("pickle", then=f"{_KERAS}.files.pickles:install")]

MODULES = {
    "keras_preprocessing": Module(names={x: f"{_KERAS}.preprocessing:{x}" for x in _PARTS}),
    **{f"keras_preprocessing.{x}": Module((f"{_KERAS}.preprocessing:{x}",)) for x in _PARTS},
}
