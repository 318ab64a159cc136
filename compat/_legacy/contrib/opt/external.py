"""Minimises a graph's loss with an optimizer that lives outside TensorFlow, such as SciPy's."""

import abc
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from compat._legacy.contrib.opt.base import v1
from compat._types import Feeds
from compat.runtime import Session

Function = Callable[..., Any]


class ExternalOptimizerInterface(abc.ABC):
    """Shows a loss and its constraints to `_minimize` as functions of one flat NumPy vector.

    Each of `equalities` is held at zero, and each of `inequalities` at zero or above.
    `var_to_bounds` gives a variable `(low, high)`, each a number or an array.
    """

    def __init__(
        self,
        loss: tf.Tensor,
        var_list: list[tf.Variable] | None = None,
        equalities: Sequence[tf.Tensor] | None = None,
        inequalities: Sequence[tf.Tensor] | None = None,
        var_to_bounds: Mapping[Any, Any] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self.optimizer_kwargs = optimizer_kwargs
        self._loss = loss
        self._vars = list(v1.trainable_variables() if var_list is None else var_list)
        if not self._vars:
            raise ValueError("There are no variables to optimize. Pass some as var_list.")
        self._equalities = list(equalities or ())
        self._inequalities = list(inequalities or ())

        self._shapes = [var.shape.as_list() for var in self._vars]
        edges = itertools.accumulate(map(math.prod, self._shapes), initial=0)
        self._packing_slices = list(itertools.starmap(slice, itertools.pairwise(edges)))
        self._packed_bounds = None if var_to_bounds is None else self._bounds(var_to_bounds)
        self._packed_var = self._pack(self._vars)
        self._packed_loss_grad = self._gradient(loss)
        self._packed_equality_grads = list(map(self._gradient, self._equalities))
        self._packed_inequality_grads = list(map(self._gradient, self._inequalities))
        self._update_placeholders = [v1.placeholder(var.dtype.base_dtype) for var in self._vars]
        self._var_updates = list(map(v1.assign, self._vars, self._update_placeholders))

    @staticmethod
    def _pack(tensors: Sequence[Any]) -> tf.Tensor:
        return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)

    def _unpack(self, vector: np.ndarray) -> list[np.ndarray]:
        return [vector[at].reshape(shape) for at, shape in zip(self._packing_slices, self._shapes)]

    def _gradient(self, scalar: tf.Tensor) -> tf.Tensor:
        found = zip(tf.gradients(scalar, self._vars), self._vars)
        return self._pack([tf.zeros_like(var) if grad is None else grad for grad, var in found])

    def _bounds(self, var_to_bounds: Mapping[Any, Any]) -> list[tuple[float, float]]:
        pairs: list[tuple[float, float]] = []
        for var, shape in zip(self._vars, self._shapes):
            ends = var_to_bounds.get(var, (-np.inf, np.inf))
            pairs += zip(*(np.broadcast_to(end, shape).flat for end in ends))
        return pairs

    def _make_eval_func(
        self,
        tensors: tf.Tensor | list[tf.Tensor],
        session: Session,
        feed_dict: Feeds,
        fetches: Sequence[Any],
        callback: Function | None = None,
    ) -> Function:
        wanted = tensors if isinstance(tensors, list) else [tensors]

        def evaluate(vector: np.ndarray) -> list[np.ndarray]:
            # A resource variable cannot be fed, so the trial point is stored in the variables.
            self._store(session, vector)
            values, extra = session.run([wanted, list(fetches)], feed_dict)
            if callback is not None:
                callback(*extra)
            return values

        return evaluate

    def _store(self, session: Session, vector: np.ndarray, **run_kwargs: Any) -> None:
        feeds = dict(zip(self._update_placeholders, self._unpack(vector)))
        session.run(self._var_updates, feeds, **run_kwargs)

    def minimize(
        self,
        session: Session | None = None,
        feed_dict: Feeds | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Function | None = None,
        loss_callback: Function | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Runs the whole optimization, and leaves its result in the variables.

        `loss_callback` gets the values of `fetches` at each evaluation of the loss, and
        `step_callback` the flat vector at each step. After an error the variables are unchanged.
        """
        session = session or v1.get_default_session()
        if session is None:
            raise ValueError("There is no default session. Pass one as session.")
        feeds = feed_dict or {}

        def functions(tensors: list[tf.Tensor]) -> list[Function]:
            return [self._make_eval_func(tensor, session, feeds, []) for tensor in tensors]

        result = start = session.run(self._packed_var)
        try:
            result = self._minimize(
                initial_val=start.copy(),
                loss_grad_func=self._make_eval_func(
                    [self._loss, self._packed_loss_grad],
                    session,
                    feeds,
                    fetches or [],
                    loss_callback,
                ),
                equality_funcs=functions(self._equalities),
                equality_grad_funcs=functions(self._packed_equality_grads),
                inequality_funcs=functions(self._inequalities),
                inequality_grad_funcs=functions(self._packed_inequality_grads),
                packed_bounds=self._packed_bounds,
                step_callback=step_callback or (lambda vector: None),
                optimizer_kwargs=self.optimizer_kwargs,
            )
        finally:
            self._store(session, result, **run_kwargs)

    @abc.abstractmethod
    def _minimize(
        self,
        initial_val: np.ndarray,
        loss_grad_func: Function,
        equality_funcs: list[Function],
        equality_grad_funcs: list[Function],
        inequality_funcs: list[Function],
        inequality_grad_funcs: list[Function],
        packed_bounds: list[tuple[float, float]] | None,
        step_callback: Function,
        optimizer_kwargs: dict[str, Any],
    ) -> np.ndarray:
        """Returns the best vector. Each function takes a vector and returns a list of values."""


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Uses `scipy.optimize.minimize`, which gets the extra keywords. The default is L-BFGS-B."""

    _DEFAULT_METHOD = "L-BFGS-B"

    def _minimize(
        self,
        initial_val: np.ndarray,
        loss_grad_func: Function,
        equality_funcs: list[Function],
        equality_grad_funcs: list[Function],
        inequality_funcs: list[Function],
        inequality_grad_funcs: list[Function],
        packed_bounds: list[tuple[float, float]] | None,
        step_callback: Function,
        optimizer_kwargs: dict[str, Any],
    ) -> np.ndarray:
        try:
            from scipy import optimize
        except ImportError as error:
            raise ImportError("ScipyOptimizerInterface needs SciPy: pip install scipy") from error

        for keyword, ours in _RESERVED.items():
            if keyword in optimizer_kwargs:
                raise ValueError(f"{keyword} cannot be passed on to SciPy. Use {ours}.")

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = loss_grad_func(vector)
            return np.asarray(loss).item(), gradient.astype(np.float64)

        constraints = [
            {"type": kind, "fun": _in_float64(value), "jac": _in_float64(gradient)}
            for kind, values, gradients in (
                ("eq", equality_funcs, equality_grad_funcs),
                ("ineq", inequality_funcs, inequality_grad_funcs),
            )
            for value, gradient in zip(values, gradients)
        ]
        result = optimize.minimize(
            objective,
            initial_val.astype(np.float64),
            jac=True,
            bounds=packed_bounds,
            constraints=constraints,
            callback=step_callback,
            **{"method": self._DEFAULT_METHOD, **optimizer_kwargs},
        )
        v1.logging.info("SciPy stopped at a loss of %s: %s", result.fun, result.message)
        return result.x


_RESERVED = {
    "bounds": "var_to_bounds",
    "callback": "minimize(step_callback=...)",
    "constraints": "equalities and inequalities",
    "jac": "the gradient that TensorFlow computes",
}


def _in_float64(function: Function) -> Function:
    return lambda vector: np.asarray(function(vector)[0], np.float64)
