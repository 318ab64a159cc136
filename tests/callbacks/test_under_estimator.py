"""Callbacks under an Estimator whose `model_fn` uses Keras 3 objects."""

import keras
import pytest

from compat import callbacks
from compat.callbacks import as_hook
from tests.callbacks.support import EstimatorLoop, assert_same, batches, by_hand, network


@pytest.mark.parametrize("eagerly", [False, True])
def test_callbacks_have_the_weights_and_the_rate_that_are_in_training(eagerly, tmp_path):
    loop, seen = EstimatorLoop(tmp_path / "model", run_eagerly=eagerly), []

    class Watch(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            seen.append((int(self.model.optimizer.iterations.numpy()), self.model.get_weights()))

    listed = [
        keras.callbacks.LearningRateScheduler(lambda epoch: [0.3, 0.05][epoch]),
        keras.callbacks.ModelCheckpoint(tmp_path / "last.keras"),
        Watch(),
    ]
    loop.run([as_hook(listed, steps_per_epoch=3, epochs=2, **loop.objects)])

    weights = by_hand(6, [0.3] * 3 + [0.05] * 3)[1]
    assert_same(keras.saving.load_model(tmp_path / "last.keras").get_weights(), weights)
    assert_same([loop.estimator.get_variable_value("net/out/kernel")], [weights[2]])
    assert [step for step, _ in seen] == [1, 2, 3, 4, 5, 6]
    assert_same(seen[0][1], by_hand(1, [0.3])[1])


def test_what_a_callback_assigns_reaches_the_graph_and_the_last_checkpoint(tmp_path):
    loop = EstimatorLoop(tmp_path)

    class Reset(callbacks.Callback):
        def on_train_batch_end(self, step, logs=None):
            if step == 1:
                self.model.network.set_weights(network().get_weights())

    bias = loop.network.weights[3]
    last = keras.callbacks.LambdaCallback(on_train_end=lambda logs: bias.assign_add([5.0]))
    loop.run([as_hook([Reset(), last], **loop.objects)], limit=2)

    assert_same(loop.network.get_weights(), [*network().get_weights()[:3], [5]])
    assert loop.estimator.get_variable_value("net/out/bias") == 5


@pytest.mark.parametrize("name", ["model", "optimizer"])
def test_object_that_the_graph_does_not_use_is_refused(name, tmp_path):
    other = {"model": network(), "optimizer": keras.optimizers.SGD()}[name]

    with pytest.raises(ValueError, match=f"{name}=, but this graph"):
        EstimatorLoop(tmp_path).run([as_hook(keras.callbacks.History(), **{name: other})])


def test_validate_scores_the_weights_of_its_epoch_or_is_refused(tmp_path):
    def run(loop):
        history = keras.callbacks.History()
        hook = as_hook(
            history,
            steps_per_epoch=3,
            epochs=2,
            validate=lambda: loop.estimator.evaluate(batches, 1),
        )
        loop.run([hook])
        return history.history["val_loss"]

    assert_same(run(EstimatorLoop(tmp_path / "a")), [by_hand(7)[0][n]["loss"] for n in (3, 6)])
    with pytest.raises(ValueError, match="step 0, but training is at step 3"):
        run(EstimatorLoop(tmp_path / "b", save_checkpoints_secs=None))
