"""Replays what Paddle 3.3.1 told its callbacks. `paddle_traces.json` describes its own format."""

import copy
import json
import pathlib
import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import callbacks
from compat.callbacks.callback import EVENTS

TRACES = json.loads(pathlib.Path(__file__).with_name("paddle_traces.json").read_text())
SCENARIOS = {scenario["name"]: scenario for scenario in TRACES["scenarios"]}
COMPILED = ["fit_with_eval", "accumulate_grad_batches", "metrics", "predict"]
COMPILED += ["reduce_lr_on_plateau", "lr_scheduler_by_epoch"]


def expected_results(name):
    """Paddle's results, changed by each of the differences that docs/callbacks.md lists."""
    # A lowered rate takes effect at once, which is what Paddle gives if set_lr is called.
    scenario = SCENARIOS[name.removesuffix("_never_applied")]
    results = copy.deepcopy(scenario["results"])
    if name == "stop_training_mid_epoch_then_refit":
        results[1] = refit_result(scenario)
    for call, result in zip(scenario["inputs"]["calls"], results):
        result["params"]["batch_size"] = call["args"]["batch_size"]
        for event in result["events"]:
            if event[0] in ("on_train_batch_begin", "on_eval_batch_begin"):
                event[2] = None
            elif event[:2] == ["on_predict_batch_begin", 0]:
                event[2] = {}  # no logs are left over from an earlier call
        result["files"] = sorted({file.rpartition(".")[0] for file in result["files"]})
    return results


def refit_result(scenario):
    """`fit` resets `stop_training`, so two epochs follow Paddle's one. NumPy computes them."""
    result = copy.deepcopy(scenario["results"][1])
    *events, last = result["events"]
    data = scenario["inputs"]["data"]["train"]
    weight, bias = np.array(result["weight"]), np.array(result["bias"])
    for epoch in (1, 2):
        events.append(["on_epoch_begin", epoch, None, 0.1, False])
        for step in (0, 1):
            x, y = (np.array(data[key][2 * step : 2 * step + 2]) for key in "xy")
            error = x @ weight + bias - y
            weight, bias = weight - 0.1 * x.T @ error, bias - 0.1 * error.sum(0)
            logs = {"loss": [float(np.mean(error**2))], "step": step, "batch_size": 2}
            events.append(["on_train_batch_begin", step, None, 0.1, False])
            events.append(["on_train_batch_end", step, logs, 0.1, False])
        events.append(["on_epoch_end", epoch, logs, 0.1, False])
    events = [[*event[:4], False] for event in [*events, [last[0], None, logs, 0.1]]]
    changes = {"events": events, "weight": weight.tolist(), "bias": bias.tolist()}
    return result | changes | {"stop_training": False}


class Rows:
    def __init__(self, label_dtype, x, y=None):
        self.columns = [np.array(x, "float32")] + ([] if y is None else [np.array(y, label_dtype)])

    def __len__(self):
        return len(self.columns[0])

    def __getitem__(self, index):
        return tuple(column[index] for column in self.columns)


def type_name(value):
    name = type(value).__name__
    if isinstance(value, (list, tuple)) and value:
        return f"{name}[{type_name(value[0])}]"
    return f"numpy.{name}" if isinstance(value, (np.ndarray, np.generic)) else name


class Recorder(callbacks.Callback):
    def __init__(self):
        self.events, self.log_types = [], {}
        for event in EVENTS:
            setattr(self, event, lambda *args, event=event: self.note(event, *args))

    def note(self, event, *args):
        index, logs = args if len(args) == 2 else (None, *args)
        for key, value in (logs or {}).items():
            self.log_types.setdefault(key, set()).add(type_name(value))
        rate = self.model._optimizer.get_lr()
        self.events.append([event, index, copy.deepcopy(logs), rate, self.model.stop_training])


class StopAt(callbacks.Callback):
    def __init__(self, event, nth):
        self.remaining = nth
        setattr(self, event, self.count)

    def count(self, *args):
        self.remaining -= 1
        if self.remaining == 0:
            self.act()

    def act(self):
        self.model.stop_training = True


class RaiseAt(StopAt):
    def act(self):
        raise RuntimeError("raised by a callback")


def build(spec):
    arguments = dict(spec)
    name = arguments.pop("type")
    return (globals().get(name) or getattr(callbacks, name))(**arguments)


def build_model(inputs, run_eagerly):
    layer = keras.layers.Dense(len(inputs["bias"]))
    layer.build((None, 2))
    layer.set_weights([np.array(inputs["weight"]), np.array(inputs["bias"])])
    if inputs["loss"] == "mse":
        loss = keras.losses.MeanSquaredError()
    else:
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def poisoned(outputs, labels):
        if inputs["poison_label"] in labels.numpy():
            raise RuntimeError("raised by the step")
        return tf.reduce_mean((outputs - labels) ** 2)

    rate = inputs["lr"]
    if isinstance(rate, dict):
        rate = keras.optimizers.schedules.ExponentialDecay(
            rate["learning_rate"], rate["step_size"], rate["gamma"], staircase=True
        )
    model = callbacks.Model(layer)
    model.prepare(
        keras.optimizers.SGD(rate),
        poisoned if "poison_label" in inputs else loss,
        [build(metric) for metric in inputs["metrics"]],
        run_eagerly=run_eagerly,
    )
    return model


def run_call(model, call, datasets, folder):
    call = json.loads(json.dumps(call).replace("$DIR", folder.as_posix()))
    arguments = {k: datasets[v] if k.endswith("_data") else v for k, v in call["args"].items()}
    arguments |= {"shuffle": False} if call["method"] == "fit" else {}
    listed = [build(spec) for spec in call["callbacks"]]
    (recorder,) = [each for each in listed if isinstance(each, Recorder)]
    returned = raised = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            returned = getattr(model, call["method"])(**arguments, verbose=0, callbacks=listed)
        except RuntimeError as error:
            raised = repr(error)
    return {
        "params": recorder.params,
        "events": recorder.events,
        "log_types": {key: sorted(seen) for key, seen in recorder.log_types.items()},
        "returned": returned,
        "returned_type": type_name(returned),
        "raised": raised,
        "warnings": sum(each.category is UserWarning for each in caught),
        "files": sorted(
            p.relative_to(folder).with_suffix("").as_posix() for p in folder.rglob("*.index")
        ),
        "weight": model.network.kernel.numpy(),
        "bias": model.network.bias.numpy(),
        "lr": model._optimizer.get_lr(),
        "stop_training": model.stop_training,
    }


def assert_matches(actual, expected, where):
    if isinstance(expected, dict):
        assert list(actual) == list(expected), where
        for key in expected:
            assert_matches(actual[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), where
        for index, item in enumerate(expected):
            assert_matches(actual[index], item, f"{where}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-6), where
    else:
        assert actual == expected, where


@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, "eager") for name in SCENARIOS] + [(name, "graph") for name in COMPILED],
)
def test_scenario_replays(name, mode, tmp_path):
    inputs = SCENARIOS[name]["inputs"]
    model = build_model(inputs, run_eagerly=mode == "eager")
    label_dtype = "float32" if inputs["loss"] == "mse" else "int64"
    datasets = {key: Rows(label_dtype, **rows) for key, rows in inputs["data"].items()}

    results = [run_call(model, call, datasets, tmp_path) for call in inputs["calls"]]

    assert_matches(results, expected_results(name), name)
