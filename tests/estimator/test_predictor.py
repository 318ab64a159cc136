from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from compat.estimator import Estimator
from tests.estimator import models

SLOPE = models.SLOPE_AFTER_ONE_EPOCH


@pytest.mark.parametrize("receiver_fn", [None, models.receiver_fn], ids=["features", "receiver"])
def test_takes_lists_and_arrays_of_any_length(trained, receiver_fn):
    with trained.predictor(receiver_fn) as predict:
        assert predict({"x": [[1.0], [2.0]]})["y"] == pytest.approx([SLOPE, 2 * SLOPE])
        assert predict({"x": models.X[:1]})["y"] == pytest.approx([SLOPE])

    with pytest.raises(RuntimeError, match="closed"):
        predict({"x": models.X})


def test_follows_training_while_threads_ask(tmp_path):
    model = Estimator(models.model_fn, tmp_path).train(models.one_epoch, steps=1)
    predict, pinned = model.predictor(), model.predictor(checkpoint_path=model.latest_checkpoint())

    def slope(x=1.0):
        return round(float(predict({"x": np.float32([[x]])})["y"][0] / x), 3)

    assert slope() == 0.2
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(slope, range(1, 3000))
        model.train(lambda: models.one_epoch().skip(1))
        assert set(answers) <= {0.2, SLOPE}
    assert slope() == SLOPE
    assert predict.checkpoint_path.endswith("model.ckpt-2")
    assert pinned({"x": [[1.0]]})["y"] == pytest.approx([0.2])


def test_bad_requests_say_what_is_wanted(trained, tmp_path):
    with pytest.raises(ValueError, match="Train it first"):
        Estimator(models.model_fn, tmp_path).predictor()
    with pytest.raises(ValueError, match="takes batches"):
        trained.predictor()({"x": 1.0})
    with pytest.raises(ValueError, match=r"dict of \['x'\]"):
        trained.predictor(models.receiver_fn)({"z": [[1.0]]})
