"""What Keras 2.2.4 cannot show: Keras 2.3's spellings, and our own errors."""

import textwrap

from tests.programs import CASES, compat_run


def run(source, folder):
    (folder / "program.py").write_text(textwrap.dedent(source), encoding="utf-8")
    done = compat_run("program.py", CASES / "standalone_keras" / "old_files.data", cwd=folder)
    assert done.returncode == 0, done.stderr[-3000:]


def test_lambda_with_a_loop_is_named_and_can_be_supplied(tmp_path):
    source = """
        import sys
        import keras, numpy as np, pytest, tensorflow as tf

        path = sys.argv[1] + "/loop.h5"
        for load in (keras.models.load_model, tf.keras.models.load_model):
            with pytest.raises(ValueError, match="'swap'.*inner function.*custom_objects"):
                load(path)
            model = load(path, custom_objects={"swap": lambda x: x[:, ::-1]})
            assert model.predict(np.array([[1, 2]])).tolist() == [[2, 1]]
    """
    run(source, tmp_path)


def test_spellings_of_keras_2_3(tmp_path):
    source = """
        import os
        import keras, numpy as np, pytest
        from keras import backend as K

        x = keras.Input((1,))
        model = keras.Model(x, keras.layers.Dense(1, weights=[np.ones((1, 1)), np.zeros(1)])(x))
        model.add_metric(K.max(x), name="largest")
        optimizer = keras.optimizers.SGD(learning_rate=0.0)
        metrics = ["accuracy", keras.metrics.TruePositives(name="hits")]
        model.compile(optimizer, keras.losses.MeanAbsoluteError(), metrics)
        assert optimizer.lr is optimizer.learning_rate
        data = np.array([[0.0], [1.0], [1.0]]), np.array([1, 1, 1])
        saver = keras.callbacks.ModelCheckpoint("{val_accuracy:.2f}", "val_accuracy", 0, True)
        history = model.fit(
            iter([data] * 99), epochs=2, steps_per_epoch=2, validation_data=data, callbacks=[saver]
        ).history
        assert history["hits"] == [4, 4] and history["val_hits"] == [2, 2]
        assert history["largest"] == [1, 1] and history["loss"] == pytest.approx([1 / 3] * 2)
        assert history["accuracy"] is history["acc"] and os.path.exists("0.67")
        with pytest.raises(ValueError, match="ran out after 1 of 2"):
            model.fit_generator(iter([data]), 2)
    """
    run(source, tmp_path)


def test_failed_save_keeps_the_earlier_file(tmp_path):
    source = """
        import os
        import keras, pytest

        model = keras.Sequential([keras.layers.Dense(1, input_dim=1)])
        model.save("model.h5")
        model.layers[0].get_config = lambda: {"unwritable": object()}
        with pytest.raises(TypeError):
            model.save("model.h5")
        assert keras.models.load_model("model.h5").output_shape == (None, 1)
        assert sorted(os.listdir()) == ["model.h5", "program.py"]
    """
    run(source, tmp_path)
