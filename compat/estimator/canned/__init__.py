"""Ready-made Estimators. Their public names are in `compat.estimator` and its `v1`."""

__all__: list[str] = []
