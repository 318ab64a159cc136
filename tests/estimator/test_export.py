import os
import time

import pytest
import tensorflow as tf

from compat.estimator import Estimator, FinalExporter, LatestExporter, export
from tests.estimator.models import X, model_fn, one_epoch, receiver_fn


def serve(path):
    model = tf.saved_model.load(path)
    return model.signatures["serving_default"](x=tf.constant(X))["y"].numpy()


def test_plain_tensorflow_loads_the_export(trained, tmp_path):
    assert serve(trained.export_saved_model(tmp_path, receiver_fn)) == pytest.approx(1.1 * X[:, 0])


def test_untrained_estimator_exports_its_warm_start_which_may_be_an_export(trained, tmp_path):
    source = trained.export_saved_model(tmp_path / "first", receiver_fn)
    fresh = Estimator(model_fn, tmp_path / "model", warm_start_from=source)

    assert serve(fresh.export_saved_model(tmp_path / "second", receiver_fn))[0] == pytest.approx(
        1.1
    )
    assert next(fresh.predict(one_epoch))["y"] == pytest.approx(1.1)


def test_exports_within_one_second_stay_in_order_and_old_ones_go(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_700_000_000.0)
    (tmp_path / "1").mkdir()
    exporter = LatestExporter("latest", receiver_fn, exports_to_keep=1)

    for _ in range(3):
        exporter.export(trained, str(tmp_path), None, {}, False)

    assert sorted(os.listdir(tmp_path)) == ["1", "1700000002"]


def test_final_exporter_waits_for_the_end(trained, tmp_path):
    exporter = FinalExporter("final", receiver_fn)

    assert exporter.export(trained, str(tmp_path), None, {}, False) is None
    assert tf.saved_model.contains_saved_model(
        exporter.export(trained, str(tmp_path), None, {}, True).decode()
    )


def test_failed_export_names_the_variable_and_leaves_nothing(trained, tmp_path):
    def bigger(features, labels, mode):
        tf.Variable(1.0, name="only_when_serving")
        return model_fn(features, labels, mode)

    with pytest.raises(ValueError, match="only_when_serving"):
        Estimator(bigger, trained.model_dir).export_saved_model(tmp_path, receiver_fn)

    assert os.listdir(tmp_path) == []


def test_unknown_mode_is_refused(trained, tmp_path):
    with pytest.raises(ValueError, match="'predict'"):
        trained.experimental_export_all_saved_models(tmp_path, {"predict": receiver_fn})


def test_default_signature_survives_an_unlisted_placeholder(trained, tmp_path):
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    def scaled_receiver_fn():
        x = tf.compat.v1.placeholder(tf.float32, [None, 1])
        scale = tf.compat.v1.placeholder(tf.float32, [])
        return export.ServingInputReceiver({"x": x * scale}, {"x": x})

    path = trained.export_saved_model(tmp_path, scaled_receiver_fn)

    with open(os.path.join(path, b"saved_model.pb"), "rb") as file:
        (graph,) = SavedModel.FromString(file.read()).meta_graphs
    assert list(graph.signature_def) == ["serving_default"]
