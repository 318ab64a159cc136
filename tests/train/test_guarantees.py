"""Each guarantee of docs/checkpoints.md, against each entry point that saves or reads.

The last test runs this file again after `compat.install`, where a program's own `Saver` joins in.
Signals need processes of their own, and are in test_signals.py.
"""

import codecs
import contextlib
import errno
import fcntl
import itertools
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from compat.train import checkpoints
from compat.train.checkpoints import files, locks, verification
from tests import programs
from tests.train import savers
from tests.train.test_checkpoints import DAMAGE, contents, crashing_after, data_file

INSTALLED = os.environ.get("COMPAT_TEST_INSTALLED") == "1"
STORED = [savers.Monitored, savers.MonitoredByObjects, savers.Native]
STORED += [savers.Estimator, savers.PaddleModel]
ALL = STORED + [savers.OwnSaver] * INSTALLED


def readers(kind):
    return [n for n in dir(kind) if not n.startswith("_") and n not in ("save", "scaffold")]


def each_writer(kinds):
    pairs = [(kind().save, getattr(kind(), readers(kind)[0])) for kind in kinds]
    return pytest.mark.parametrize(("save", "read"), pairs, ids=[k.__name__ for k in kinds])


def each_reader(kinds, but=()):
    named = [(kind, name) for kind in kinds for name in readers(kind) if name not in but]
    pairs = [(kind, getattr(kind(), name)) for kind, name in named]
    ids = [f"{kind.__name__}.{name}" for kind, name in named]
    return pytest.mark.parametrize(("kind", "read"), pairs, ids=ids)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """For each kind, a directory whose checkpoints hold 1 and then 2."""
    folders = {kind: tmp_path_factory.mktemp(kind.__name__) for kind in ALL}
    for (kind, folder), value in itertools.product(folders.items(), [1.0, 2.0]):
        kind().save(folder, value)
    return folders


@pytest.fixture
def folder(trained, kind, tmp_path):
    return shutil.copytree(trained[kind], tmp_path / "copy")


def hidden(folder):
    return [name for name in os.listdir(folder) if name.startswith(".")]


@each_writer(ALL)
@pytest.mark.parametrize("scheme", ["", "file://"], ids=["disk", "object store"])
def test_killed_while_saving_leaves_the_old_or_the_new(save, read, scheme, tmp_path):
    """A copy of the directory before each change is what a kill at that moment would leave."""
    folder, copies = tmp_path / "model", []
    save(f"{scheme}{folder}", 1.0)

    def copying(real):
        def change(*args, **kwargs):
            copies.append(shutil.copytree(folder, tmp_path / str(len(copies))))
            return real(*args, **kwargs)

        return change

    with mock.patch.multiple(files, move=copying(files.move), write=copying(files.write)):
        save(f"{scheme}{folder}", 2.0)
    found = [read(f"{scheme}{copy}") for copy in copies[-6:]]
    assert found == sorted(found) and {*found} == {1.0, 2.0}


@each_writer(ALL)
def test_next_writer_clears_what_a_killed_one_left(save, read, tmp_path):
    save(tmp_path, 1.0)
    with crashing_after(2):
        save(tmp_path, 2.0)
    assert hidden(tmp_path)
    save(tmp_path, 3.0)
    assert (read(tmp_path), hidden(tmp_path)) == (3.0, [])


@each_writer(ALL)
def test_full_disk_raises_and_keeps_the_old(save, read, tmp_path):
    save(tmp_path, 1.0)
    full = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch.object(files, "sync", side_effect=full), pytest.raises(OSError, match="space"):
        save(tmp_path, 2.0)
    assert (read(tmp_path), hidden(tmp_path)) == (1.0, [])


@each_writer(ALL)
@pytest.mark.parametrize("scheme", ["", "file://"], ids=["disk", "object store"])
def test_another_opener_leaves_a_save_in_progress_alone(save, read, scheme, tmp_path):
    path, write = f"{scheme}{tmp_path}", files.write

    def open_and_write(*args):
        checkpoints.CheckpointStore(path).close()
        write(*args)

    with mock.patch.object(files, "write", open_and_write):
        save(path, 1.0)
    assert read(path) == 1.0


@each_writer(STORED)
def test_second_writer_is_refused_and_readers_are_not(save, read, tmp_path, monkeypatch):
    save(tmp_path, 1.0)
    monkeypatch.setattr(locks, "_PATIENCE_SECS", 0)
    with contextlib.ExitStack() as held:
        other = os.open(tmp_path, os.O_RDONLY)
        held.callback(os.close, other)
        fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with pytest.raises(checkpoints.DirectoryInUseError):
            save(tmp_path, 2.0)
        assert read(tmp_path) == 1.0


