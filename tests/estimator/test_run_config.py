import json
import pathlib

import pytest

from compat.estimator import Estimator, RunConfig, v1
from tests.estimator.models import model_fn, one_epoch

CLUSTER = {"chief": ["localhost:1"], "ps": ["localhost:2"]}


def task(kind, index=0, cluster=CLUSTER):
    return json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{'cluster': {}}", "not valid JSON"),
        ("[]", "JSON object"),
        ('{"cluster": ["localhost:1"]}', '"cluster" in TF_CONFIG must be an object'),
        ('{"task": "chief"}', '"task" in TF_CONFIG must be an object'),
        ('{"model_dir": ""}', "non-empty path"),
        (task("chief", cluster={"chief": "localhost:1"}), "list of"),
        (task("chief", -1), "task index"),
        (task("chief", "first"), "task index"),
        (task("chief", 1), r"indices \[0\]"),
        (task("cook"), r"\['chief', 'ps'\]"),
        (task("chief", cluster={**CLUSTER, "master": ["localhost:3"]}), "exactly one"),
        (task("evaluator", cluster={"master": ["localhost:1"]}), "Rename"),
    ],
)
def test_bad_tf_config_names_the_variable_and_the_cause(monkeypatch, text, cause):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(ValueError, match=cause) as error:
        RunConfig()
    assert "TF_CONFIG" in str(error.value)


@pytest.mark.parametrize("text", ["", " \n", "\ufeff{}\r\n", '{"cluster": null, "task": {}}'])
def test_blank_tf_config_means_no_cluster(monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    config = RunConfig()
    assert (config.is_chief, config.master, config.cluster_spec.jobs) == (True, "", [])


def test_cluster_of_one_runs_locally(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", task("chief", "0", {"chief": ["localhost:1"]}))
    assert (RunConfig().master, RunConfig().task_id) == ("", 0)


def test_parameter_server_does_not_train(monkeypatch, tmp_path):
    monkeypatch.setenv("TF_CONFIG", task("ps"))
    with pytest.raises(ValueError, match="'ps' task"):
        Estimator(model_fn, tmp_path).train(one_epoch)


def test_model_dir_must_agree_with_tf_config(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", '{"model_dir": "there"}')
    assert RunConfig(pathlib.Path("there")).model_dir == "there"
    with pytest.raises(ValueError, match="TF_CONFIG says 'there'"):
        RunConfig("here")


def test_value_of_the_wrong_type_is_named():
    with pytest.raises(ValueError, match="save_checkpoints_steps should be >= 0, given: '10'"):
        RunConfig(save_checkpoints_steps="10")


def test_changing_a_copy_leaves_the_estimator_alone(tmp_path):
    estimator = Estimator(model_fn, tmp_path)
    estimator.config.session_config.allow_soft_placement = False
    assert estimator.config.session_config.allow_soft_placement


def test_replace_keeps_the_tpu_settings():
    config = v1.tpu.RunConfig(v1.tpu.TPUConfig("30s"), master="local").replace(model_dir="here")
    assert (config.tpu_config.iterations_per_loop, config.evaluation_master) == ("30s", "local")
