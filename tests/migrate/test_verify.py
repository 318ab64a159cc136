import ast
import html.parser
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from compat import cli
from compat.migrate import launching, verifying
from compat.migrate.verifying import runs
from compat.migrate.verifying.tracer import graphs
from compat.migrate.verifying.tracer.log import Log
from compat.migrate.verifying.traces import Trace

SESSIONS = """\
import sys, numpy as np, tensorflow.compat.v1 as tf
tf.disable_eager_execution()
assert sys.argv[1:] == ["--rtol", "mine"]
data = np.loadtxt("data.txt", "float32", ndmin=2) + np.random.rand(2, 1).astype("float32")
open("written.txt", "x").close()

class Watcher(tf.train.SessionRunHook):
    def before_run(self, context):
        return tf.train.SessionRunArgs([loss, weight])
    def after_run(self, context, values):
        pass

weight = tf.Variable(tf.random.normal([2, 1], mean=5), name="weight")
rate = tf.placeholder_with_default(0.01, [])
loss = tf.reduce_mean(tf.square(tf.matmul(data, weight)))
step = tf.train.GradientDescentOptimizer(rate).minimize(loss)
with tf.train.MonitoredSession(hooks=[Watcher()]) as session:
    for _ in range(2):
        session.run(step)
with tf.Session():
    weight.initializer.run()
    for _ in range(3):
        step.run({rate: 0.02 if "compat" in sys.modules else 0.01})
"""
ESTIMATOR = """\
import tensorflow as tf

def model_fn(features, mode):
    out = features * tf.get_variable("w", [2])
    loss = tf.reduce_sum(out * out)
    step = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, out, loss, step, {"mean": tf.metrics.mean(out)})

inputs = lambda: tf.data.Dataset.from_tensors([1.0, 2.0]).repeat(3)
model = tf.estimator.Estimator(model_fn, "model")
model.train(inputs, max_steps=3).evaluate(inputs)
list(model.predict(inputs))

model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[1])])
model.compile("sgd", "mse")
model.fit([1.0, 2.0], [3.0, 4.0], 1, 1, 0, [])
"""
BURSTS = """\
import tensorflow as tf
from compat.train.loop import bursts

def model_fn(features, mode):
    step = tf.train.get_global_step().assign_add(1)
    return tf.estimator.EstimatorSpec(mode, None, features, step)

class Listener(tf.train.CheckpointSaverListener):
    def after_save(self, session, step):
        model.evaluate(inputs, 1)

seen, plain = [], bursts.run
bursts.run = lambda *args: seen.append(plain(*args)) or seen[-1]
inputs = lambda: tf.data.Dataset.range(99).map(lambda n: tf.to_float(n * 2))
model = tf.estimator.Estimator(model_fn, "model", tf.estimator.RunConfig(save_checkpoints_steps=6))
model.train(inputs, max_steps=12, saving_listeners=[Listener()])
print("in bursts:", any(burst.runs > 1 for burst in seen))
"""
METRICS = ("metrics", {"loss": 1.0}, {})


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "train.py").touch()
    monkeypatch.chdir(tmp_path / "work")


def test_other_learning_rate_against_tensorflows_own_sessions(capsys):
    Path("train.py").write_text(SESSIONS)
    Path("data.txt").write_text("1 2\n3 1\n")

    status = cli.main(["verify", "--reference", sys.executable, "train.py", "--rtol", "mine"])

    shown = capsys.readouterr().out
    assert shown.startswith("Different: the first difference is in the loss, at step 4."), shown
    assert "3 training steps, 4 hook calls, 5 fetched values, 1 final variable" in shown
    assert status == 1
    assert sorted(path.name for path in Path().iterdir()) == ["data.txt", "train.py"]


def test_estimator_and_keras_with_unseeded_weights(tmp_path):
    Path("train.py").write_text(ESTIMATOR)
    reference = tmp_path / "python"
    reference.write_text(f'#!/bin/sh\nexec {shlex.join(launching.compat_run(1))} "$@"\n')
    reference.chmod(0o755)

    result = verifying.verify(["train.py"], str(reference))

    assert result.status == 0, result.as_text()
    assert result.agreed() == (
        "5 training steps, 5 fetched values, 4 metrics, 6 predictions, 8 final variables"
    )


def test_tracer_is_python_3_7():
    for file in Path(graphs.__file__).parent.glob("*.py"):
        tree = ast.parse(file.read_text(), feature_version=(3, 7))
        imports = [n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom) and n.module]
        assert not any(name.startswith("compat") for name in imports)


