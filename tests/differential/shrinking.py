"""Takes from a failing program whatever its failure does not need."""

import dataclasses

from tests.differential.generator import Layer

_LAYERS = ("mapped", "layers", "vectors")


def shrink(program, fails):
    """Returns a program for which `fails` is true, and for no program one step simpler."""
    while simpler := next(filter(fails, _simpler(program)), None):
        program = simpler
    return program


def _simpler(program):
    for field in dataclasses.fields(program):
        if field.default not in (dataclasses.MISSING, getattr(program, field.name)):
            yield dataclasses.replace(program, **{field.name: field.default})
    for name in _LAYERS:
        for layers in _fewer(getattr(program, name)):
            yield dataclasses.replace(program, **{name: layers})
    for axis, size in enumerate(program.shape):
        if size > 1:
            shape = (*program.shape[:axis], size // 2, *program.shape[axis + 1 :])
            yield dataclasses.replace(program, shape=shape)


def _fewer(layers):
    for index, layer in enumerate(layers):
        before, after = layers[:index], layers[index + 1 :]
        yield before + after
        if layer.body:
            yield before + layer.body + after
            for body in _fewer(layer.body):
                yield (*before, Layer(layer.text, body), *after)
