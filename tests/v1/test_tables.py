"""What can be read from the tables without TensorFlow."""

import pytest

from compat._legacy.coverage import page
from compat._legacy.tables.verdicts import verdict
from tests.programs import ROOT, python


def test_coverage_page_is_current():
    written = (ROOT / "docs" / "contrib.md").read_text(encoding="utf-8")
    assert written == page(), "Run: python -m compat._legacy.coverage > docs/contrib.md"


@pytest.mark.parametrize(
    ("name", "api", "status", "detail"),
    [
        ("tf.contrib.layers.l2_regularizer", 1, "provided", "tf_slim.layers:l2_regularizer"),
        ("tf.contrib.learn.ModeKeys.INFER", 1, "provided", "ModeKeys.INFER"),
        ("tensorflow.contrib.slim.nets.vgg.vgg_16", 1, "left", "tf_slim.nets.vgg:vgg_16"),
        ("tf.contrib.tensor_forest.python", 1, "refused", "ydf"),
        ("tf.contrib.layers.no_such_name", 1, "refused", "successor"),
        ("tf.contrib.layers", 2, "refused", "--api 1"),
        ("tf.estimator.Estimator", 2, "provided", "compat.estimator:Estimator"),
        ("tf.compat.v1.estimator.Estimator", 2, "provided", "compat.estimator.v1:Estimator"),
        ("tensorflow.python.estimator.model_fn.EstimatorSpec", 2, "provided", "EstimatorSpec"),
        ("tensorflow.python.ops.array_ops.stack", 1, "provided", "compat.v1.stack"),
        ("tensorflow.python.ops.array_ops.concat", 2, "left", "array_ops.concat"),
        ("tf.placeholder", 1, "left", "tensorflow:compat.v1.placeholder"),
        ("tf.placeholder", 2, "left", "tensorflow:placeholder"),
        ("tf.keras.utils.multi_gpu_model", 1, "refused", "MirroredStrategy"),
        ("keras.layers.core.Dense", 1, "provided", "compat._legacy.keras.layers:Dense"),
        ("numpy.float", 1, "provided", "builtins:float"),
        ("numpy.float32", 1, "left", "numpy:float32"),
    ],
)
def test_verdict(name, api, status, detail):
    found = verdict(name, api)
    assert found.status == status
    assert detail in " ".join([found.advice, *found.targets])


def test_verdicts_load_no_tensorflow(tmp_path):
    source = (
        "import sys; from compat._legacy.tables.verdicts import verdict; "
        "from compat._legacy.coverage import page; page(); "
        "print([verdict('tf.estimator.DNNClassifier', api).status for api in (1, 2)], "
        "'tensorflow' in sys.modules)"
    )
    assert python("-c", source, cwd=tmp_path).stdout == "['provided', 'provided'] False\n"
