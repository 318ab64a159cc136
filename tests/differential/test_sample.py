"""A sample of the generated programs agrees with this install's own unoptimised session."""

import contextlib
import dataclasses

import pytest

from tests.differential import runners
from tests.differential.comparison import difference
from tests.differential.generator import Layer, Program, generate
from tests.differential.shrinking import shrink
from tests.differential.worker import describe

# That session has today's rules for `maximum` and `sign` of a NaN, so only 1.15 can judge these.
TF1_NAN_RULES = ("tf.maximum", "tf.minimum", "tf.abs")


def test_sample_agrees_with_the_plain_session_with_onednn_on_and_off():
    chosen = {
        seed: program.source()
        for seed, program in enumerate(map(generate, range(30)))
        if not (program.poison and any(name in program.body() for name in TF1_NAN_RULES))
    }
    with contextlib.closing(runners.plain()) as plain:
        wanted = {seed: plain(source) for seed, source in chosen.items()}
    assert [outcome["message"] for outcome in wanted.values() if "error" in outcome] == []

    for setting in ("0", "1", "unset"):
        with contextlib.closing(runners.ours(setting)) as ours:
            found = {seed: difference(wanted[seed], ours(chosen[seed])) for seed in chosen}
        assert {seed: text for seed, text in found.items() if text} == {}, ours.name


@pytest.mark.parametrize(
    "parts",
    [
        ("h = rnn(", "LSTMCell", "Optimizer"),
        ("h = rnn(", "GRUCell", "Optimizer"),
        ("tf.erf", "Optimizer"),
        ("0.044715", "Optimizer"),
        ("layer_norm(", "Optimizer"),
        ("tf.layers.batch_normalization", "Optimizer"),
        *(("embed(", f".{name}Optimizer") for name in ("Adam", "Momentum", "Adagrad")),
    ],
)
def test_common_models_are_trained_in_graphs_that_are_never_finalised(parts):
    bodies = [program.body() for program in map(generate, range(500)) if not program.finalized]
    assert any(all(part in body for part in parts) for body in bodies)


@pytest.mark.parametrize(
    ("got", "same"),
    [
        ([1.0, float("nan"), 100.01], True),
        ([1.0, float("nan"), 101.0], False),
        ([1.0, 0.0, 100.0], False),
        ((1.0, float("nan"), 100.0), False),
        ([1.0, float("nan")], False),
    ],
)
def test_only_rounding_may_differ(got, same):
    outcomes = [{"records": [["x", describe(v)]]} for v in ([1.0, float("nan"), 100.0], got)]
    assert (difference(*outcomes) is None) == same


def test_shrinking_keeps_only_what_the_failure_needs():
    culprit = Layer("tf.nn.crelu(h)")
    program = dataclasses.replace(generate(3), vectors=(Layer("h + BODY", (Layer("-h"), culprit)),))

    small = shrink(program, lambda program: "crelu" in program.body())

    assert small == Program(3, (1,) * len(program.shape), vectors=(culprit,))
