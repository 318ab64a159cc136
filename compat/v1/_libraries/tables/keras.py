"""Pickles of Keras objects, and the package that Keras's preprocessing came from."""

from compat.v1._libraries.schema import Change
from compat.v1._tables.schema import Module

_KERAS = "compat.v1._keras"
_PARTS = ("image", "sequence", "text")

CHANGES = [Change("pickle", then=f"{_KERAS}.files.pickles:install")]

MODULES = {
    "keras_preprocessing": Module(names={x: f"{_KERAS}.preprocessing:{x}" for x in _PARTS}),
    **{f"keras_preprocessing.{x}": Module((f"{_KERAS}.preprocessing:{x}",)) for x in _PARTS},
}
