"""What each way in changes in the process. Each program checks many things, to load TF once."""

import textwrap

from tests.programs import compat_run, python


def check(run, tmp_path, source):
    (tmp_path / "program.py").write_text(textwrap.dedent(source))
    done = run("program.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def test_run_loads_lazily_and_leaves_tensorflow_its_own_names(tmp_path):
    source = """
        import importlib, os, sys
        import pytest

        assert "tensorflow" not in sys.modules  # So the program's environment still counts.
        import tensorflow as tf

        heavy = {"keras", "tf_keras", "tf_slim", "compat.estimator"}
        assert not heavy & set(sys.modules), heavy & set(sys.modules)

        import compat
        from compat import runtime, train
        from compat._legacy.namespace import load
        from compat._legacy.tables import modules, patches
        from compat._legacy.tables.schema import Legacy, Missing

        real = sys.modules["tensorflow"]
        assert real.__version__.startswith("2.") and not hasattr(real, "placeholder")
        for importer in ("tensorboard.plugin", "tf_keras.layer", "keras", "library"):
            scope = {"__name__": importer}
            exec("import importlib as i, tensorflow as a; b = i.import_module('tensorflow')", scope)
            assert scope["a"] is scope["b"] is (tf if importer == "library" else real)

        assert tf.Session is runtime.Session and tf.InteractiveSession is runtime.InteractiveSession
        for name in set(train.__all__) & set(dir(tf.train)):
            assert getattr(tf.train, name) is getattr(train, name), name

        for path, module in modules().items():
            found = importlib.import_module(path)
            assert found is load(Legacy(path)), path
            for name, row in module.names.items():
                assert hasattr(found, name) != isinstance(row, Missing), (path, name)
            assert all(hasattr(found, name) for name in found.__all__), path
        for patch in patches(1) + patches(None):
            assert all(hasattr(load(patch.owner), name) for name in patch.add), patch
        assert "keras" not in sys.modules

        from keras.backend.tensorflow_backend import set_session
        from keras.layers.core import Dense
        from keras.utils import np_utils
        from tensorflow_core.python.keras.layers import Dense as CoreDense

        assert CoreDense is tf.keras.layers.Dense and set_session is tf.keras.backend.set_session
        assert issubclass(Dense, CoreDense) and np_utils.to_categorical([0]).shape == (1, 1)

        for statement, error in [
            ("tf.contrib.tensor_forest", AttributeError),
            ("import tensorflow.contrib.tensor_forest", ImportError),
            ("from tensorflow.contrib import tensor_forest", ImportError),
            ("from tensorflow.contrib.tensor_forest.python import tensor_forest", ImportError),
        ]:
            with pytest.raises(error, match="does not provide .*tensor_forest. Use the ydf"):
                exec(statement)
        with pytest.raises(ImportError, match="multi_gpu_model.*MirroredStrategy"):
            from tensorflow.keras.utils import multi_gpu_model

        compat.install(api=1)
        with pytest.raises(RuntimeError, match="already runs with api=1"):
            compat.install(api=2)

        server = tf.train.Server.create_local_server()
        with tf.Session(server.target) as remote:
            assert remote.run(tf.constant(2) + 3) == 5
    """
    check(compat_run, tmp_path, source)


def test_children_get_the_same_tensorflow(tmp_path):
    source = """
        import multiprocessing

        class Answer:
            def __init__(self):
                import tensorflow as tf

                self.text = f"{tf.__version__} {tf.executing_eagerly()} {tf.Session.__module__[:6]}"

        if __name__ == "__main__":
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply_async(Answer).get(timeout=120).text)
    """
    assert check(compat_run, tmp_path, source).splitlines() == ["1.15.5 False compat"] * 3


def test_eager_execution_can_be_enabled_at_the_start(tmp_path):
    source = """
        import tensorflow as tf
        from tensorflow.keras.layers import Dense

        tf.enable_eager_execution(tf.ConfigProto(device_count={"CPU": 2}))
        x = tf.Variable(3.0)
        with tf.GradientTape() as tape:
            y = Dense(1, kernel_initializer="ones")(tf.reshape(x * x, [1, 1]))
        print(tape.gradient(y, x).numpy(), tf.config.experimental_list_devices()[1])
    """
    printed = check(compat_run, tmp_path, source)
    assert printed == "6.0 /job:localhost/replica:0/task:0/device:CPU:1\n"


def test_importing_compat_v1_builds_graphs_and_leaves_imports_alone(tmp_path):
    source = """
        import compat.v1.train
        import tensorflow as real

        assert not real.executing_eagerly() and real.__version__.startswith("2.")

        import compat.v1 as tf
        from compat.v1 import estimator
        from compat.v1.contrib.layers import layer_norm
        from compat.v1.estimator.export import ServingInputReceiver
        from compat.v1.keras.layers import Dense
        from compat.v1.nn.rnn_cell import GRUCell
        from compat.v1.train import MonitoredTrainingSession
        from tensorflow.contrib import slim

        assert tf.__version__ == "1.15.5" and "placeholder" in dir(tf)
        assert not hasattr(tf, "no_such_name")
        assert MonitoredTrainingSession is compat.train.MonitoredTrainingSession
        assert estimator.Estimator is compat.estimator.v1.Estimator
        assert (Dense, GRUCell) == (tf.keras.layers.Dense, tf.nn.rnn_cell.GRUCell)
        assert ServingInputReceiver is estimator.export.ServingInputReceiver
        assert slim.layer_norm is layer_norm

        x = tf.placeholder(tf.float32, [None, 2])
        y = tf.layers.dense(x, 1, kernel_initializer=tf.ones_initializer())
        with MonitoredTrainingSession() as session:
            print(session.run(y, {x: [[1, 2]]}))
    """
    assert check(python, tmp_path, source) == "[[3.]]\n"


def test_install_api_2_also_serves_code_that_imported_tensorflow_first(tmp_path):
    source = """
        import tensorflow as early
        import compat

        compat.install(api=2)
        import tensorflow as tf

        for module in (early, tf):
            assert module.executing_eagerly()
            assert module.estimator.Estimator is compat.estimator.Estimator
            assert module.compat.v1.estimator.Estimator is compat.estimator.v1.Estimator
            assert module.compat.v1.Session is compat.runtime.Session
            assert module.keras.Model.__module__.startswith("tf_keras.")
            assert module.compat.v1.layers.Dense.__module__.startswith("tf_keras.")
    """
    check(python, tmp_path, source)
