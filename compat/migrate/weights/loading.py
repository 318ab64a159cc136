"""`load_weights`: works out every value first, and only then changes the model."""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from compat.migrate.weights import matching, recipes
from compat.migrate.weights.report import WeightReport
from compat.migrate.weights.source import Source, Unfit, join
from compat.migrate.weights.targets import Target, targets_in
from compat.runtime.logs import warn_once


def load_weights(
    model: Any,
    checkpoint: str | bytes | os.PathLike[str],
    mapping: Mapping[str, Any] | None = None,
    *,
    strict: bool = True,
    forget_bias: float | None = None,
    moving_averages: bool = False,
) -> WeightReport:
    """Sets a Keras 3 model's weights from those of an old model, by name.

    A layer takes the variables of the scope whose name ends in its own. Recurrent cells are
    converted to Keras's layout. If this raises, no weight has changed.

    Args:
        model: A Keras 3 model or layer that has been built.
        checkpoint: A model directory, a checkpoint's prefix or one of its files, a SavedModel, a
            frozen graph, or a Keras 2 `.h5` file.
        mapping: From the model's names to the checkpoint's, where they differ. A layer maps to a
            scope. A weight maps to a variable, to a list of variables to join along the first axis,
            or to a function that is given `read(name)` and returns the value. None skips either.
        strict: Whether a weight without a value is an error. Otherwise it is a warning.
        forget_bias: What the old LSTM cells were constructed with, which checkpoints do not record.
            By default 1, or 0 for cuDNN-compatible cells.
        moving_averages: Takes a variable's `ExponentialMovingAverage` where it has one.

    Returns:
        An account of every weight and variable. Variables that no weight took also get a warning.

    Raises:
        ValueError: A weight has no value and `strict` is set, or the mapping names no layer.
        FileNotFoundError: There is no checkpoint there.
        tf.errors.DataLossError: The checkpoint is damaged.
    """
    if not isinstance(mapping, Mapping | None):
        raise TypeError(f"mapping must be a dict from Keras names to old names, not {mapping!r}.")
    if not isinstance(forget_bias, numbers.Real | None):
        raise TypeError(f"forget_bias must be a number, not {forget_bias!r}.")
    targets = targets_in(model)
    routes = matching.Routes(mapping or {}, targets)
    plan = _Plan(Source(checkpoint, moving_averages), forget_bias)
    plan.fill(targets, routes)
    report = plan.report
    if report.missing and strict:
        raise ValueError(
            f"{report}\nNo weight was changed. Name each layer after its old scope, or pass "
            "mapping={'layer': 'old/scope'}. strict=False loads the weights that match."
        )
    for weight, value in plan.values:
        weight.assign(value)
    for target in targets:
        if isinstance(target.layer, keras.layers.Normalization):
            target.layer.finalize_state()  # it computes with a copy of its weights
    if not report.complete:
        warn_once(
            f"Loading {report.checkpoint} left these weights without a value: "
            f"{', '.join(report.missing) or 'none'}; and these variables unused: "
            f"{', '.join(report.unused) or 'none'}."
        )
    return report


