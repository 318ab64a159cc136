"""Each speed-up can be switched off, and programs then print what they always did."""

import random

import numpy as np
import pytest
import tensorflow as tf

from compat import train
from compat.runtime import Session, switches
from compat.runtime.internals import callbacks, execution
from compat.runtime.speedups import prefetch, registry
from compat.train.loop import bursts, schedule
from tests import programs

v1 = tf.compat.v1


def test_names_may_be_listed_and_take_their_dependants_with_them(monkeypatch):
    def off(setting):
        monkeypatch.setenv(switches.VARIABLE, setting)
        return {name for name in switches.NAMES if not switches.is_on(name)}

    assert off("") == set()
    assert off("all") == set(switches.NAMES)
    assert off("traces, Registry") == {"traces", "registry"}
    assert off("replay") == {"replay", "inline", "branches"}
    both = {"replay", "inline", "branches", "sleeping_hooks", "bursts"}
    assert off("replay,sleeping_hooks") == both


def test_unknown_name_is_an_error_that_lists_the_names(monkeypatch, graph):
    monkeypatch.setenv(switches.VARIABLE, "inline,inlien")
    with pytest.raises(ValueError, match=f"in 'inlien'.*{', '.join(switches.NAMES)}"):
        Session()


def test_manual_lists_every_name():
    manual = (programs.ROOT / "docs" / "speed.md").read_text(encoding="utf-8")
    assert [name for name in switches.NAMES if f"\n| `{name}` |" not in manual] == []


def job():
    """Gives every speed-up of sessions something to do. Returns its result and its plans."""
    with tf.Graph().as_default():
        rows = tf.data.Dataset.from_tensor_slices(np.ones([4, 2], np.float32))
        iterator = v1.data.make_initializable_iterator(rows.batch(2).cache().repeat())
        table = tf.constant(np.arange(100_000, dtype=np.float32))
        extra = v1.placeholder_with_default([[1.0]], [1, 1])
        total = v1.Variable(0.0, use_resource=False)
        gain = tf.reduce_sum(iterator.get_next()) + table[1] + tf.matmul(extra, extra)[0, 0]
        step = tf.group(total.assign_add(gain), v1.train.get_or_create_global_step().assign_add(1))
        config = v1.ConfigProto(device_count={"CPU": 1, "GPU": 0})
        with train.SingularMonitoredSession([train.StopAtStepHook(5)], config=config) as session:
            raw = session.raw_session()
            raw.run(iterator.initializer)
            raw.run(step, {extra: [[2.0]]})
            raw.run(step, {extra: [[2.0]]})
            session.run_until_stop(step)
            return raw.run(total), list(raw._engine._plans.values())


def speed_ups_at_work(patch):
    seen, definitions = set(), []

    def watch(owner, attribute, name):
        plain = getattr(owner, attribute)
        patch.setattr(owner, attribute, lambda *a, **k: (seen.add(name), plain(*a, **k))[1])

    add = execution.add_function
    patch.setattr(execution, "add_function", lambda new: (definitions.append(new), add(new)))
    watch(bursts, "run", "bursts")
    watch(schedule, "can_sleep", "sleeping_hooks")
    watch(prefetch.Prefetcher, "route", "prefetch")
    watch(registry, "register", "registry")
    watch(callbacks, "call_trace", "traces")
    registry.forget()
    total, plans = job()
    functions = [plan.lowered for plan in plans]
    assert total == 2 * 9 + 3 * 6
    with train.MonitoredTrainingSession() as session:
        native = tf.function(lambda: tf.constant(3))
        assert [session.run(native) for _ in range(2)] == [3, 3]

    nodes = [node for definition in definitions for node in definition.node_def]
    reads = [
        node.attr["output_shapes"].list.shape for node in nodes if node.op == "IteratorGetNext"
    ]
    configs = [v1.ConfigProto.FromString(f.pooled.attributes[-1]) for f in functions]
    signs = {
        "batch_sizes": reads[0][0].dim[0].size == 2,
        "inline": any("inline" in definition.signature.name for definition in definitions),
        "large_constants": all(node.ByteSize() < 400_000 for node in nodes),
        "pipelines": any(node.name.endswith("compat_options") for node in nodes),
        "quick_setup": any(c.graph_options.rewrite_options.disable_meta_optimizer for c in configs),
        "references": all(node.op != "VariableV2" for node in nodes),
        "replay": any(node.name.endswith("compat_keep") for node in nodes),
        "shared_feeds": any(function.borrows for function in functions),
    }
    return seen | {name for name, sign in signs.items() if sign}


# These need a larger job or a process of their own, and are switched off in their own tests.
ELSEWHERE = {
    "background_saves",
    "branches",
    "odd_convolutions",
    "onednn",
    "op_building",
    "round_widths",
    "shared_weights",
    "sparse_adam",
    "sparse_updates",
    "transposed_weights",
    "unused_pandas",
}


@pytest.mark.parametrize("setting", ["", "all", *sorted(set(switches.NAMES) - ELSEWHERE)])
def test_exactly_what_is_switched_on_is_at_work(monkeypatch, setting):
    monkeypatch.setenv(switches.VARIABLE, setting)
    expected = {name for name in switches.NAMES if switches.is_on(name)} - ELSEWHERE
    if not {"inline", "references"} <= expected:  # the job has a reference variable
        expected -= {"inline", "replay"}
    assert speed_ups_at_work(monkeypatch) == expected


def test_op_building_is_switched_off_under_run(tmp_path):
    (tmp_path / "main.py").write_text(
        "import tensorflow\n"
        "from compat.runtime.internals.patches import op_building\n"
        "tensorflow.constant(1) + 1\n"
        "print(op_building._recipes, op_building._constants)\n"
    )
    done = programs.compat_run("main.py", cwd=tmp_path, env={switches.VARIABLE: "op_building"})
    assert done.stdout == "{} {}\n", done.stderr


def sample_of_cases():
    """A short one of each folder that is about running. `make test-unaccelerated` runs them all."""
    chooser = random.Random(0)
    cases = [case for case in programs.recorded_cases() if not programs.header(case, "needs")]
    cases = [case for case in cases if case.stat().st_size < 2500]
    folders = ("sessions", "hooks", "estimator")
    return [chooser.choice([c for c in cases if c.parent.name == name]) for name in folders]


@pytest.mark.parametrize("case", sample_of_cases(), ids=lambda case: case.stem)
def test_program_prints_its_recording_with_all_off(case, tmp_path, monkeypatch):
    monkeypatch.setenv(switches.VARIABLE, "all")
    programs.assert_matches_recording(case, tmp_path)


FITS_A_FRAME = """
import sys
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="ones", input_dim=2)])
print("pandas" in sys.modules)
import pandas
from tf_keras.src.engine import data_adapter

frame = pandas.DataFrame({"a": [1.0], "b": [2.0]})
print(model.predict(frame).item(), data_adapter.TensorLikeDataAdapter.can_handle(frame))
"""


@pytest.mark.parametrize("off", ["", "unused_pandas"])
def test_keras_knows_a_frame_of_a_pandas_that_came_later(tmp_path, off):
    (tmp_path / "main.py").write_text(FITS_A_FRAME)
    done = programs.compat_run("main.py", cwd=tmp_path, env={switches.VARIABLE: off})
    assert done.stdout.split() == [str(bool(off)), "3.0", "True"], done.stderr
