"""`tf.contrib.distributions`."""

from compat._legacy.tables.schema import Module, rows

_KEPT = "tensorflow.python.ops.distributions"
_OURS = "compat._legacy.contrib.distributions"

MODULES = {
    "tensorflow.contrib.distributions": Module(
        names={
            **rows(
                "tensorflow:compat.v1.distributions",
                """Bernoulli Beta Categorical Dirichlet DirichletMultinomial Distribution
                Exponential FULLY_REPARAMETERIZED Gamma Laplace Multinomial NOT_REPARAMETERIZED
                Normal RegisterKL ReparameterizationType StudentT Uniform kl_divergence""",
            ),
            **rows(f"{_KEPT}.beta", "BetaWithSoftplusConcentration"),
            **rows(f"{_KEPT}.exponential", "ExponentialWithSoftplusRate"),
            **rows(f"{_KEPT}.gamma", "GammaWithSoftplusConcentrationRate"),
            **rows(f"{_KEPT}.laplace", "LaplaceWithSoftplusScale"),
            **rows(f"{_KEPT}.normal", "NormalWithSoftplusScale"),
            **rows(f"{_KEPT}.student_t", "StudentTWithAbsDfSoftplusScale"),
            **rows(
                f"{_KEPT}.util",
                """fill_triangular fill_triangular_inverse matrix_diag_transform
                reduce_weighted_logsumexp softplus_inverse tridiag""",
            ),
            **rows(
                f"{_OURS}.normal",
                "MultivariateNormalDiag MultivariateNormalFullCovariance MultivariateNormalTriL",
            ),
            **rows(
                f"{_OURS}.simple",
                "Logistic OneHotCategorical Poisson RelaxedBernoulli RelaxedOneHotCategorical",
            ),
            **rows(f"{_OURS}.compound", "Independent Mixture MixtureSameFamily"),
            **rows(f"{_OURS}.statistics", "percentile"),
        },
        advice="Use the same name in the tensorflow-probability package.",
    ),
}
