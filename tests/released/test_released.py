"""What a release offered keeps working, and what it stored keeps opening.

`paths.txt` lists each released name, with its parameters; `*` marks those given by keyword only.
`format_1` was written by `record.py` on commit c8a1597.
"""

import functools
import importlib
import inspect
import shutil
from pathlib import Path

import pytest

from tests import programs
from tests.released.record import WRITERS
from tests.train.test_guarantees import readers

HERE = Path(__file__).parent


def test_released_names_take_their_released_parameters():
    for line in (HERE / "paths.txt").read_text().splitlines():
        path, *released = line.split()
        module, _, name = path.partition(":")
        found = functools.reduce(getattr, name.split("."), importlib.import_module(module))
        if released:
            today = [p for p in inspect.signature(found).parameters if p not in ("self", "cls")]
            positional = [p for p in released if not p.startswith("*")]
            assert today[: len(positional)] == positional, path
            assert {p.lstrip("*") for p in released} <= set(today), path


@pytest.mark.parametrize("kind", WRITERS, ids=lambda kind: kind.__name__)
def test_model_directory_of_format_1_opens_and_trains_on(kind, tmp_path):
    folder = shutil.copytree(HERE / "format_1" / kind.__name__, tmp_path / "model")
    assert {getattr(kind(), name)(folder) for name in readers(kind)} == {3.0}
    kind().save(folder, 4.0)
    assert getattr(kind(), readers(kind)[0])(folder) == 4.0


def test_pickles_and_documented_paths_work_and_leave_eager_mode_on(tmp_path):
    code = """if True:
        import pickle, sys
        config, start, best, hook, args, hparams = pickle.load(open(sys.argv[1], "rb"))
        print(config.replace().save_summary_steps, start[0], best.name, args.fetches, hparams.rate)
        from compat.v1._tables.verdicts import verdict
        import tensorflow as tf
        from compat import train
        print(type(hook) is train.StopAtStepHook, bool(verdict("tensorflow.Session", 1)))
        print(tf.executing_eagerly())
    """
    done = programs.python("-c", code, HERE / "format_1" / "objects.pkl", cwd=tmp_path)
    assert done.stdout == "7 source best_checkpoints loss 0.5\nTrue True\nTrue\n", done.stderr


def test_released_command_prints_the_coverage_page(tmp_path):
    done = programs.python("-m", "compat.v1._coverage", cwd=tmp_path)
    assert done.stdout == (programs.ROOT / "docs" / "contrib.md").read_text(), done.stderr