class _Plan:
    """The value for each weight, and the report of how it was found."""

    def __init__(self, source: Source, forget_bias: float | None) -> None:
        self.source = source
        self.forget_bias = forget_bias
        self.report = WeightReport(source.prefix)
        self.values: list[tuple[Any, np.ndarray]] = []
        self._used: set[str] = set()

    def fill(self, targets: list[Target], routes: matching.Routes) -> None:
        by_scope: dict[Target, list[str]] = {}
        for target in targets:
            skipped = routes.route(target)[0] is None
            for weight in target.weights:
                given = routes.weights.get((target, weight))
                if given is not None:
                    self._take(target, weight, _as_recipe(given), "")
                elif skipped or (target, weight) in routes.weights:
                    self.report.skipped.append(join(target.name, weight))
                else:
                    by_scope.setdefault(target, []).append(weight)
        scopes = matching.match(list(by_scope), routes, self.source)
        for target, weights in by_scope.items():
            scope = scopes[target]
            if isinstance(scope, Unfit):
                self._miss(target, weights, f"{scope}{self._suggestion(target, scopes)}")
            else:
                self._take_scope(target, weights, scope)
        for name in self.source.besides(self._used):
            is_state = self.source.is_training_state(name)
            (self.report.training_state if is_state else self.report.unused).append(name)

    def _take_scope(self, target: Target, weights: list[str], scope: str) -> None:
        names = self.source.scopes[scope]
        forget_bias = self.forget_bias
        if forget_bias is None:
            forget_bias = 0.0 if "cudnn_compatible" in scope else 1.0
        try:
            found = recipes.recipes_for(target, names, forget_bias)
        except Unfit as reason:
            self._miss(target, weights, f"in {scope!r}, {reason}")
            return
        for weight in weights:
            if weight in found:
                self._take(target, weight, found[weight], scope)
                continue
            switch = recipes.SWITCHES.get(weight)
            way_out = f". If the old layer had none, use {switch}=False" if switch else ""
            self._miss(target, [weight], f"{scope!r} has no {weight}{way_out}")
        if not target.is_cell:
            return
        if not recipes.has_joint_kernel(target, names):
            if not isinstance(target.layer, keras.layers.SimpleRNNCell):
                self.report.notes.append(
                    f"{target.name}: tf.keras in TensorFlow 1 had the default "
                    "recurrent_activation clip(0.2 * x + 0.5, 0, 1)"
                )
        elif isinstance(target.layer, keras.layers.LSTMCell):
            self.report.notes.append(f"{target.name}: forget_bias is taken to be {forget_bias}")

    def _take(self, target: Target, weight: str, recipe: recipes.Recipe, scope: str) -> None:
        try:
            value, names = self._make(target.weights[weight], recipe, scope)
        except Unfit as reason:
            self._miss(target, [weight], str(reason))
            return
        self.values.append((target.weights[weight], value))
        stored = tuple(map(self.source.stored_name, names))
        self.report.loaded[join(target.name, weight)] = stored
        self._used.update(names, stored)

    def _make(self, weight: Any, recipe: recipes.Recipe, scope: str) -> tuple[Any, list[str]]:
        names: list[str] = []

        def read(name: str) -> np.ndarray:
            names.append(join(scope, name).removesuffix(":0"))
            return self.source.read(names[-1])

        value, shape = np.asarray(recipe(read)), tuple(weight.shape)
        # A bias of shape (1, n), or a 1x1 convolution that has become a dense layer.
        padded = value.ndim != len(shape) and value.squeeze().shape == _squeezed(shape)
        if value.shape != shape and not padded:
            origin = ", ".join(names) or "the mapping"
            raise Unfit(f"it has shape {shape}, but {origin} gives {value.shape}")
        return value.reshape(shape).astype(weight.dtype, copy=False), names

    def _miss(self, target: Target, weights: list[str], reason: str) -> None:
        self.report.missing.update({join(target.name, weight): reason for weight in weights})

    def _suggestion(self, target: Target, taken: Mapping[Target, Any]) -> str:
        """Names a few free scopes that have the right shapes."""
        fitting: list[str] = []
        for scope, names in self.source.scopes.items():
            if scope in taken.values() or not matching.holds_weights_for(target, names):
                continue
            if not target.is_cell:  # shapes decide, so a large checkpoint need not be read
                found = recipes.direct_names(target, names)
                shapes = {w: self.source.shapes[join(scope, n)] for w, n in found.items()}
                if shapes != {w: tuple(v.shape) for w, v in target.weights.items()}:
                    continue
            elif not self._converts(target, scope):
                continue
            fitting.append(repr(scope))
        return f" (the shapes fit {', '.join(fitting[:4])})" if fitting else ""

    def _converts(self, target: Target, scope: str) -> bool:
        try:
            found = recipes.recipes_for(target, self.source.scopes[scope], 0.0)
            self._make(target.weights["kernel"], found["kernel"], scope)
        except (Unfit, KeyError):
            return False
        return True


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _as_recipe(given: Any) -> recipes.Recipe:
    if callable(given):
        return given
    if isinstance(given, str):
        return lambda read: read(given)

    def stacked(read: recipes.Read) -> np.ndarray:
        parts = [np.atleast_1d(read(name)) for name in given]
        if len({part.shape[1:] for part in parts}) > 1:
            raise Unfit(f"shapes {[part.shape for part in parts]} do not join on the first axis")
        return np.concatenate(parts)

    return stacked
