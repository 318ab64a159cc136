"""`train_and_evaluate`: a whole training job, in one process or as one task of a cluster."""

from compat.estimator.jobs.tasks import train_and_evaluate

__all__ = ["train_and_evaluate"]
