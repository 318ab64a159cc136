"""Multivariate normal distributions."""

import math
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.distributions.base import Shaped, core, zeros_broadcast
from compat._types import IntLike, TensorLike


class _Normal(Shaped):
    """`loc + scale @ z` for a standard normal `z`, where `scale` is a linear operator."""

    def __init__(
        self, loc: TensorLike | None, scale: tf.linalg.LinearOperator, given: dict[str, Any]
    ) -> None:
        self.scale = scale
        self.loc = None if loc is None else tf.convert_to_tensor(loc, scale.dtype)
        like = zeros_broadcast(scale.diag_part(), *([] if loc is None else [self.loc]))
        super().__init__(like, 1, given, smooth=True)

    def _mean(self) -> tf.Tensor:
        return self._spread(0 if self.loc is None else self.loc)

    _mode = _mean

    def _standardised(self, x: tf.Tensor) -> tf.Tensor:
        return self.scale.solvevec(x - self._mean())

    def _log_normaliser(self) -> tf.Tensor:
        logs = tf.math.log(tf.abs(self._spread(self.scale.diag_part())))
        return tf.reduce_sum(logs + math.log(2 * math.pi) / 2, -1)

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        noise = tf.random.normal(self._shape_of(n), dtype=self.dtype, seed=seed)
        return self._mean() + self.scale.matvec(noise)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(tf.square(self._standardised(x)), -1) / 2 - self._log_normaliser()

    def _entropy(self) -> tf.Tensor:
        return self._log_normaliser() + tf.cast(self.event_shape_tensor()[0], self.dtype) / 2

    def _covariance(self) -> tf.Tensor:
        dense = self.scale.to_dense()
        return tf.matmul(dense, dense, adjoint_b=True)

    def _variance(self) -> tf.Tensor:
        if isinstance(self.scale, tf.linalg.LinearOperatorDiag):
            return tf.square(self.scale.diag_part())
        return tf.linalg.diag_part(self._covariance())


def _ones_like(loc: Any) -> tf.Tensor:
    if loc is None:
        raise ValueError("Give loc or a scale, so that the size of an event is known.")
    loc = tf.convert_to_tensor(loc)
    return tf.ones(tf.shape(loc)[-1:], loc.dtype)


def _triangular(loc: TensorLike | None, matrix: TensorLike | None) -> tf.linalg.LinearOperator:
    if matrix is None:
        return tf.linalg.LinearOperatorDiag(_ones_like(loc))
    return tf.linalg.LinearOperatorLowerTriangular(matrix)


class MultivariateNormalDiag(_Normal):
    """Its scale is `diag(scale_diag + scale_identity_multiplier)`, or the identity."""

    def __init__(
        self,
        loc: TensorLike | None = None,
        scale_diag: TensorLike | None = None,
        scale_identity_multiplier: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        given = dict(locals())
        diagonal = _ones_like(loc) if scale_diag is None else tf.convert_to_tensor(scale_diag)
        if scale_identity_multiplier is not None:
            extra = tf.convert_to_tensor(scale_identity_multiplier, diagonal.dtype)[..., None]
            diagonal = diagonal * extra if scale_diag is None else diagonal + extra
        super().__init__(loc, tf.linalg.LinearOperatorDiag(diagonal), given)


class MultivariateNormalTriL(_Normal):
    def __init__(
        self,
        loc: TensorLike | None = None,
        scale_tril: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        super().__init__(loc, _triangular(loc, scale_tril), dict(locals()))


class MultivariateNormalFullCovariance(_Normal):
    def __init__(
        self,
        loc: TensorLike | None = None,
        covariance_matrix: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        given = dict(locals())
        root = None if covariance_matrix is None else tf.linalg.cholesky(covariance_matrix)
        super().__init__(loc, _triangular(loc, root), given)


@core.RegisterKL(_Normal, _Normal)
def _divergence(a: _Normal, b: _Normal, name: str | None = None) -> tf.Tensor:
    if all(isinstance(d.scale, tf.linalg.LinearOperatorDiag) for d in (a, b)):
        ratios = tf.square(a.scale.diag_part() / b.scale.diag_part())
    else:
        ratios = tf.reduce_sum(tf.square(b.scale.solve(a.scale.to_dense())), -1)
    quadratic = tf.reduce_sum(ratios + tf.square(b._standardised(a.mean())) - 1, -1)
    return tf.add(quadratic / 2, b._log_normaliser() - a._log_normaliser(), name)
