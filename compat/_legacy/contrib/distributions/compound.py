"""Distributions made of other distributions."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.distributions.base import Shaped, core
from compat._types import IntLike


def _like_a_sample(distribution: core.Distribution) -> tf.Tensor:
    shape = tf.concat([distribution.batch_shape_tensor(), distribution.event_shape_tensor()], 0)
    zeros = tf.zeros(shape, distribution.dtype)
    zeros.set_shape(distribution.batch_shape.concatenate(distribution.event_shape))
    return zeros


class Independent(Shaped):
    """Counts the last batch axes, by default all but the first, as part of one event."""

    def __init__(
        self,
        distribution: core.Distribution,
        reinterpreted_batch_ndims: IntLike | None = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        name = name or f"Independent{distribution.name}"
        given = dict(locals())
        count = reinterpreted_batch_ndims
        count = max(distribution.batch_shape.rank - 1, 0) if count is None else count
        self.distribution = distribution
        self.reinterpreted_batch_ndims = int(tf.get_static_value(count))
        self._axes = list(range(-self.reinterpreted_batch_ndims, 0))
        super().__init__(
            _like_a_sample(distribution),
            len(self._axes) + distribution.event_shape.rank,
            given,
            smooth=distribution.reparameterization_type == core.FULLY_REPARAMETERIZED,
        )

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        return self.distribution.sample(n, seed)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.distribution.log_prob(x), self._axes)

    def _entropy(self) -> tf.Tensor:
        return tf.reduce_sum(self.distribution.entropy(), self._axes)

    def _mean(self) -> tf.Tensor:
        return self.distribution.mean()

    def _mode(self) -> tf.Tensor:
        return self.distribution.mode()

    def _variance(self) -> tf.Tensor:
        return self.distribution.variance()


@core.RegisterKL(Independent, Independent)
def _divergence(a: Independent, b: Independent, name: str | None = None) -> tf.Tensor:
    if a._axes != b._axes:
        raise ValueError(f"The events' shapes differ: {a.event_shape} and {b.event_shape}.")
    return tf.reduce_sum(core.kl_divergence(a.distribution, b.distribution), a._axes, name=name)


class _Mixture(Shaped):
    """Its subclasses give each component's values along an axis just before the event's."""

    _choice: Any

    def _components(self, value_of: Callable[[Any], tf.Tensor]) -> tf.Tensor:
        raise NotImplementedError

    def _log_probs(self, x: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _weighted(self, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        weights = weights[(..., *[None] * self._event_axes)]
        return tf.reduce_sum(tf.cast(weights, values.dtype) * values, -1 - self._event_axes)

    def _sample_n(self, n: IntLike, seed: int | None = None) -> tf.Tensor:
        batch = self.batch_shape_tensor()
        shape = tf.concat([batch, [self._choice.event_size]], 0)
        choice = core.Categorical(tf.broadcast_to(self._choice.logits, shape))
        # The same seed would tie the choice to the values.
        chosen = choice.sample(n, None if seed is None else seed + 1)
        draws = self._components(lambda component: component.sample(n, seed))
        return self._weighted(tf.one_hot(chosen, self._choice.event_size), draws)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_logsumexp(self._log_probs(x) + tf.nn.log_softmax(self._choice.logits), -1)

    def _mean(self) -> tf.Tensor:
        return self._weighted(self._choice.probs, self._components(lambda c: c.mean()))

    def _variance(self) -> tf.Tensor:
        centre = tf.expand_dims(self._mean(), -1 - self._event_axes)
        between = tf.square(self._components(lambda c: c.mean()) - centre)
        return self._weighted(
            self._choice.probs, between + self._components(lambda c: c.variance())
        )


class Mixture(_Mixture):
    def __init__(
        self,
        cat: core.Categorical,
        components: Sequence[core.Distribution],
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        use_static_graph: bool = False,
        name: str = "Mixture",
    ) -> None:
        self.cat = self._choice = cat
        self.components, self.num_components = list(components), len(components)
        if tf.get_static_value(cat.event_size) not in (None, len(components)):
            raise ValueError(f"cat must have one class for each of {len(components)} components.")
        super().__init__(_like_a_sample(components[0]), components[0].event_shape.rank, locals())

    def _components(self, value_of: Callable[[Any], tf.Tensor]) -> tf.Tensor:
        return tf.stack([value_of(part) for part in self.components], -1 - self._event_axes)

    def _log_probs(self, x: tf.Tensor) -> tf.Tensor:
        return tf.stack([part.log_prob(x) for part in self.components], -1)


class MixtureSameFamily(_Mixture):
    """The last batch axis of `components_distribution` runs over the components."""

    def __init__(
        self,
        mixture_distribution: core.Categorical,
        components_distribution: core.Distribution,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MixtureSameFamily",
    ) -> None:
        given = dict(locals())
        self.mixture_distribution = self._choice = mixture_distribution
        self.components_distribution = components_distribution
        rank = components_distribution.event_shape.rank
        like = tf.reduce_sum(_like_a_sample(components_distribution), -1 - rank)
        super().__init__(like, rank, given)

    def _components(self, value_of: Callable[[Any], tf.Tensor]) -> tf.Tensor:
        return value_of(self.components_distribution)

    def _log_probs(self, x: tf.Tensor) -> tf.Tensor:
        return self.components_distribution.log_prob(tf.expand_dims(x, -1 - self._event_axes))
