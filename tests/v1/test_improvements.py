"""Where the legacy namespace deliberately differs from the original, so has no recording."""

import gzip
import struct
import textwrap

import pytest

from compat._legacy.contrib.inputs import datasets
from compat._legacy.shims.tpu_resolver import TPUClusterResolver
from tests.programs import compat_run


def assert_runs(source, *options, cwd, env=None):
    done = compat_run(*options, "-c", textwrap.dedent(source), cwd=cwd, env=env)
    assert done.returncode == 0, done.stderr[-3000:]


def test_speed_flags_of_run_reach_every_session(tmp_path):
    source = """
        import tensorflow as tf
        from compat.runtime import configuration

        config = configuration.effective(tf.ConfigProto())
        assert config.graph_options.optimizer_options.global_jit_level > 0
        assert config.graph_options.rewrite_options.ByteSize()
        assert tf.get_variable("weight", initializer=2.0).op.type == "VarHandleOp"
    """
    assert_runs(source, "--xla", "--mixed-precision", cwd=tmp_path)


def test_checkpoint_folder_is_literal_and_its_state_file_may_have_any_encoding(tmp_path):
    source = """
        import os, pathlib
        import tensorflow as tf

        weight = tf.get_variable("weight", initializer=2.0)
        folder = "units=[4]"
        assert tf.train.latest_checkpoint(folder) is None
        saver, session = tf.train.Saver(max_to_keep=1, save_relative_paths=True), tf.Session()
        session.run(weight.initializer)
        os.mkdir("units=4")  # What the folder's name matches as a pattern.
        pathlib.Path("units=4/model-1.index").touch()
        for step in (1, 2):
            saver.save(session, f"{folder}/model", step)
        assert not [name for name in os.listdir(folder) if "model-1" in name]
        assert os.listdir("units=4") == ["model-1.index"]

        state = pathlib.Path(folder, "checkpoint")
        text, clean = state.read_text(), tf.train.get_checkpoint_state(folder)
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            state.write_text(text, encoding, newline="\\r\\n")
            assert tf.train.get_checkpoint_state(folder) == clean
            latest = tf.train.latest_checkpoint(folder)
            assert latest == f"{folder}/model-2" and tf.train.checkpoint_exists(latest)
            assert tf.train.list_variables(folder) == [("weight", [])]
            assert tf.train.load_variable(folder, "weight") == 2
            assert tf.train.NewCheckpointReader(latest).has_tensor("weight")
            weight.load(0, session)
            saver.restore(session, latest)
            assert session.run(weight) == 2
        state.write_text("not a list", "utf-8-sig")
        assert tf.train.latest_checkpoint(folder) is None
    """
    assert_runs(source, cwd=tmp_path)


@pytest.mark.parametrize("onednn", ["0", "1"])
def test_memory_stats_measure_a_cpu(tmp_path, onednn):
    source = """
        import tensorflow as tf

        stats, session = tf.contrib.memory_stats, tf.Session()
        with tf.device("/cpu:0"):
            both = [stats.BytesInUse(), stats.MaxBytesInUse()]
            large = tf.Variable(tf.random_uniform([2**24]))
        before = session.run(both)
        session.run(large.initializer)
        now, peak = session.run(both)
        assert now - before[0] > 2**25 and peak > 2**26 and peak.dtype == "int64", (before, now)
    """
    assert_runs(source, cwd=tmp_path, env={"TF_ENABLE_ONEDNN_OPTS": onednn})


def test_every_path_leads_to_the_offline_tpu_resolver(tmp_path):
    source = """
        import tensorflow as tf
        from compat._legacy.shims.tpu_resolver import TPUClusterResolver
        from tensorflow.python.distribute import cluster_resolver

        for home in (tf.contrib, tf.distribute, tf.compat.v2.distribute):
            assert home.cluster_resolver.TPUClusterResolver is TPUClusterResolver
        assert cluster_resolver.TPUClusterResolver is TPUClusterResolver
    """
    assert_runs(source, cwd=tmp_path)


def test_tpu_resolver_answers_from_its_arguments(monkeypatch):
    monkeypatch.delenv("TPU_NAME", raising=False)
    with pytest.raises(ValueError, match="provide a TPU Name"):
        TPUClusterResolver()
    assert TPUClusterResolver("").get_master() == ""
    assert not TPUClusterResolver("local").cluster_spec()
    assert TPUClusterResolver(["grpc://localhost:1"]).master() == "grpc://localhost:1"
    named = TPUClusterResolver("mine", zone="here", project="ours")
    with pytest.raises(ValueError, match="use_tpu=False"):
        named.master()


def test_mnist_reader_names_what_is_missing_or_damaged(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"train-images-idx3-ubyte\.gz is missing"):
        datasets.read_data_sets(str(tmp_path))
    whole = struct.pack(">4I", 2051, 1, 2, 2) + bytes(4)
    for content in (gzip.compress(whole)[:-9], whole[:-1], b"<html>" * 9, b""):
        (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(content)
        with pytest.raises(ValueError, match=r"train-images.*Get it again"):
            datasets.read_data_sets(str(tmp_path))
