import pytest

from compat.estimator import Estimator
from tests.estimator import models


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """An Estimator after one epoch. Tests share it, so none may train it further."""
    return Estimator(models.model_fn, tmp_path_factory.mktemp("trained")).train(models.one_epoch)
