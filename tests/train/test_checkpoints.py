import codecs
import contextlib
import errno
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from compat import train
from compat.train.checkpoints import CheckpointStore, files, latest_checkpoint, latest_step, locks
from tests.train.helpers import events

v1 = tf.compat.v1


def train_graph(directory, last_step, gain=lambda step: 1.0, keep=20):
    """Every weight gains 1 per step. Returns the weight that training started from."""
    with tf.Graph().as_default():
        step, amount = v1.train.get_or_create_global_step(), v1.placeholder(tf.float32, [])
        weights = v1.Variable(tf.zeros(500), name="weights")
        update = tf.group(weights.assign_add(tf.fill([500], amount)), step.assign_add(1))
        with train.MonitoredTrainingSession(
            checkpoint_dir=directory,
            scaffold=train.Scaffold(max_to_keep=keep),
            save_checkpoint_steps=10,
        ) as session:
            first, start = session.run([step, weights], {amount: 0})
            for index in range(first, last_step):
                session.run(update, {amount: gain(index)})
    return start[0]


def train_native(directory, last_step, gain=lambda step: 1.0, keep=20):
    weights = tf.Variable(tf.zeros(500))
    with train.MonitoredTrainingSession(
        checkpoint_dir=directory,
        checkpoint=tf.train.Checkpoint(weights=weights),
        scaffold=train.Scaffold(max_to_keep=keep),
        save_checkpoint_steps=10,
    ) as session:
        start = weights.numpy()[0]
        for index in range(session.run("global_step"), last_step):
            session.run(lambda index=index: weights.assign_add(tf.fill([500], gain(index))))
    return start


@pytest.fixture(params=[train_graph, train_native], ids=["graph", "native"])
def trainer(request):
    return request.param


@pytest.fixture
def folder(tmp_path, trainer):
    trainer(tmp_path / "model", 30)
    return tmp_path / "model"


def contents(directory):
    return {p.name: p.read_bytes() for p in directory.iterdir() if "tfevents" not in p.name}


def steps_in(directory):
    return sorted(
        p.stem.removeprefix("model.ckpt") for p in directory.iterdir() if p.suffix == ".index"
    )


def data_file(prefix):
    return max(Path(prefix).parent.glob(f"{Path(prefix).name}.data-*"), key=os.path.getsize)


