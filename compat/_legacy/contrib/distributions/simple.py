"""Distributions of one number or one choice."""

import math

import tensorflow as tf

from compat._legacy.contrib.distributions import base
from compat._legacy.contrib.distributions.base import Shaped, core
from compat._types import IntLike, TensorLike


def _logistic_noise(shape: TensorLike, dtype: tf.DType, seed: int | None) -> tf.Tensor:
    uniform = base.open_uniform(shape, dtype, seed)
    return tf.math.log(uniform) - tf.math.log1p(-uniform)


def _logistic_log_density(z: tf.Tensor) -> tf.Tensor:
    return tf.math.log_sigmoid(z) + tf.math.log_sigmoid(-z)


class Logistic(Shaped):
    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Logistic",
    ) -> None:
        self.loc = tf.convert_to_tensor(loc)
        self.scale = base.positive(scale, "scale", validate_args, self.loc.dtype)
        super().__init__(base.zeros_broadcast(self.loc, self.scale), 0, locals(), smooth=True)

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        return self.loc + self.scale * _logistic_noise(self._shape_of(n), self.dtype, seed)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return _logistic_log_density((x - self.loc) / self.scale) - tf.math.log(self.scale)

    def _log_cdf(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.log_sigmoid((x - self.loc) / self.scale)

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.log_sigmoid((self.loc - x) / self.scale)

    def _entropy(self) -> tf.Tensor:
        return self._spread(2 + tf.math.log(self.scale))

    def _mean(self) -> tf.Tensor:
        return self._spread(self.loc)

    _mode = _mean

    def _stddev(self) -> tf.Tensor:
        return self._spread(self.scale * (math.pi / math.sqrt(3)))


class Poisson(Shaped):
    def __init__(
        self,
        rate: TensorLike | None = None,
        log_rate: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Poisson",
    ) -> None:
        base.one_of(rate=rate, log_rate=log_rate)
        self.rate = tf.exp(log_rate) if rate is None else base.positive(rate, "rate", validate_args)
        self.log_rate = tf.convert_to_tensor(log_rate) if rate is None else tf.math.log(self.rate)
        super().__init__(self.rate, 0, locals())

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        return tf.random.poisson([n], self.rate, self.dtype, seed)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return x * self.log_rate - self.rate - tf.math.lgamma(x + 1)

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.igammac(x + 1, self.rate)

    def _mean(self) -> tf.Tensor:
        return tf.identity(self.rate)

    _variance = _mean

    def _mode(self) -> tf.Tensor:
        return tf.floor(self.rate)


class OneHotCategorical(Shaped):
    def __init__(
        self,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: tf.DType = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "OneHotCategorical",
    ) -> None:
        self._index = core.Categorical(logits, probs, validate_args=validate_args)
        self.logits, self.probs = self._index.logits, self._index.probs
        self.event_size = self._index.event_size
        super().__init__(self.logits, 1, locals(), dtype=dtype)

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        return tf.one_hot(self._index.sample(n, seed), self.event_size, dtype=self.dtype)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        chosen = tf.cast(x, self.logits.dtype)
        return tf.reduce_sum(tf.math.multiply_no_nan(tf.nn.log_softmax(self.logits), chosen), -1)

    def _entropy(self) -> tf.Tensor:
        return self._index.entropy()

    def _mode(self) -> tf.Tensor:
        return tf.one_hot(self._index.mode(), self.event_size, dtype=self.dtype)

    def _variance(self) -> tf.Tensor:
        return self.probs * (1 - self.probs)


@core.RegisterKL(OneHotCategorical, OneHotCategorical)
def _divergence(a: OneHotCategorical, b: OneHotCategorical, name: str | None = None) -> tf.Tensor:
    return core.kl_divergence(a._index, b._index, name=name)


class RelaxedBernoulli(Shaped):
    """The binary Concrete distribution."""

    def __init__(
        self,
        temperature: TensorLike,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedBernoulli",
    ) -> None:
        given = dict(locals())
        coin = core.Bernoulli(logits, probs, validate_args=validate_args)
        self.logits, self.probs = coin.logits, coin.probs
        self.temperature = base.positive(
            temperature, "temperature", validate_args, coin.logits.dtype
        )
        super().__init__(base.zeros_broadcast(self.logits, self.temperature), 0, given, smooth=True)

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        noise = _logistic_noise(self._shape_of(n), self.dtype, seed)
        return tf.sigmoid((self.logits + noise) / self.temperature)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        heads, tails = tf.math.log(x), tf.math.log1p(-x)
        noise = self.temperature * (heads - tails) - self.logits
        return _logistic_log_density(noise) + tf.math.log(self.temperature) - heads - tails


class RelaxedOneHotCategorical(Shaped):
    """The Concrete, or Gumbel-softmax, distribution."""

    def __init__(
        self,
        temperature: TensorLike,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: tf.DType | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedOneHotCategorical",
    ) -> None:
        given = dict(locals())
        hard = core.Categorical(logits, probs, validate_args=validate_args)
        self.logits, self.probs = hard.logits, hard.probs
        self.temperature = base.positive(
            temperature, "temperature", validate_args, hard.logits.dtype
        )
        super().__init__(self.logits, 1, given, dtype=dtype, smooth=True)

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        gumbel = -tf.math.log(-tf.math.log(base.open_uniform(self._shape_of(n), self.dtype, seed)))
        return tf.nn.softmax((self.logits + gumbel) / self.temperature[..., None])

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        size, logs = tf.cast(self.event_shape_tensor()[0], self.dtype), tf.math.log(x)
        scores = tf.nn.log_softmax(self.logits - self.temperature[..., None] * logs)
        constant = tf.math.lgamma(size) + (size - 1) * tf.math.log(self.temperature)
        return constant + tf.reduce_sum(scores - logs, -1)
