import contextlib
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf

from compat import train
from compat.train.checkpoints import CheckpointStore, DirectoryInUseError, latest_step

TRAINER = Path(__file__).with_name("signalled_trainer.py")


@contextlib.contextmanager
def started(*arguments):
    command = [sys.executable, str(TRAINER), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [(["graph"], -signal.SIGTERM, ""), (["native", "handler"], 7, "own handler\n")],
    ids=["graph", "native with a handler"],
)
def test_one_writer_and_sigterm_saves_a_whole_step(tmp_path, arguments, status, output):
    with started(tmp_path, *arguments) as process:
        with pytest.raises(DirectoryInUseError, match=str(tmp_path)):
            CheckpointStore(tmp_path)
        assert latest_step(tmp_path) == 0  # readers are welcome
        process.terminate()
        assert (process.communicate(timeout=60)[0], process.returncode) == (output, status)

    CheckpointStore(tmp_path).close()  # the lock died with the process
    reader = tf.train.load_checkpoint(tmp_path)
    keys = [key for key in reader.get_variable_to_dtype_map() if not key.startswith("_")]
    assert [reader.get_tensor(key) for key in keys] == [latest_step(tmp_path)] * 3
    assert latest_step(tmp_path) >= 3


def test_ctrl_c_interrupts_a_blocked_run_and_the_session_goes_on(tmp_path):
    with started(tmp_path, "blocked") as process:
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "interrupted, then took 5\n"


def test_sigterm_ends_a_run_that_is_blocked_on_a_server(tmp_path):
    with started(tmp_path, "remote") as process:
        process.terminate()
        assert process.wait(timeout=60) == -signal.SIGTERM
    assert latest_step(tmp_path) == 0


def test_the_programs_handler_is_put_back(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with train.MonitoredTrainingSession(checkpoint_dir=tmp_path, checkpoint=tf.train.Checkpoint()):
        pass
    assert signal.getsignal(signal.SIGTERM) is before
    assert signal.set_wakeup_fd(-1) == -1