@each_writer(STORED)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_diverged_weights_are_kept_aside_whatever_their_name(save, read, bad, tmp_path):
    save(tmp_path, 1.0)
    save(tmp_path, bad)
    assert read(tmp_path) == 1.0
    assert len(list(tmp_path.glob("*.non-finite.index"))) == 1


@each_writer(STORED)
def test_nan_in_a_statistic_holds_nothing_back(save, read, tmp_path):
    save(tmp_path, 1.0)
    save(tmp_path, 2.0, statistic=np.nan)
    assert read(tmp_path) == 2.0


@each_writer(ALL)
def test_writing_takes_the_path_literally(save, read, tmp_path):
    for value in (1.0, 2.0):
        save(tmp_path / "units=[4,2]*", value)
    assert read(tmp_path / "units=[4,2]*") == 2.0


@each_reader(ALL)
def test_copy_gives_its_own_weights_under_any_name(kind, read, folder):
    other = folder.with_name("original")
    kind().save(other, 7.0)
    state = (folder / "checkpoint").read_text()
    (folder / "checkpoint").write_text(state.replace(': "', f': "{other}/'))
    assert read(folder.rename(folder.with_name("units=[4,2]"))) == 2.0


@each_reader(ALL)
def test_list_as_an_editor_saves_it(kind, read, folder):
    state = folder / "checkpoint"
    state.write_bytes(codecs.BOM_UTF8 + state.read_bytes().replace(b"\n", b"\r\n"))
    assert read(folder) == 2.0


@each_reader(STORED, but=["load"])  # Model.save lists only the newest under each name.
def test_damaged_checkpoint_is_passed_over(kind, read, folder, caplog):
    newest = checkpoints.latest_checkpoint(folder)
    DAMAGE["flipped bit"](newest)
    assert read(folder) == 1.0
    assert f"{newest} is damaged" in caplog.text


@each_reader(ALL)
def test_nothing_whole_is_an_error_that_changes_nothing(kind, read, folder):
    for index in folder.glob("*.index"):
        DAMAGE["flipped bit"](index.with_suffix(""))
    before = contents(folder)
    with pytest.raises(tf.errors.DataLossError):
        read(folder)
    assert contents(folder) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file that gives an I/O error")
@each_reader(STORED)
def test_file_that_cannot_be_read_is_named_and_not_passed_over(kind, read, folder):
    data = data_file(checkpoints.latest_checkpoint(folder))
    data.unlink()
    data.symlink_to("/proc/self/mem")
    with pytest.raises(tf.errors.OpError, match=f"{data.name} cannot be read just now"):
        read(folder)


@each_reader(ALL)
def test_store_that_is_away_is_not_an_empty_directory(kind, read, folder, monkeypatch):
    def fail(error):
        return mock.Mock(side_effect=error(None, None, "away"))

    monkeypatch.setattr(files.gfile, "listdir", fail(tf.errors.NotFoundError))  # as it reports that
    monkeypatch.setattr(files.gfile, "stat", fail(tf.errors.UnavailableError))
    with pytest.raises(tf.errors.OpError, match=f"{folder.parent}.* cannot be read just now"):
        read(f"file://{folder}")


@each_reader(STORED, but=["get_variable_value"])
def test_checkpoint_of_another_model_is_refused(kind, read, folder):
    before = contents(folder)
    with pytest.raises((ValueError, tf.errors.OpError), match=r"(?s)500.*7|7.*500"):
        read(folder, size=7)
    assert contents(folder) == before


@pytest.mark.parametrize("by_objects", [False, True])
def test_slot_of_an_optimizer_is_a_weight(by_objects, tmp_path):
    with tf.Graph().as_default():
        weight, optimizer = tf.Variable(1.0), tf.compat.v1.train.AdamOptimizer()
        step = tf.compat.v1.train.get_or_create_global_step()
        update = optimizer.minimize(weight * 1e30, step)  # The square of the gradient overflows.
        saver = tf.train.Checkpoint(w=weight, o=optimizer, s=step) if by_objects else None
        scaffold = savers.train.Scaffold(saver=saver)
        with savers.train.MonitoredTrainingSession(checkpoint_dir=tmp_path, scaffold=scaffold) as s:
            s.run(update)
    assert checkpoints.latest_checkpoint(tmp_path).endswith("-0")