def truncate(prefix):
    os.truncate(data_file(prefix), data_file(prefix).stat().st_size // 2)


def flip_bit(prefix):
    content = bytearray(data_file(prefix).read_bytes())
    content[len(content) // 3] ^= 0x10
    data_file(prefix).write_bytes(content)


DAMAGE = {
    "truncated": truncate,
    "flipped bit": flip_bit,
    "no data": lambda prefix: data_file(prefix).unlink(),
    "no index": lambda prefix: os.remove(f"{prefix}.index"),
    "empty index": lambda prefix: os.truncate(f"{prefix}.index", 0),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_checkpoint_is_named_passed_over_and_kept(folder, trainer, damage, caplog):
    damage(folder / "model.ckpt-30")
    damaged = [
        value for name, value in contents(folder).items() if name.startswith("model.ckpt-30")
    ]

    assert trainer(folder, 35) == 20
    assert "model.ckpt-30 is damaged" in caplog.text
    assert all(value in contents(folder).values() for value in damaged)
    assert latest_step(folder) == 35


def test_no_whole_checkpoint_is_an_error_that_changes_nothing(folder, trainer):
    for index in folder.glob("*.index"):
        index.unlink()
    before = contents(folder)
    with pytest.raises(tf.errors.DataLossError, match=str(folder)):
        trainer(folder, 35)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"),
        lambda text: text.decode().encode("utf-16"),
        lambda text: text.replace(b'"model', b'"C:\\\\runs\\\\old\\\\model'),
        lambda text: text[:30],
        lambda text: b"",
    ],
    ids=["notepad", "utf-16", "windows paths", "cut off", "empty"],
)
def test_state_file_as_people_save_it(tmp_path, edit):
    train_native(tmp_path, 30)
    (tmp_path / "checkpoint").write_bytes(edit((tmp_path / "checkpoint").read_bytes()))
    assert latest_checkpoint(tmp_path) == str(tmp_path / "model.ckpt-30")


def test_rolling_back_by_editing_the_state_file(folder, trainer):
    state = folder / "checkpoint"
    state.write_text(state.read_text().replace("model.ckpt-30", "model.ckpt-10", 1))
    assert trainer(folder, 15) == 10
    assert latest_step(folder) == 15


def test_copy_with_the_originals_paths_leaves_the_original_alone(folder, trainer):
    state = folder / "checkpoint"
    state.write_text(state.read_text().replace('"model', f'"{folder}/model'))
    before, copy = contents(folder), shutil.copytree(folder, folder.with_name("copy"))

    assert trainer(copy, 60, keep=2) == 30
    assert steps_in(copy) == ["-50", "-60"]
    assert contents(folder) == before


def test_checkpoint_outside_the_folder_is_used_and_never_pruned(folder, trainer):
    other = folder.with_name("other")
    other.mkdir()
    (other / "checkpoint").write_text(f'model_checkpoint_path: "{folder}/model.ckpt-20"')
    before = contents(folder)
    assert trainer(other, 50, keep=1) == 20
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["run[lr=0.1]*", "my modèle 模型"])
def test_directory_is_a_literal_path(tmp_path, trainer, name):
    trainer(tmp_path / name, 20, keep=2)
    assert trainer(tmp_path / name, 40, keep=2) == 20
    assert steps_in(tmp_path / name) == ["-30", "-40"]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_weights_never_displace_finite_ones(folder, trainer, bad, caplog):
    trainer(folder, 70, gain=lambda step: bad if step == 45 else 1.0, keep=1)
    assert "NaN or infinity in weights" in caplog.text
    assert steps_in(folder) == ["-40", ".non-finite"]
    assert trainer(folder, 41) == 40


def test_weights_that_start_infinite_do_not_stop_saving(tmp_path):
    mask = tf.Variable([-np.inf, 0.0])
    with train.MonitoredTrainingSession(
        checkpoint_dir=tmp_path, checkpoint=tf.train.Checkpoint(mask=mask)
    ) as session:
        session.run(lambda: mask.assign_add([1.0, 1.0]))
    assert latest_step(tmp_path) == 1


def test_full_disk_fails_the_run_and_keeps_what_was_there(folder, trainer):
    before = contents(folder)
    full = OSError(errno.ENOSPC, "No space left on device")
    with (
        mock.patch.object(files, "sync", side_effect=full),
        pytest.raises(OSError, match="No space"),
    ):
        trainer(folder, 45)
    assert contents(folder) == before


def test_file_system_without_locks_still_works(tmp_path, trainer, caplog):
    with mock.patch.object(locks.fcntl, "flock", side_effect=OSError(errno.ENOLCK, "No locks")):
        trainer(tmp_path, 10)
    assert latest_step(tmp_path) == 10
    assert "cannot be locked" in caplog.text


def test_file_system_that_only_gfile_reaches(tmp_path, trainer):
    trainer(f"file://{tmp_path}/model", 20, keep=2)
    assert trainer(f"file://{tmp_path}/model", 30, keep=2) == 20
    assert steps_in(tmp_path / "model") == ["-20", "-30"]