def test_graph_tells_what_a_run_does(graph):
    import tensorflow.compat.v1 as tf

    weight = tf.Variable(tf.random.normal([]))
    noise = tf.random.uniform([], name="noise") + tf.random.uniform([], seed=1)
    step, read = weight.assign_add(noise), tf.identity(weight)

    start = graphs.Run(graph, [weight.initializer], [])
    run = graphs.Run(graph, [step, read], [])

    assert (start.initialises, start.trains, start.unseeded) == ([weight], False, [])
    assert (run.trains, run.unseeded) == (True, ["noise/RandomUniform"])
    assert [run.is_comparable(fetch) for fetch in (noise, read)] == [True, False]


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_only_a_read_that_nothing_orders_races(graph, resource):
    import tensorflow.compat.v1 as tf

    weight = tf.Variable([1.0], name="weight", use_resource=resource)
    other = tf.Variable(1.0, use_resource=resource)
    loss = tf.reduce_sum(tf.exp(weight * other))
    step = tf.train.AdamOptimizer().minimize(loss, var_list=[weight])
    with tf.control_dependencies([step]):
        after = weight.read_value() * 2
    looped = tf.while_loop(lambda x: x < 9, lambda x: x + weight[0], [0.0])
    fetches = [loss, after, other * 2, tf.tanh(weight * 2), loss + tf.nn.l2_loss(weight), looped]

    races = graphs.Run(graph, [step, *fetches], []).races

    assert [races.get(fetch.op) for fetch in fetches] == [None] * 3 + ["weight"] * 3
    assert graphs.Run(graph, fetches[3:], []).races == {}


def test_estimator_trains_in_bursts_as_in_a_plain_run(tmp_path):
    Path("train.py").write_text(BURSTS)
    bench = runs.Bench(tmp_path, ["train.py"], None, None)

    trace = bench.run(launching.compat_run(1))

    assert (trace.failure, trace.output.splitlines()[-1]) == ("", "in bursts: True")
    assert trace.losses() == [(step + 1, step * 2.0) for step in range(12)]
    kinds = [event["kind"] for event in trace.events()]
    assert kinds == ["metrics", *(["step"] * 5 + ["metrics", "step"]) * 2, "variables"]


def test_mirrored_variables_add_nothing_to_a_final_graph(graph):
    import tensorflow.compat.v1 as tf

    with tf.distribute.MirroredStrategy(["/cpu:0"]).scope():
        weight = tf.Variable(tf.random.normal([]))
    start = tf.global_variables_initializer()
    graph.finalize()

    assert graphs.Run(graph, [start], []).initialises == list(weight.values)


def step(loss, **values):
    return "step", {"loss": loss, **values}, {"has_loss": True}


def racing(loss, **values):
    return "step", {"loss": loss, **values}, {"has_loss": True, "races": {"x": "w"}}


def racing_loss(loss, *, added):
    return (
        "step",
        {"loss": loss},
        {"has_loss": True, "races": {"loss": "w"}, "loss_is_added": added},
    )


def hook(what):
    return "hook", {}, {"what": what}


def told(kind, *names):
    return kind, {}, {"names": names}


@pytest.fixture
def verify_traces(monkeypatch):
    """Verifies runs that record these events. A string among them is how that run fails."""

    def verify(reference, here=(), again=None, **options):
        sides = enumerate([reference, here, again or reference])

        def run(bench, _):
            number, events = next(sides)
            folder = bench.root / str(number)
            folder.mkdir()
            log = Log(str(folder))
            log.write("start", tensorflow="1.15.5", python="3.7.16")
            for kind, values, facts in (e for e in events if not isinstance(e, str)):
                log.write(kind, values.items(), **facts)
            failure = "".join(e for e in events if isinstance(e, str))
            return Trace(folder, failure, "</pre><script>alert(1)</script>")

        monkeypatch.setattr(runs.Bench, "run", run)
        return verifying.verify(["train.py", "<img src=x>"], sys.executable, **options)

    return verify