@pytest.mark.parametrize("position", [0, 65_536, 199_999])
def test_one_nan_anywhere_in_a_large_variable_is_found(tmp_path, position):
    numbers, prefix = np.zeros([2, 100_000], np.float32), str(tmp_path / "model")
    numbers.flat[position] = np.nan
    others = [np.zeros([0, 3], np.float32), np.float32(1)]
    tf.raw_ops.SaveV2(
        prefix=prefix,
        tensor_names=["table", "empty", "scalar"],
        shape_and_slices=[""] * 3,
        tensors=[numbers, *others],
    )
    assert verification.verify(prefix) == verification.Verdict(non_finite=frozenset({"table"}))


def test_partitioned_variable_is_verified_part_by_part(tmp_path):
    v1, prefix = tf.compat.v1, str(tmp_path / "model")
    with tf.Graph().as_default(), savers.Session() as session:
        table = v1.get_variable("table", [40], partitioner=v1.fixed_size_partitioner(4))
        for index in range(3):
            v1.get_variable(f"{index}" * 200_000, [10])  # The index needs several blocks.
        session.run(v1.global_variables_initializer())
        session.run(list(table)[3].assign([np.nan] * 10))
        v1.train.Saver().save(session, prefix, write_meta_graph=False)

    assert [value.size for _, value in savers.Reader(prefix).pieces()] == [10] * 7
    assert verification.verify(prefix) == verification.Verdict(non_finite=frozenset({"table"}))
    data = Path(f"{prefix}.data-00000-of-00001")
    data.write_bytes(data.read_bytes()[:-20] + bytes(20))
    assert verification.verify(prefix).damage


def test_save_to_an_object_store_makes_few_calls(tmp_path, monkeypatch):
    def write(prefix):
        tf.raw_ops.SaveV2(prefix=prefix, tensor_names=["x"], shape_and_slices=[""], tensors=[1.0])

    with checkpoints.CheckpointStore(f"file://{tmp_path}") as store:
        store.save("model.ckpt-1", write, max_to_keep=1)
        monkeypatch.setattr(files, "gfile", mock.Mock(wraps=files.gfile))
        store.save("model.ckpt-2", write, max_to_keep=1)
    assert len(files.gfile.method_calls) <= 22
    assert files.gfile.listdir.call_count == 2


def test_save_that_format_1_left_complete_is_published(tmp_path):
    savers.Native().save(tmp_path / ".compat-complete-0123abcd", 4.0)
    (tmp_path / ".compat-partial-4567abcd").mkdir()
    assert savers.Native().resume(tmp_path) == 4.0
    checkpoints.CheckpointStore(tmp_path).close()
    assert not hidden(tmp_path)


def test_failed_export_of_a_model_keeps_the_old_one_and_the_users_files(tmp_path):
    def export(value):
        model = savers.callbacks.Model(savers.Weights(1), [tf.TensorSpec([None, 1])])
        model.network.symmetric.assign([value])
        model.save(tmp_path / "served", training=False)

    def served():
        loaded = tf.saved_model.load(str(tmp_path / "served"))
        return float(loaded.serve([[1.0]])[0, 0])

    export(1.0)
    (tmp_path / "served" / "notes.txt").write_text("mine")
    with mock.patch.object(files, "sync", side_effect=OSError("full")), pytest.raises(OSError):
        export(2.0)
    assert served() == 1.0
    export(3.0)
    assert served() == 3.0
    assert (tmp_path / "served" / "notes.txt").read_text() == "mine"
    assert not hidden(tmp_path) + hidden(tmp_path / "served")


@pytest.mark.skipif(not INSTALLED, reason="TensorFlow's own functions lose such a checkpoint")
def test_own_save_to_a_path_that_ends_in_a_slash_is_found_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tf.Graph().as_default(), savers.Session() as session:
        session.run(tf.Variable([2.0], name="symmetric").initializer)
        tf.compat.v1.train.Saver().save(session, "model/")
    assert savers.OwnSaver().load_variable("model") == 2.0
    assert tf.train.latest_checkpoint("model") == checkpoints.latest_checkpoint("model") == "model/"


@pytest.mark.skipif(INSTALLED, reason="this is that run")
def test_all_of_it_holds_after_install(tmp_path):
    code = "import compat, pytest, sys; compat.install(api=2); sys.exit(pytest.main(sys.argv[1:]))"
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}", __file__]
    done = programs.python(
        "-c", code, *options, cwd=programs.ROOT, env={"COMPAT_TEST_INSTALLED": "1"}
    )
    assert done.returncode == 0, done.stdout[-5000:]