@pytest.mark.parametrize("resource", [False, True])
def test_checkpoint_of_other_shapes_is_refused_and_nothing_changes(tmp_path, resource):
    train_graph(tmp_path, 10)
    before = contents(tmp_path)
    with tf.Graph().as_default():
        v1.train.get_or_create_global_step()
        v1.Variable(tf.zeros(7), name="weights", use_resource=resource)
        with pytest.raises(
            tf.errors.InvalidArgumentError, match=r"weights has shape \[500\] there"
        ):
            train.MonitoredTrainingSession(checkpoint_dir=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("cls", [tf.train.Checkpoint, v1.train.Checkpoint])
def test_graph_may_be_saved_by_objects(tmp_path, cls):
    for expected in (2, 4):
        with tf.Graph().as_default():
            step, value = v1.train.get_or_create_global_step(), tf.Variable(0.0)
            update = [value.assign_add(2.0), step.assign_add(1)]
            scaffold = train.Scaffold(saver=cls(value=value, step=step))
            with train.MonitoredTrainingSession(
                checkpoint_dir=tmp_path, scaffold=scaffold
            ) as session:
                assert session.run(update)[0] == expected


def test_graph_goes_into_the_event_file_once_without_its_data(tmp_path):
    for _ in range(3):
        with tf.Graph().as_default():
            tf.constant(np.random.rand(200_000))
            v1.train.get_or_create_global_step()
            train.MonitoredTrainingSession(checkpoint_dir=tmp_path).close()
    assert sum(event.HasField("graph_def") for event in events(tmp_path)) == 1
    assert sum(path.stat().st_size for path in tmp_path.glob("*tfevents*")) < 50_000


class Crash(BaseException):
    pass


class StoreMachine(RuleBasedStateMachine):
    """Whatever happens, the newest checkpoint that was saved whole and is undamaged comes back."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.listed = []  # (step, value), oldest first
        self.damaged = set()
        self.values = iter(range(10**6))

    def teardown(self):
        shutil.rmtree(self.folder)

    def whole(self):
        return [entry for entry in self.listed if entry not in self.damaged]

    def current(self):
        prefix = latest_checkpoint(self.folder)
        if prefix is None:
            return None
        values = tf.train.load_variable(prefix, "values")
        assert values.min() == values.max()
        return int(prefix.rpartition("-")[2]), int(values[0])

    @rule(
        advance=st.integers(0, 2), keep=st.integers(1, 3), crash_at=st.none() | st.integers(0, 18)
    )
    def save(self, advance, keep, crash_at):
        newest = self.whole()[-1] if self.whole() else None
        entry = ((newest[0] if newest else 0) + advance, next(self.values))

        def write(prefix):
            tensors = [tf.fill([50], entry[1])]
            tf.raw_ops.SaveV2(
                prefix=prefix, tensor_names=["values"], shape_and_slices=[""], tensors=tensors
            )

        with crashing_after(crash_at), CheckpointStore(self.folder) as store:
            store.save(f"model.ckpt-{entry[0]}", write, max_to_keep=keep)
        if crash_at is None or self.current() != newest:
            assert self.current() == entry
            older = self.listed[: self.listed.index(newest) + 1] if newest else []
            self.listed = [*(other for other in older if other[0] != entry[0]), entry][-keep:]
        if crash_at is None:
            assert not [name for name in os.listdir(self.folder) if name.startswith(".")]

    @precondition(lambda self: len(self.whole()) > 1)
    @rule(damage=st.sampled_from(list(DAMAGE)))
    def damage_the_newest(self, damage):
        entry = self.whole()[-1]
        DAMAGE[damage](os.path.join(self.folder, f"model.ckpt-{entry[0]}"))
        self.damaged.add(entry)

    @invariant()
    def newest_whole_checkpoint_comes_back(self):
        assert self.current() == (self.whole()[-1] if self.whole() else None)


@contextlib.contextmanager
def crashing_after(operations):
    """As if the process died: from that point on, nothing reaches the disk, clean-up included."""
    left = [float("inf") if operations is None else operations]

    def counted(real):
        def operation(*args, **kwargs):
            left[0] -= 1
            if left[0] < 0:
                raise Crash
            return real(*args, **kwargs)

        return operation

    changes = {name: counted(getattr(files, name)) for name in ("write", "move", "remove", "sync")}
    with contextlib.suppress(Crash), mock.patch.multiple(files, **changes):
        yield


TestStore = StoreMachine.TestCase
TestStore.settings = settings(max_examples=60, stateful_step_count=12)