@pytest.mark.parametrize(
    ("reference", "here", "again", "status", "words"),
    [
        ([step(1.0, x=np.nan, y=np.inf)], [step(1.00001, x=np.nan, y=np.inf)], None, 0, "same"),
        ([step(1.0)], [step(np.nan)], None, 1, "the loss, at step 1"),
        ([step(1.0, x=[[1, 2]])], [step(1.0, x=[[1, 3]])], None, 1, "2 at [0, 1]"),
        ([step(1.0, x=[1.0])], [step(1.0, x=[[1.0]])], None, 1, "float of shape [1, 1]"),
        ([step(1.0, x=b"a")], [step(1.0, x=b"b")], None, 1, "the tensor x"),
        ([step(1.0)], [step(1.0), step(1.0)], None, 1, "the end of the program"),
        ([hook("A.end"), hook("B.end")], [hook("B.end")], None, 1, "a call of A.end"),
        ([("variables", {"w": 1.0}, {})], [("variables", {"w": 2.0}, {})], None, 1, "variable w"),
        ([("metrics", {"auc": 1.0}, {})], [("metrics", {}, {})], None, 1, "no such value"),
        ([step(1.0)], [step(1.0005)], None, 1, "small enough to be rounding"),
        ([step(1.0), step(1.0)], [step(2.0)], [step(1.0), step(3.0)], 1, "at step 1"),
        ([step(1.0)], ["ended with exit status 1"], None, 1, "but here it ended"),
        ([told("unseeded", "drop"), step(1.0)], [step(2.0)], [step(3.0)], 2, "randomness (drop)"),
        ([step(1.0)], [step(2.0)], [step(3.0)], 2, "unseeded randomness, the clock"),
        ([told("saved", "/models"), step(1.0)], [], [step(3.0)], 2, "resumed"),
        ([step(1.0)], [told("unshared", "w"), step(2.0)], None, 2, "initial weights of w"),
        (["ended with exit status 3"], [], None, 2, "on the reference, the program ended"),
        ([step(1.0)], [runs.TIMED_OUT], None, 2, "--timeout"),
        ([racing(1.0, x=1.0)], [step(1.0, x=1.0)], None, 0, "same"),
        ([racing(1.0, x=1.0)], [step(1.0, x=2.0)], None, 2, "races with an update of w"),
        ([racing(1.0, x=1.0)], [step(1.0, x=[1.0])], None, 1, "float of shape [1]"),
        ([racing(1.0, x=1.0), step(1.0)], [step(1.0, x=2.0), step(2.0)], None, 1, "but it races"),
        ([racing_loss(1.0, added=False)], [step(2.0)], None, 2, "the loss, at step 1, differs"),
        ([racing_loss(1.0, added=True), METRICS], [step(2.0), METRICS], None, 0, "does not fetch"),
        ([], [], None, 2, "nothing to compare"),
        ([told("would train"), METRICS], [METRICS], None, 2, "no training step ran"),
        ([METRICS], [METRICS], None, 0, "does not train"),
    ],
)
def test_verdict(reference, here, again, status, words, verify_traces):
    result = verify_traces(reference, here, again)
    assert words in result.as_text()
    assert result.status == status


@pytest.mark.parametrize("losses", [[3.0, 2.0, np.nan], [0.0], [1e30] * 3000])
def test_report_has_both_curves_and_keeps_text_as_text(losses, verify_traces):
    name = "<iframe>"
    sides = ([step(loss, **{name: text}) for loss in losses] for text in ("<object>", "<embed>"))
    verify_traces(*sides, report="out.html")

    tags, texts, parser = [], [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(Path("out.html").read_text(encoding="utf-8"))
    assert tags.count("polyline") == 2
    assert not {"embed", "iframe", "img", "link", "object", "script"} & set(tags)
    assert all(text in "".join(texts) for text in (name, "<embed>", "<img src=x>", "<script>"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([sys.executable], "Name the program"),
        ([sys.executable, "absent.py"], "no script absent.py"),
        (["absent-python", "train.py"], "must be a Python"),
        ([sys.executable, "--report", "absent/out.html", "train.py"], "writable folder"),
        ([sys.executable, "--report", "train.py", "train.py"], "would overwrite"),
        ([sys.executable, "--copy", "..", "train.py"], "in the working directory"),
    ],
)
def test_misuse_exits_with_2(words, cause, capsys):
    assert cli.main(["verify", "--reference", *words]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("body", "words"), [("echo No module; exit 1", "No module"), ("sleep 60", "--timeout")]
)
def test_reference_that_does_not_start(body, words, tmp_path):
    (tmp_path / "python").write_text(f"#!/bin/sh\n{body}\n")
    (tmp_path / "python").chmod(0o755)
    result = verifying.verify(["train.py"], str(tmp_path / "python"), timeout=3)
    assert result.status == 2
    assert words in result.reason
